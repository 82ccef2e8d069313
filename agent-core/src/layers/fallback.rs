//! A second model for when the first one's provider fails.

use crate::model::{AnyModel, Delta, Model, Profile, Request, Response};
use crate::{Error, ErrorKind};

/// Asks a second model whenever the first one's provider fails, after the first one's own retries.
///
/// A refusal, a filter or a token limit is an answer, not a failure. Nest it for longer chains.
///
/// ```
/// let model = typed_agent::model::Fallback::new("vllm:qwen3", "ollama:qwen2.5")?;
/// # Ok::<(), typed_agent::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Fallback([AnyModel; 2]);

impl Fallback {
    /// Fails if either is a string that names no usable model.
    pub fn new(first: impl Into<AnyModel>, second: impl Into<AnyModel>) -> Result<Self, Error> {
        let models = [first.into(), second.into()];
        models.iter().try_for_each(|model| model.profile().map(drop))?;
        Ok(Self(models))
    }
}

impl Model for Fallback {
    fn name(&self) -> &str {
        self.0[0].name()
    }

    fn profile(&self) -> Profile {
        let [a, b] = self.0.each_ref().map(|model| model.profile().unwrap_or_default());
        Profile {
            tools: a.tools && b.tools,
            schema: a.schema && b.schema,
            schema_with_tools: a.schema_with_tools && b.schema_with_tools,
            web_search: a.web_search && b.web_search,
            web_fetch: a.web_fetch && b.web_fetch,
            code_execution: a.code_execution && b.code_execution,
            hosted_with_tools: a.hosted_with_tools && b.hosted_with_tools,
        }
    }

    async fn request(&self, request: Request<'_>) -> Result<Response, Error> {
        use ErrorKind::{
            Connection, ContextOverflow, Incomplete, Protocol, Provider, QuotaExceeded, Timeout,
        };
        let [first, second] = &self.0;
        let failure = match first.request(request).await {
            Err(error)
                if matches!(
                    error.kind(),
                    Connection
                        | Timeout
                        | Provider
                        | QuotaExceeded
                        | Protocol
                        | Incomplete
                        | ContextOverflow
                ) =>
            {
                error
            }
            answer => return answer,
        };
        tracing::warn!(model = first.name(), error.type = ?failure.kind(), "falling back");
        if let Some(sink) = request.sink() {
            sink.send(Delta::Restart);
        }
        super::rate::before_sending_again().await;
        let answer = second.request(request).await;
        let mut response =
            answer.map_err(|error| error.with_advice(&format!("before that, {failure}")))?;
        response.model.get_or_insert_with(|| second.name().into());
        Ok(response)
    }
}
