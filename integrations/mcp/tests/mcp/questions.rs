//! Elicitation, as pauses.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, ClientConfig, ElicitRequestParams, ElicitResult,
    ElicitationCapability, ProtocolVersion,
};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, RequestContext, RunningService};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::{ClientHandler, ErrorData, RoleClient};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use typed_agent::{ErrorKind, RunContext, Tool, ToolError, tool};
use typed_agent_mcp::{McpClient, McpServer};

use crate::mock::{Mock, VERSIONS};
use crate::support::{answer, client_of, open, relaying, serve, soon};

async fn asked_by(url: &str) -> McpClient {
    McpClient::http(url).allow_questions().connect().await.unwrap()
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Seat {
    /// By the window.
    Window,
    Aisle,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Guest {
    name: String,
    age: Option<u8>,
    seat: Option<Seat>,
}

fn asking<T: DeserializeOwned + JsonSchema + Serialize>() -> McpServer {
    let ask =
        |ctx: RunContext, _: Value| async move { Ok(json!([ctx.ask::<T>("Who?")?]).to_string()) };
    McpServer::new("desk", "1").tool(Tool::from_schema(
        "ask",
        "Asks.",
        json!({"type": "object"}),
        ask,
    ))
}

/// Books a table.
#[tool(approval)]
fn book(ctx: RunContext<AtomicUsize>, day: &str) -> Result<String, ToolError> {
    let guests: Vec<Guest> = ctx.ask(format!("Who comes on {day}?"))?;
    let hour: u8 = ctx.ask("When?")?;
    ctx.deps.fetch_add(1, Ordering::SeqCst);
    Ok(format!("{} at {hour}", guests[0].name))
}

fn restaurant(bookings: &Arc<AtomicUsize>) -> McpServer<AtomicUsize> {
    McpServer::with_deps("desk", "1", bookings.clone())
        .tool(book {})
        .approver(|_, _| async { true })
}

#[tokio::test]
async fn a_served_tools_questions_pause_the_clients_run_and_keep_their_types() {
    let bookings = Arc::default();
    let url = serve(restaurant(&bookings), open()).await;
    let agent = relaying(&asked_by(&url).await, "book");
    let (question, state) =
        answer(agent.run(r#"{"day": "Friday"}"#).await, json!([{"name": "Ada"}]));
    assert_eq!(
        (&*question.text, &question.schema["type"]),
        ("Who comes on Friday?", &json!("array"))
    );

    // As in another process.
    let agent = relaying(&asked_by(&url).await, "book");
    let (question, state) = answer(agent.resume(state, ()).await, json!(19));
    assert_eq!((&*question.text, bookings.load(Ordering::SeqCst)), ("When?", 0));
    assert_eq!(agent.resume(state, ()).await.unwrap().output, "Ada at 19");
    assert_eq!(bookings.load(Ordering::SeqCst), 1);
}

#[tokio::test]
async fn a_client_that_allows_no_questions_says_how_to() {
    let error = relaying(&client_of(asking::<u8>()).await, "ask").run("{}").await.unwrap_err();
    assert!(error.to_string().contains("allow_questions()"), "{error}");
}

#[tokio::test]
async fn a_foreign_call_goes_on_from_its_question_and_never_starts_again() {
    let sent: [&[&str]; 2] = [&["ask", "ask+0", "ask+0+5"], &["ask"]];
    for (version, sent) in VERSIONS.into_iter().zip(sent) {
        let mock = Mock::start(version, &["ask"]).await;
        let agent = relaying(&asked_by(&mock.url).await, "ask");
        // Both questions have the same words.
        let (_, state) = answer(soon(agent.run("{}")).await, json!({"n": 5}));
        let (_, state) = answer(soon(agent.resume(state, ())).await, json!({"n": 6}));
        assert_eq!(soon(agent.resume(state, ())).await.unwrap().output, "+0+5+6");
        assert_eq!(*mock.behaviour.calls.lock().unwrap(), sent);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn runs_that_share_a_client_each_get_their_own_questions() {
    for version in VERSIONS {
        let mock = Mock::start(version, &["ask"]).await;
        let agent = &relaying(&asked_by(&mock.url).await, "ask");
        let runs = (0..20).map(|n| async move {
            let mut result = agent.run(json!({"say": format!("For {n}?")}).to_string()).await;
            for _ in 0..2 {
                let (question, state) = answer(result, json!({"n": n}));
                assert_eq!(question.text, format!("For {n}?"));
                result = agent.resume(state, ()).await;
            }
            assert_eq!(result.unwrap().output, format!("+0+{n}+{n}"));
        });
        soon(futures_util::future::join_all(runs)).await;
    }
}

#[tokio::test]
async fn a_call_that_was_held_open_is_not_sent_again_from_another_connection() {
    let mock = Mock::start(ProtocolVersion::LATEST_WITH_INITIALIZE, &["ask"]).await;
    let first = relaying(&asked_by(&mock.url).await, "ask");
    let (_, state) = answer(first.run("{}").await, json!({"n": 5}));
    let error = relaying(&asked_by(&mock.url).await, "ask").resume(state, ()).await.unwrap_err();
    assert!(error.to_string().contains("no longer waits"), "{error}");
    let mut state = error.into_state().unwrap();
    let pending = state.pending().remove(0);
    assert_eq!(pending.waiting, typed_agent::run::Waiting::Interrupted);
    state.deny(&pending.call.id, "Too late.").unwrap();
    assert!(first.resume(state, ()).await.unwrap().output.contains("Too late."));
    assert_eq!(*mock.behaviour.calls.lock().unwrap(), ["ask"]);
}

#[tokio::test]
async fn a_question_passes_through_a_server_that_serves_anothers_tools() {
    for version in VERSIONS {
        let mock = Mock::start(version, &["ask"]).await;
        let proxy = McpServer::new("proxy", "1").tool(asked_by(&mock.url).await.toolset());
        let agent = relaying(&asked_by(&serve(proxy, open()).await).await, "ask");
        let (_, state) = answer(agent.run("{}").await, json!({"n": 5}));
        let (_, state) = answer(agent.resume(state, ()).await, json!({"n": 6}));
        assert_eq!(agent.resume(state, ()).await.unwrap().output, "+0+5+6");
        assert_eq!(
            mock.behaviour.calls.lock().unwrap().iter().filter(|it| *it == "ask").count(),
            1
        );
    }
}

#[tokio::test]
async fn a_server_cannot_put_a_call_off_for_ever() {
    let mock = Mock::start(ProtocolVersion::LATEST, &["put_off"]).await;
    let error = soon(relaying(&mock.client, "put_off").run("{}")).await.unwrap_err();
    assert!(error.kind() == ErrorKind::Tool && error.to_string().contains("10 times"), "{error}");
}

/// A client that is not ours. It keeps the forms that it is shown.
struct Person {
    replies: Mutex<VecDeque<Value>>,
    forms: Mutex<Vec<Value>>,
}

impl ClientHandler for Person {
    fn get_info(&self) -> ClientConfig {
        let mut config = ClientConfig::default();
        config.capabilities.elicitation = Some(ElicitationCapability::new());
        config.with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    async fn create_elicitation(
        &self,
        form: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        self.forms.lock().unwrap().push(json!(form));
        let reply = match self.replies.lock().unwrap().pop_front() {
            Some(content) => json!({"action": "accept", "content": content}),
            None => json!({"action": "decline"}),
        };
        Ok(serde_json::from_value(reply).unwrap())
    }
}

async fn person(
    url: &str,
    version: ProtocolVersion,
    replies: &[Value],
) -> RunningService<RoleClient, Person> {
    let lifecycle = match version == ProtocolVersion::LATEST {
        true => {
            ClientLifecycleMode::Auto { preferred_versions: vec![version], legacy_version: None }
        }
        false => ClientLifecycleMode::Initialize,
    };
    let person = Person { replies: Mutex::new(replies.to_vec().into()), forms: Mutex::default() };
    person
        .serve_with_lifecycle(StreamableHttpClientTransport::from_uri(url), lifecycle)
        .await
        .unwrap()
}

/// The result's text and the last form, which must be the same in both versions.
async fn fill_in(server: McpServer, replies: &[Value]) -> (String, Value) {
    let url = serve(server, open()).await;
    let mut seen = Vec::new();
    for version in VERSIONS {
        let person = person(&url, version, replies).await;
        let result = soon(person.call_tool(CallToolRequestParams::new("ask"))).await.unwrap();
        let form = person.service().forms.lock().unwrap().pop().unwrap();
        let form =
            json!({"message": form["message"], "fields": form["requestedSchema"]["properties"]});
        seen.push((result.content[0].as_text().unwrap().text.clone(), form));
    }
    assert_eq!(seen[0], seen[1]);
    seen.remove(0)
}

#[tokio::test]
async fn a_foreign_client_gets_a_form_for_any_type() {
    let (told, form) = fill_in(asking::<Guest>(), &[json!({"name": "Ada", "seat": "aisle"})]).await;
    assert_eq!(told, r#"[{"name":"Ada","age":null,"seat":"aisle"}]"#);
    assert_eq!(form["fields"]["seat"]["enum"], json!(["aisle", "window"]), "{form}");
    assert_eq!(form["fields"]["age"], json!({"type": "integer", "minimum": 0, "maximum": 255}));

    let (told, form) = fill_in(asking::<Vec<Seat>>(), &[json!({"answer": ["window"]})]).await;
    assert_eq!((&*told, &form["fields"]["answer"]["type"]), (r#"[["window"]]"#, &json!("array")));
    assert_eq!(fill_in(asking::<String>(), &[json!({"answer": "007"})]).await.0, r#"["007"]"#);
    assert_eq!(fill_in(asking::<Option<bool>>(), &[json!({})]).await.0, "[null]");
    let nested =
        fill_in(asking::<BTreeMap<String, u8>>(), &[json!({"answer": r#"{"a": 1}"#})]).await;
    assert_eq!(nested.0, r#"[{"a":1}]"#);
}

#[tokio::test]
async fn an_answer_that_is_unfit_or_missing_is_asked_for_again_and_a_refusal_ends_the_call() {
    let (told, form) =
        fill_in(asking::<u8>(), &[json!({"answer": 300}), json!({"answer": 3})]).await;
    assert_eq!(told, "[3]");
    assert!(form["message"].as_str().unwrap().contains("did not fit"), "{form}");
    let text = fill_in(asking::<String>(), &[json!({}), json!({"answer": "Ada"})]).await;
    assert_eq!(text.0, r#"["Ada"]"#);
    assert!(fill_in(asking::<u8>(), &[]).await.0.contains("declined"));
}

#[tokio::test]
async fn a_state_serves_only_its_own_call_on_servers_with_its_key() {
    let bookings = Arc::default();
    let start = async |key: u8| {
        let url = serve(restaurant(&bookings).state_key([key; 32]), open()).await;
        person(&url, ProtocolVersion::LATEST, &[]).await
    };
    let (first, replica, stranger) = (start(1).await, start(1).await, start(2).await);
    let request = |day: &str, state: &Option<String>| {
        let mut request = CallToolRequestParams::new("book");
        (request.arguments, request.request_state) =
            (json!({"day": day}).as_object().cloned(), state.clone());
        request
    };
    let Ok(CallToolResponse::InputRequired(asked)) =
        first.call_tool_once(request("Friday", &None)).await
    else {
        panic!("it did not ask");
    };
    let state = &asked.request_state;
    assert!(replica.call_tool_once(request("Friday", state)).await.is_ok());
    assert!(replica.call_tool_once(request("Monday", state)).await.is_err());
    assert!(stranger.call_tool_once(request("Friday", state)).await.is_err());
    assert!(restaurant(&bookings).state_key("short").listen(open()).await.is_err());
}
