//! Models behind HTTP. Each protocol is a pure codec over one shared transport.
//!
//! A `provider:name` string is all that most programs need. [`HttpModel::builder`] sets the rest.

#[macro_use]
mod body;
mod anthropic;
mod builder;
mod catalog;
mod chat;
mod codec;
mod framing;
mod gemini;
mod head;
mod mould;
mod ollama;
mod reply;
mod responses;
mod transport;
mod watch;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub(crate) use body::EncodedHistory;
pub use builder::HttpModelBuilder;
pub use catalog::prefixes;
pub(crate) use catalog::telemetry_name;
use codec::Target;
pub(crate) use codec::is_unparsed_call;
pub(crate) use head::LastHead;
use ollama::ContextSize;
pub(crate) use ollama::is_lack_of_tools;
use transport::Transport;

use crate::Error;
use crate::model::{Model, Profile, Request, Response};

/// A model behind one of the supported protocols.
///
/// ```
/// use std::time::Duration;
///
/// let model = typed_agent::providers::HttpModel::builder("openai-chat:qwen3")
///     .base_url("http://localhost:8000/v1")
///     .header("x-team", "search")
///     .silence_timeout(Duration::from_secs(60))
///     .build()?;
/// # Ok::<(), typed_agent::Error>(())
/// ```
pub struct HttpModel {
    /// Tells this model's entry in a run's cache from a fallback's.
    id: u64,
    name: String,
    target: Target,
    transport: Transport,
    /// Set once the server has refused a forced tool choice.
    refuses_forcing: AtomicBool,
    context_size: Option<ContextSize>,
}

impl HttpModel {
    /// Starts from a `provider:name` string, and from the provider's environment variables.
    pub fn builder(name: impl Into<String>) -> HttpModelBuilder {
        HttpModelBuilder::new(name.into())
    }
}

impl Model for HttpModel {
    fn name(&self) -> &str {
        &self.name
    }

    fn profile(&self) -> Profile {
        self.target.quirks.profile
    }

    async fn request(&self, request: Request<'_>) -> Result<Response, Error> {
        loop {
            let may_force = self.target.quirks.can_force(request.settings) && !self.refuses_forcing.load(Relaxed);
            let context_size = self.context_size.as_ref().and_then(ContextSize::current);
            let draft = codec::Draft::new(&self.target, request, may_force, context_size);
            let body = body::encode(self.id, &draft)?;
            let length = body.len();
            let answer = self.transport.exchange(&self.target, body, request.sink).await;
            let growable = self.context_size.as_ref().filter(|_| ollama::leaves_context_open(request.settings));
            match answer {
                Err(error)
                    if draft.forces && error.status() == Some(400) && error.to_string().contains("tool_choice") =>
                {
                    self.refuses_forcing.store(true, Relaxed);
                }
                Err(error) if growable.is_some_and(|size| size.grow_after_error(&error, context_size, length)) => {}
                Ok(mut response) => {
                    growable.inspect(|size| size.grow_after_reply(&mut response, context_size, request.settings));
                    return Ok(response);
                }
                error => return error,
            }
        }
    }
}
