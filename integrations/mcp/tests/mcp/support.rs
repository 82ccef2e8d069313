use std::path::PathBuf;
use std::time::Duration;

use futures_util::StreamExt;
use serde_json::Value;
use typed_agent::model::Response;
use typed_agent::run::Question;
use typed_agent::testing::{FunctionModel, ScriptedModel};
use typed_agent::{
    Agent, Error, ErrorKind, Event, IntoToolset, RunContext, RunState, Tool, ToolError,
};
use typed_agent_mcp::{HttpOptions, McpClient, McpServer};

pub fn notes_server() -> PathBuf {
    example("notes_server")
}

/// `cargo test` builds the examples, unless it is told to build one test alone.
pub fn example(name: &str) -> PathBuf {
    let name = format!("examples/{name}{}", std::env::consts::EXE_SUFFIX);
    // How far below the profile's folder a test lies is cargo's own affair.
    let test = std::env::current_exe().unwrap();
    let path = test.ancestors().map(|folder| folder.join(&name)).find(|path| path.exists());
    path.expect("run `cargo build -p typed-agent-mcp --examples` first")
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

/// An agent that calls the tool `name` with its prompt as the arguments, and repeats the result.
pub fn relaying(client: &McpClient, name: &'static str) -> Agent {
    let model = FunctionModel::new(move |request| {
        Ok(match request.messages() {
            [prompt] => Response::call(name, prompt.text()),
            messages => Response::text(messages.last().unwrap().text()),
        })
    });
    Agent::builder().model(model).tool(client.toolset()).build().unwrap()
}

/// The question that a run has paused on, and its stored state with the answer given.
pub fn answer<T>(paused: Result<T, Error>, answer: Value) -> (Question, RunState) {
    let paused = paused.map(drop).unwrap_err();
    assert_eq!(paused.kind(), ErrorKind::Paused, "{paused}");
    let stored = serde_json::to_string(&paused.into_state().unwrap()).unwrap();
    let mut state: RunState = serde_json::from_str(&stored).unwrap();
    let pending = state.pending().remove(0);
    state.supply(&pending.call.id, answer).unwrap();
    (pending.question.unwrap(), state)
}

/// The progress that a streamed run reports.
pub async fn progress(agent: &Agent, prompt: &str) -> Vec<String> {
    let reports = agent.run(prompt).stream().filter_map(async |event| match event.unwrap() {
        Event::ToolProgress { message, .. } => Some(message),
        _ => None,
    });
    soon(reports.collect::<Vec<_>>()).await
}

/// Fails a test that would otherwise hang.
pub async fn soon<T>(work: impl IntoFuture<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(60), work)
        .await
        .expect("it did not happen within a minute")
}
