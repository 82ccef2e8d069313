//! Shows a request as a provider would get it, and sends nothing.

use std::sync::{Arc, OnceLock};

use serde_json::Value;

use super::secrets::{without_secrets, without_signatures};
use crate::model::{Model, Profile, Request, Response};
use crate::providers::{HttpModel, HttpModelBuilder};
use crate::{Error, ErrorKind, Run};

/// The body of the first request that `run` would send to `model`, as indented JSON. It needs no
/// key and no server.
///
/// Compare it with a stored copy to see any change to the instructions, or to a schema in that
/// provider's dialect.
///
/// ```
/// use typed_agent::{Agent, providers::HttpModel, testing};
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), typed_agent::Error> {
/// let agent: Agent<(), u32> = Agent::builder().model(testing::AutoModel::new()).instructions("Count.").build()?;
/// let body = testing::snapshot(agent.run("How many?"), HttpModel::builder("anthropic:claude-sonnet-4-5")).await?;
/// assert!(body.contains("input_schema") && body.contains("Count."));
/// # Ok(())
/// # }
/// ```
pub async fn snapshot<D, O>(run: Run<D, O>, model: HttpModelBuilder) -> Result<String, Error>
where
    D: Send + Sync + 'static,
    O: Send + 'static,
{
    let body = Arc::new(OnceLock::new());
    let model =
        model.with_stand_ins().build_around(|model| Unsent { model, body: body.clone() }.into())?;
    let error = run.model(model).await.err();
    match body.get() {
        Some(body) => Ok(format!("{body:#}\n")),
        None => Err(error.unwrap_or_else(|| Error::config("the run ended without a request"))),
    }
}

/// Takes a model's place under its layers, and ends the run at its first request.
struct Unsent {
    model: HttpModel,
    body: Arc<OnceLock<Value>>,
}

impl Model for Unsent {
    fn name(&self) -> &str {
        self.model.name()
    }

    fn profile(&self) -> Profile {
        self.model.profile()
    }

    async fn request(&self, request: Request<'_>) -> Result<Response, Error> {
        let settings = without_secrets(request.settings());
        let messages = without_signatures(request.messages());
        let bytes =
            self.model.first_body(request.with_settings(&settings).with_messages(&messages))?;
        let body =
            serde_json::from_slice(&bytes).map_err(|error| Error::config(error.to_string()))?;
        self.body.get_or_init(|| body);
        Err(Error::new(ErrorKind::Cancelled, "a snapshot sends nothing"))
    }
}
