//! A server written on rmcp directly, which does what ours never would.

use std::borrow::Cow;
use std::sync::{Arc, Mutex};

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ElicitRequest,
    ElicitRequestParams, InputRequest, InputRequiredResult, ListToolsResult,
    PaginatedRequestParams, ProtocolVersion, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{Value, json};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::Notify;
use typed_agent_mcp::McpClient;

/// The protocol without sessions, and the last one with them.
pub const VERSIONS: [ProtocolVersion; 2] =
    [ProtocolVersion::LATEST, ProtocolVersion::LATEST_WITH_INITIALIZE];

pub struct Behaviour {
    version: ProtocolVersion,
    pub tools: Mutex<Vec<Tool>>,
    pub calls: Mutex<Vec<String>>,
    pub hanging: Notify,
    pub cancelled: Notify,
}

pub fn listed(name: &str, schema: Value) -> Tool {
    Tool::new_with_raw(name.to_owned(), None, schema.as_object().unwrap().clone())
}

fn form(message: String) -> ElicitRequestParams {
    let schema =
        json!({"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]});
    serde_json::from_value(json!({"mode": "form", "message": message, "requestedSchema": schema}))
        .unwrap()
}

impl ServerHandler for Behaviour {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }

    fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]> {
        vec![self.version.clone()].into()
    }

    /// Two tools a page, which clients are told to keep for an hour.
    async fn list_tools(
        &self,
        request: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let start =
            request.and_then(|request| request.cursor).map_or(0, |cursor| cursor.parse().unwrap());
        let tools = self.tools.lock().unwrap();
        let mut page =
            ListToolsResult::with_all_items(tools.iter().skip(start).take(2).cloned().collect());
        page.next_cursor = (start + 2 < tools.len()).then(|| (start + 2).to_string());
        Ok(page.with_ttl_ms(3_600_000))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let state = request.request_state.clone().unwrap_or_default();
        self.calls.lock().unwrap().push(format!("{}{state}", request.name));
        let mut result = CallToolResult::success(Vec::new());
        let given = request.arguments.as_ref().and_then(|arguments| arguments.get("say")?.as_str());
        let say = |default: &str| given.unwrap_or(default).to_owned();
        match &*request.name {
            "fail" => {
                result = CallToolResult::error(vec![ContentBlock::text(say("No such city."))])
            }
            "reject" => return Err(ErrorData::invalid_params(say("Give a city."), None)),
            "crash" => return Err(ErrorData::internal_error(say("The disk is full."), None)),
            "unlock" => {
                *self.tools.lock().unwrap() = vec![listed("unlocked", json!({"type": "object"}))]
            }
            "structured" => result.structured_content = request.arguments.map(Value::Object),
            "ask" if self.version == ProtocolVersion::LATEST => {
                let reply =
                    request.input_responses.iter().flat_map(|replies| replies.values()).next();
                let state =
                    format!("{state}+{}", reply.map_or(&json!(0), |reply| &reply["content"]["n"]));
                if state.matches('+').count() < 3 {
                    let question =
                        InputRequest::Elicitation(ElicitRequest::new(form(say("Which?"))));
                    let questions = [("n".to_owned(), question)].into();
                    return Ok(InputRequiredResult::new(Some(questions), Some(state)).into());
                }
                result.content.push(ContentBlock::text(state));
            }
            "ask" => {
                let mut told = "+0".to_owned();
                for _ in 0..2 {
                    let reply = context.peer.create_elicitation(form(say("Which?"))).await;
                    told += &format!("+{}", reply.unwrap().content.unwrap()["n"]);
                }
                result.content.push(ContentBlock::text(told));
            }
            "put_off" => return Ok(InputRequiredResult::from_request_state("+").into()),
            "hang" => {
                self.hanging.notify_one();
                context.ct.cancelled().await;
                self.cancelled.notify_one();
            }
            name => result.content.push(ContentBlock::text(format!("ran {name}"))),
        }
        Ok(CallToolResponse::Complete(result))
    }
}

/// It has a runtime of its own, so that dropping it cuts its connections as a crash would.
pub struct Mock {
    pub behaviour: Arc<Behaviour>,
    pub client: McpClient,
    pub url: String,
    runtime: Option<Runtime>,
}

impl Mock {
    pub async fn start(version: ProtocolVersion, names: &[&str]) -> Self {
        let tools =
            Mutex::new(names.iter().map(|name| listed(name, json!({"type": "object"}))).collect());
        let (calls, hanging, cancelled) = Default::default();
        let behaviour = Arc::new(Behaviour { version, tools, calls, hanging, cancelled });
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let shared = behaviour.clone();
        let url = runtime.spawn(async move {
            let sessions = Arc::new(LocalSessionManager::default());
            let config = StreamableHttpServerConfig::default();
            let service = StreamableHttpService::new(move || Ok(shared.clone()), sessions, config);
            let socket = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
            let url = format!("http://{}/mcp?key=sesame", socket.local_addr().unwrap());
            tokio::spawn(
                axum::serve(socket, axum::Router::new().route_service("/mcp", service))
                    .into_future(),
            );
            url
        });
        let url = url.await.unwrap();
        let client = McpClient::http(&url).connect().await.unwrap();
        Self { behaviour, client, url, runtime: Some(runtime) }
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        self.runtime.take().unwrap().shutdown_background();
    }
}
