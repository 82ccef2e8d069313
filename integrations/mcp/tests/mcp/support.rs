use std::path::PathBuf;
use std::time::Duration;

use serde_json::Value;
use typed_agent::model::Response;
use typed_agent::testing::ScriptedModel;
use typed_agent::{Agent, IntoToolset, RunContext, Tool, ToolError};
use typed_agent_mcp::{HttpOptions, McpClient, McpServer};

/// The `notes_server` example, which `cargo test` builds unless it is told to build one test alone.
pub fn notes_server() -> PathBuf {
    let name = format!("../examples/notes_server{}", std::env::consts::EXE_SUFFIX);
    let path = std::env::current_exe().unwrap().parent().unwrap().join(name);
    assert!(path.exists(), "run `cargo build -p typed-agent-mcp --examples` first");
    path
}

pub async fn tools(client: &McpClient) -> Vec<Tool> {
    client.toolset().tools(&RunContext::new(())).await.unwrap()
}

pub async fn names(client: &McpClient) -> Vec<String> {
    tools(client).await.iter().map(|tool| tool.spec().name().to_owned()).collect()
}

pub async fn tool(client: &McpClient, name: &str) -> Tool {
    tools(client).await.into_iter().find(|tool| tool.spec().name() == name).expect(name)
}

pub async fn call(
    client: &McpClient,
    name: &str,
    arguments: impl ToString,
) -> Result<String, ToolError> {
    tool(client, name).await.call(RunContext::new(()), arguments.to_string()).await
}

pub async fn serve<D: Send + Sync + 'static>(server: McpServer<D>, options: HttpOptions) -> String {
    let listener = server.listen(options).await.unwrap();
    let url = listener.url();
    tokio::spawn(listener.serve());
    url
}

pub fn open() -> HttpOptions {
    HttpOptions::port(0).without_token()
}

pub async fn client_of<D: Send + Sync + 'static>(server: McpServer<D>) -> McpClient {
    McpClient::http(serve(server, open()).await).connect().await.unwrap()
}

/// An agent whose model makes these calls, one a turn, and then answers.
pub fn calling<const N: usize>(tools: impl IntoToolset<()>, calls: [(&str, Value); N]) -> Agent {
    let replies = calls.into_iter().map(|(name, arguments)| Response::call(name, arguments));
    let model = ScriptedModel::new(replies.chain([Response::text("Done.")]));
    Agent::builder().model(model).tool(tools).build().unwrap()
}

/// What the tools answered in a successful run.
pub async fn results(agent: &Agent) -> Vec<String> {
    let run = agent.run("Go.").await.unwrap();
    run.messages
        .iter()
        .flat_map(|message| message.results())
        .map(|result| result.content.clone())
        .collect()
}

/// Fails a test that would otherwise hang.
pub async fn soon<T>(work: impl IntoFuture<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(60), work)
        .await
        .expect("it did not happen within a minute")
}
