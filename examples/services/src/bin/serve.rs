//! A help desk for chat front ends and OpenAI clients, with its console at `/`.
//!
//! ```text
//! AGENT_TOKEN=sesame cargo run -p typed-agent-service-examples --bin serve -- 3000
//! curl http://127.0.0.1:3000/v1/chat/completions -H 'Authorization: Bearer sesame' \
//!     --json '{"messages": [{"role": "user", "content": "Open a ticket: no wifi"}]}'
//! ```
//!
//! Conversations are kept in `typed-agent.db`, in the working directory.

use std::sync::Mutex;

use anyhow::Context;
use axum::serve::ListenerExt;
use typed_agent::{agent, toolset};
use typed_agent_serve::{Console, Server};

#[derive(Default)]
struct Tickets(Mutex<Vec<String>>);

#[toolset]
impl Tickets {
    /// Opens a ticket, and returns all the open ones.
    #[tool]
    fn open_ticket(&self, title: String) -> Vec<String> {
        let mut tickets = self.0.lock().unwrap();
        tickets.push(title);
        tickets.clone()
    }

    /// Closes every open ticket.
    #[tool(approval)]
    fn close_tickets(&self) -> String {
        format!("Tickets closed: {}", self.0.lock().unwrap().drain(..).count())
    }
}

#[agent(tools = [Tickets::default()], instructions = "You are a help desk. Be brief.")]
struct HelpDesk;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    // A client gets only a reference to an error, and this prints the rest.
    tracing_subscriber::fmt()
        .with_max_level(tracing::Level::WARN)
        .with_writer(std::io::stderr)
        .init();
    let token =
        std::env::var("AGENT_TOKEN").context("set AGENT_TOKEN to a secret of your choice")?;
    let port = std::env::args().nth(1).map_or(Ok(3000), |port| port.parse()).context("the port")?;

    let agent = HelpDesk::builder().model(typed_agent_service_examples::model()).build()?;
    let server = Server::with_token(agent.clone(), &token).build().await?;
    let console = Console::agent(agent, ()).token(token).router().await?;

    let listener = tokio::net::TcpListener::bind(("127.0.0.1", port)).await?;
    println!("http://{}", listener.local_addr()?);
    let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
    Ok(axum::serve(listener, server.router().merge(console)).await?)
}
