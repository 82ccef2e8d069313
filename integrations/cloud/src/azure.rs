//! Azure's models, with tokens from Microsoft Entra.

use std::sync::Arc;

use azure_core::credentials::{AccessToken, TokenCredential};
use azure_core::time::{Duration, OffsetDateTime};
use azure_identity::{
    ClientSecretCredential, DeveloperToolsCredential, ManagedIdentityCredential,
    ManagedIdentityCredentialOptions, UserAssignedId, WorkloadIdentityCredential,
};
use tokio::sync::Mutex;
use typed_agent::providers::{Attempt, SignIn};
use typed_agent::{Error, ErrorKind};
pub use {azure_core, azure_identity};

use crate::BoxError;

const SCOPE: &str = "https://cognitiveservices.azure.com/.default";
/// A token is renewed this long before it expires.
const MARGIN: Duration = Duration::minutes(2);

/// Gives each attempt an Entra token. Hand it to
/// [`sign_in`](typed_agent::providers::HttpModelBuilder::sign_in).
#[derive(Clone)]
pub struct Entra {
    credential: Arc<dyn TokenCredential>,
    scope: String,
    /// Not every credential keeps its token: that of `az` starts the program for each.
    kept: Arc<Mutex<Option<AccessToken>>>,
}

impl Entra {
    /// Takes its tokens from any of azure_identity's credentials.
    pub fn new(credential: Arc<dyn TokenCredential>) -> Self {
        Self { credential, scope: SCOPE.to_owned(), kept: Arc::default() }
    }

    /// Takes the credential that the environment describes. Nothing is sent.
    ///
    /// | If this is set | The credential |
    /// |---|---|
    /// | `AZURE_CLIENT_SECRET` | That secret, with `AZURE_TENANT_ID` and `AZURE_CLIENT_ID` |
    /// | `AZURE_FEDERATED_TOKEN_FILE` | A workload identity, as on Kubernetes |
    /// | `IDENTITY_ENDPOINT` | A managed identity, as on App Service |
    /// | None of them | The user of `az` or `azd` |
    ///
    /// A virtual machine has no such sign: give [`new`](Self::new) its
    /// [`ManagedIdentityCredential`].
    pub fn from_environment() -> Result<Self, Error> {
        credential_in_environment().map(Self::new).map_err(|error| {
            let message = format!("Azure's credentials cannot be used: {error}");
            Error::new(ErrorKind::Config, message).with_source(error)
        })
    }

    /// What the tokens are for, in place of Cognitive Services in the public cloud.
    #[must_use]
    pub fn scope(self, scope: impl Into<String>) -> Self {
        Self { scope: scope.into(), kept: Arc::default(), ..self }
    }
}

fn credential_in_environment() -> Result<Arc<dyn TokenCredential>, BoxError> {
    let variable = |name| std::env::var(name).ok().filter(|value| !value.trim().is_empty());
    let required = |name| variable(name).ok_or_else(|| format!("{name} is not set"));
    if let Some(secret) = variable("AZURE_CLIENT_SECRET") {
        let tenant = required("AZURE_TENANT_ID")?;
        let client = required("AZURE_CLIENT_ID")?;
        return Ok(ClientSecretCredential::new(&tenant, client, secret.into(), None)?);
    }
    if variable("AZURE_FEDERATED_TOKEN_FILE").is_some() {
        return Ok(WorkloadIdentityCredential::new(None)?);
    }
    if variable("IDENTITY_ENDPOINT").is_some() {
        let user_assigned_id = variable("AZURE_CLIENT_ID").map(UserAssignedId::ClientId);
        let options = ManagedIdentityCredentialOptions { user_assigned_id, ..Default::default() };
        return Ok(ManagedIdentityCredential::new(Some(options))?);
    }
    Ok(DeveloperToolsCredential::new(None)?)
}

impl SignIn for Entra {
    async fn sign(&self, attempt: &mut Attempt<'_>) -> Result<(), BoxError> {
        // The lock is held while the credential is asked, so that many runs ask it once.
        let mut kept = self.kept.lock().await;
        let needed_until = OffsetDateTime::now_utc() + MARGIN;
        kept.take_if(|access| attempt.follows_refusal() || access.expires_on < needed_until);
        let access = match &mut *kept {
            Some(access) => access,
            none => none.insert(self.credential.get_token(&[&self.scope], None).await?),
        };
        Ok(attempt.set_bearer(access.token.secret())?)
    }
}

impl std::fmt::Debug for Entra {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Entra").field("scope", &self.scope).finish_non_exhaustive()
    }
}
