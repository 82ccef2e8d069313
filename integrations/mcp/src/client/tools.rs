//! Turns what a server lists into tools that an agent can call.

use std::collections::HashSet;
use std::sync::Arc;

use rmcp::ServiceError;
use rmcp::model::{CallToolRequestParams, ErrorCode, JsonObject, Tool as Listed};
use tokio::sync::Mutex;
use typed_agent::{Error, IntoToolset, ModelRetry, RunContext, Tool, ToolError};

use super::content;
use super::endpoint::{Endpoint, Service};

/// The longest name that model providers accept.
const MAX_NAME: usize = 64;

/// One connection, and the last list that it gave.
pub(super) struct Session {
    caller: Arc<Caller>,
    known: Mutex<(Vec<Listed>, Vec<Tool>)>,
}

struct Caller {
    service: Service,
    endpoint: Arc<Endpoint>,
}

impl Session {
    pub async fn open(endpoint: &Arc<Endpoint>) -> Result<Arc<Self>, Error> {
        let caller = Arc::new(Caller { service: endpoint.open().await?, endpoint: endpoint.clone() });
        Ok(Arc::new(Self { caller, known: Mutex::default() }))
    }

    pub async fn tools(&self) -> Result<Vec<Tool>, ServiceError> {
        let listed = self.caller.service.list_all_tools().await?;
        let mut known = self.known.lock().await;
        // Tools that are kept also keep their compiled and encoded schemas.
        if known.0 != listed {
            let tools = self.convert_all(&listed).await;
            *known = (listed, tools);
        }
        Ok(known.1.clone())
    }

    async fn convert_all(&self, listed: &[Listed]) -> Vec<Tool> {
        // A tool whose name is legal has first claim on it.
        let mut listed: Vec<_> = listed.iter().collect();
        listed.sort_by_key(|tool| legal_characters(&tool.name) != tool.name);
        let (mut tools, mut taken) = (Vec::new(), HashSet::new());
        for listed in listed {
            let name = legal_characters(&listed.name);
            let tool = match self.convert(listed, free_name(&name, &taken)).await {
                // The name may start with a digit, or be reserved.
                Err(_) => self.convert(listed, free_name(&format!("_{name}"), &taken)).await,
                tool => tool,
            };
            match tool {
                Ok(tool) => {
                    taken.insert(tool.spec().name().to_owned());
                    tools.push(tool);
                }
                Err(error) => tracing::warn!(server = %self.caller.endpoint, %error, "leaving out an MCP tool"),
            }
        }
        tools
    }

    async fn convert(&self, listed: &Listed, name: String) -> Result<Tool, Error> {
        let descriptions = [listed.description.as_deref(), listed.title.as_deref()];
        let description = descriptions.into_iter().flatten().find(|text| !text.trim().is_empty());
        let (caller, remote_name) = (self.caller.clone(), listed.name.clone());
        let call = move |_: RunContext, arguments: JsonObject| {
            let caller = caller.clone();
            let request = CallToolRequestParams::new(remote_name.clone()).with_arguments(arguments);
            async move { caller.call(request).await }
        };
        let tool = Tool::from_schema(name, description.unwrap_or(&listed.name), listed.schema_as_json_value(), call);
        tool.clone().into_toolset().tools(&RunContext::new(())).await.map(|_| tool)
    }
}

impl Caller {
    /// Dropping this future, as a timeout or a cancelled run does, tells the server to stop.
    async fn call(&self, request: CallToolRequestParams) -> Result<String, ToolError> {
        match self.service.call_tool(request).await {
            Ok(result) if result.is_error == Some(true) => Err(ModelRetry::new(content::text_of(result)).into()),
            Ok(result) => Ok(content::text_of(result)),
            Err(ServiceError::McpError(error)) if error.code == ErrorCode::INVALID_PARAMS => {
                Err(ModelRetry::new(error.message).into())
            }
            Err(error) => Err(self.endpoint.service_error("did not finish the call", &error).into()),
        }
    }
}

fn legal_characters(name: &str) -> String {
    name.chars().map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).collect()
}

/// The ASCII `name`, cut to length, and numbered if it is taken.
fn free_name(name: &str, taken: &HashSet<String>) -> String {
    let with = |suffix: String| format!("{}{suffix}", &name[..name.len().min(MAX_NAME - suffix.len())]);
    let suffixes = std::iter::once(String::new()).chain((2_u64..).map(|number| format!("_{number}")));
    suffixes.map(with).find(|name| !taken.contains(name)).expect("only finitely many names are taken")
}
