//! One agent serves many tenants over server-sent events, with deps for each request.
//!
//! ```text
//! TENANTS=acme:key-1,globex:key-2 cargo run -p typed-agent-service-examples --bin sse -- 3000
//! curl -N http://127.0.0.1:3000/ask -H 'Authorization: Bearer key-1' --json '{"prompt": "Open a ticket: no wifi"}'
//! ```
//!
//! The response owns the run. When a client goes away axum drops it, which cancels the model
//! request and async tools.

use std::sync::{Arc, Mutex};

use anyhow::Context;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::IntoResponse;
use axum::response::sse::{self, KeepAlive, Sse};
use axum::routing::post;
use axum::{Json, Router};
use futures_util::StreamExt;
use serde::Deserialize;
use serde_json::json;
use subtle::ConstantTimeEq;
use typed_agent::{Agent, Error, Event, RunContext, agent, tool};

struct Tenant {
    name: String,
    key: String,
    tickets: Mutex<Vec<String>>,
}

/// Opens a ticket, and returns all the open ones.
#[tool]
async fn open_ticket(ctx: &RunContext<Tenant>, title: String) -> Vec<String> {
    // The tenant comes from the request's key. The model has no way to name another.
    let mut tickets = ctx.deps.tickets.lock().unwrap();
    tickets.push(title);
    tickets.clone()
}

#[agent(deps = Tenant, tools = [open_ticket], request_limit = 8, instructions = "You are the help desk of {name}.")]
struct HelpDesk;

struct App {
    agent: Agent<Tenant>,
    tenants: Vec<Arc<Tenant>>,
}

impl App {
    fn tenant(&self, headers: &HeaderMap) -> Option<Arc<Tenant>> {
        let key = headers.get(header::AUTHORIZATION)?.as_bytes().strip_prefix(b"Bearer ")?;
        self.tenants.iter().find(|tenant| tenant.key.as_bytes().ct_eq(key).into()).cloned()
    }
}

#[derive(Deserialize)]
struct Question {
    prompt: String,
}

async fn ask(
    State(app): State<Arc<App>>,
    headers: HeaderMap,
    Json(question): Json<Question>,
) -> Result<impl IntoResponse, StatusCode> {
    let tenant = app.tenant(&headers).ok_or(StatusCode::UNAUTHORIZED)?;
    let events = app
        .agent
        .run_with(question.prompt, tenant)
        .stream()
        .filter_map(async |event| to_sse(event));
    // Keep-alive comments also find a client that vanished while the model was silent.
    Ok(Sse::new(events).keep_alive(KeepAlive::default()))
}

fn to_sse(event: Result<Event, Error>) -> Option<Result<sse::Event, axum::Error>> {
    let (name, data) = match event {
        Ok(Event::Text(text)) => ("text", json!(text)),
        Ok(Event::ToolCall(call)) => {
            ("tool_call", json!({"name": call.name, "arguments": call.arguments}))
        }
        Ok(Event::ToolResult(result)) => {
            ("tool_result", json!({"name": result.name, "content": result.content}))
        }
        // The client discards the text so far.
        Ok(Event::Retry(_)) => ("retry", json!(null)),
        Ok(Event::Done(run)) => ("done", json!({"output": run.output, "usage": run.usage})),
        Ok(_) => return None,
        Err(error) => {
            // The message can quote the provider or a tool, so the client gets only the kind.
            eprintln!("A run failed: {error}");
            ("error", json!({"kind": error.kind()}))
        }
    };
    Some(sse::Event::default().event(name).json_data(data))
}

fn tenants() -> Option<Vec<Arc<Tenant>>> {
    let tenant = |entry: &str| {
        let (name, key) = entry.split_once(':').filter(|(_, key)| !key.is_empty())?;
        Some(Arc::new(Tenant { name: name.into(), key: key.into(), tickets: Mutex::default() }))
    };
    std::env::var("TENANTS").ok()?.split(',').map(tenant).collect()
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let tenants = tenants().context("set TENANTS to a list such as acme:key-1,globex:key-2")?;
    let agent = HelpDesk::builder().model(typed_agent_service_examples::model()).build()?;
    let router =
        Router::new().route("/ask", post(ask)).with_state(Arc::new(App { agent, tenants }));

    let port = std::env::args().nth(1).map_or(Ok(3000), |port| port.parse())?;
    let socket = tokio::net::TcpListener::bind(("127.0.0.1", port)).await?;
    println!("http://{}/ask", socket.local_addr()?);
    Ok(axum::serve(socket, router).await?)
}
