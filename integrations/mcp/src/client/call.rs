//! Sends one call, and tells whether the model may make it again.

use std::sync::Arc;

use rmcp::ServiceError;
use rmcp::model::{CallToolRequestParams, CallToolResult, ErrorCode};
use typed_agent::{Error, ErrorKind, ModelRetry, ToolError, ToolOutput};

use super::content;
use super::endpoint::{Endpoint, Service};
use crate::{extension, numbers};

pub(super) struct Caller {
    pub service: Service,
    pub endpoint: Arc<Endpoint>,
}

/// rmcp sends numbers as an `f64` holds them. Our own server `reads_text` too, and so gets every
/// digit.
pub(super) fn request(
    name: &str,
    arguments: &str,
    reads_text: bool,
) -> Result<CallToolRequestParams, ModelRetry> {
    let object = serde_json::from_str(arguments)
        .map_err(|error| ModelRetry::new(format!("The arguments are invalid: {error}")))?;
    let mut request = CallToolRequestParams::new(name.to_owned()).with_arguments(object);
    if reads_text {
        request.meta = numbers::any_rewritten(arguments)
            .then(|| extension::meta(extension::ARGUMENTS, arguments).into());
    } else if let Some(number) = numbers::first_rounded(arguments) {
        return Err(ModelRetry::new(format!(
            "The call was not made, since {number} would reach the tool rounded. It takes 15 significant digits."
        )));
    }
    Ok(request)
}

impl Caller {
    /// Dropping this future, as a timeout or a cancelled run does, tells the server to stop.
    pub async fn call(&self, request: CallToolRequestParams) -> Result<ToolOutput, ToolError> {
        match self.service.call_tool(request).await {
            Ok(result) if result.is_error == Some(true) => Err(self.failure(result)),
            Ok(result) => Ok(content::output_of(result)),
            Err(ServiceError::McpError(error)) if error.code == ErrorCode::INVALID_PARAMS => {
                Err(ModelRetry::new(self.endpoint.redact(&error.message)).into())
            }
            Err(error) => {
                Err(self.endpoint.service_error("did not finish the call", &error).into())
            }
        }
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
