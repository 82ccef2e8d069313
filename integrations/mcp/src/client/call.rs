//! Sends one call, and tells whether the model may make it again.

use std::sync::Arc;
use std::time::Duration;

use rmcp::ServiceError;
use rmcp::model::{
    CallToolRequestParams, CallToolResult, DEFAULT_MRTR_MAX_ROUNDS, ErrorCode, InputResponses,
};
use serde_json::json;
use typed_agent::{Error, ErrorKind, ModelRetry, RunContext, ToolError, ToolOutput};

use super::connector::Options;
use super::content;
use super::endpoint::{Endpoint, Failure, Service};
use super::exchange::{Exchange, Parked, Step};
use super::question::{Continuation, Round};
use crate::{extension, id, numbers};

/// The first wait for a server that says only "not yet". It doubles.
const FIRST_WAIT: Duration = Duration::from_millis(50);

pub(super) struct Caller {
    pub service: Service,
    pub endpoint: Arc<Endpoint>,
    pub options: Options,
    pub parked: Arc<Parked>,
}

/// rmcp sends numbers as an `f64` holds them. A server that `is_ours` reads their text too, and so
/// gets every digit.
pub(super) fn request(
    ctx: &RunContext,
    name: &str,
    arguments: &str,
    is_ours: bool,
) -> Result<CallToolRequestParams, ModelRetry> {
    let object = serde_json::from_str(arguments)
        .map_err(|error| ModelRetry::new(format!("The arguments are invalid: {error}")))?;
    let mut request = CallToolRequestParams::new(name.to_owned()).with_arguments(object);
    if is_ours {
        let mut meta = extension::meta(extension::IDEMPOTENCY_KEY, ctx.idempotency_key());
        if numbers::any_rewritten(arguments) {
            meta.insert(extension::ARGUMENTS.into(), arguments.into());
        }
        request.meta = Some(meta.into());
    } else if let Some(number) = numbers::first_rounded(arguments) {
        return Err(ModelRetry::new(format!(
            "The call was not made, since {number} would reach the tool rounded. It takes 15 significant digits."
        )));
    }
    Ok(request)
}

impl Caller {
    /// Dropping this future, as a timeout or a cancelled run does, tells the server to stop.
    ///
    /// After a pause a run calls this again. Each round of questions is noted with its pause, so
    /// the call goes on from the last one, and nothing is sent twice.
    pub async fn call(
        &self,
        ctx: &RunContext,
        request: CallToolRequestParams,
    ) -> Result<ToolOutput, ToolError> {
        let (server, arguments) = (self.endpoint.to_string(), json!(request.arguments).to_string());
        let key = id::digest(&[&server, &request.name, &arguments]);
        let mut last = None;
        while let Some(note) = ctx.recall(&key) {
            let round: Round = serde_json::from_value(note)?;
            last = Some((round.ask(ctx)?, round.continuation));
        }
        for attempt in 0..DEFAULT_MRTR_MAX_ROUNDS {
            let round = match self.advance(ctx, &request, last.take()).await? {
                Step::Ended(result) if result.is_error == Some(true) => {
                    return Err(self.failure(result));
                }
                Step::Ended(result) => return Ok(content::output_of(result)),
                Step::Rejected(reason) => {
                    return Err(ModelRetry::new(self.endpoint.redact(&reason)).into());
                }
                Step::Asked(round) => round,
            };
            if round.is_empty() {
                tokio::time::sleep(FIRST_WAIT * (1 << attempt.min(5))).await;
            } else if !self.options.allows_questions {
                return Err(self.endpoint.unwanted_question().into());
            }
            let answers = round.ask(ctx).map_err(|pause| pause.noting(&key, json!(round)))?;
            last = Some((answers, round.continuation));
        }
        let message = format!(
            "the MCP server `{server}` put off the call {DEFAULT_MRTR_MAX_ROUNDS} times in a row"
        );
        Err(Error::new(ErrorKind::Protocol, message).into())
    }

    /// Starts the call, or gives it the answers that it waits for.
    async fn advance(
        &self,
        ctx: &RunContext,
        request: &CallToolRequestParams,
        last: Option<(InputResponses, Continuation)>,
    ) -> Result<Step, Error> {
        let mut request = request.clone();
        match last {
            Some((answers, Continuation::Parked(id))) => {
                let exchange = self.parked.answer(&id, answers).ok_or_else(|| self.lost())?;
                // The call has started, so it must not be sent again after a sign-in.
                let step = exchange.next(ctx, &self.parked).await;
                return self.step(step).map_err(Failure::into_error);
            }
            Some((answers, Continuation::State(state))) => {
                request.input_responses = (!answers.is_empty()).then_some(answers);
                request.request_state = state;
            }
            None => {}
        }
        let send = || async {
            self.step(match Exchange::start(&self.service, request.clone()).await {
                Ok(exchange) => exchange.next(ctx, &self.parked).await,
                Err(error) => Err(error),
            })
        };
        self.endpoint.signed_in(send).await
    }

    fn step(&self, step: Result<Step, ServiceError>) -> Result<Step, Failure> {
        step.or_else(|error| match error {
            ServiceError::McpError(error) if error.code == ErrorCode::INVALID_PARAMS => {
                Ok(Step::Rejected(error.message.into_owned()))
            }
            error => Err(self.endpoint.failure("did not finish the call", &error)),
        })
    }

    fn lost(&self) -> Error {
        let message = format!(
            "the MCP server `{}` no longer waits for this answer, which it takes only on the connection that asked and within an hour; the call may have taken effect in part, so `deny` it or `supply` its result",
            self.endpoint
        );
        Error::new(ErrorKind::Tool, message)
    }

    fn failure(&self, result: CallToolResult) -> ToolError {
        let is_marked = |key| result.meta.as_ref().is_some_and(|meta| meta.contains_key(key));
        let (is_outcome_unknown, is_retry) =
            (is_marked(extension::OUTCOME_UNKNOWN), is_marked(extension::RETRY));
        let reason = self.endpoint.redact(&content::output_of(result).text);
        if is_outcome_unknown {
            Error::new(
                ErrorKind::Tool,
                format!("the MCP server `{}` reported: {reason}", self.endpoint),
            )
            .into()
        } else if is_retry {
            ModelRetry::new(reason).into()
        } else {
            ToolError::failed(reason)
        }
    }
}
