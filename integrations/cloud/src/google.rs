//! Vertex AI, with Google's OAuth tokens.

use std::sync::Arc;

pub use gcp_auth;
use gcp_auth::TokenProvider;
use typed_agent::providers::{Attempt, HttpModel, HttpModelBuilder, SignIn};
use typed_agent::{Error, ErrorKind};

use crate::BoxError;

const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";

/// A model such as `gemini-2.5-pro` or `claude-sonnet-4-6`, with the first credentials that there
/// are: the key that `GOOGLE_APPLICATION_CREDENTIALS` names, gcloud's application default, the
/// machine's account, or gcloud's user.
pub async fn vertex(model: &str) -> Result<HttpModelBuilder, Error> {
    let credentials = gcp_auth::provider().await.map_err(|error| {
        let message = format!(
            "Google's credentials cannot be used ({error}); set GOOGLE_APPLICATION_CREDENTIALS to \
             a service account's key, or run `gcloud auth application-default login`"
        );
        Error::new(ErrorKind::Config, message).with_source(error)
    })?;
    Ok(vertex_with(model, credentials).await)
}

/// A model with these credentials. It is in their project, unless `GOOGLE_CLOUD_PROJECT` or
/// [`project`](HttpModelBuilder::project) names another.
pub async fn vertex_with(model: &str, credentials: Arc<dyn TokenProvider>) -> HttpModelBuilder {
    let mut builder = HttpModel::builder(format!("vertex:{}", model.trim_start_matches("vertex:")));
    let is_named = std::env::var("GOOGLE_CLOUD_PROJECT").is_ok_and(|name| !name.trim().is_empty());
    // A user's credentials may have none, and `build` then asks for one.
    if !is_named && let Ok(project) = credentials.project_id().await {
        builder = builder.project(&*project);
    }
    builder.sign_in(Tokens(credentials))
}

struct Tokens(Arc<dyn TokenProvider>);

impl SignIn for Tokens {
    async fn sign(&self, attempt: &mut Attempt<'_>) -> Result<(), BoxError> {
        Ok(attempt.set_bearer(self.0.token(&[SCOPE]).await?.as_str())?)
    }
}
