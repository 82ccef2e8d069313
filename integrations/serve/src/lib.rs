//! Puts an agent in front of people.
//!
//! A [`Server`] is an axum router that speaks Vercel's UI message stream, AG-UI and OpenAI's Chat
//! Completions. A [`Console`] is a page on which its developer tries an agent or a workflow.
//!
//! ```no_run
//! use typed_agent::Agent;
//! use typed_agent_serve::Server;
//!
//! # async fn serve(agent: Agent) -> anyhow::Result<()> {
//! let server = Server::with_token(agent, std::env::var("AGENT_TOKEN")?).build().await?;
//! let app = axum::Router::new().nest("/agent", server.router());
//! axum::serve(tokio::net::TcpListener::bind("127.0.0.1:3000").await?, app).await?;
//! # Ok(())
//! # }
//! ```

#![forbid(unsafe_code)]

mod adapter;
mod ag_ui;
mod attachment;
mod body;
mod caller;
mod chats;
mod console;
mod failure;
mod feed;
mod gate;
mod openai;
mod question;
mod refusal;
mod reply;
mod server;
mod sse;
mod thread;
mod transcript;
mod update;
mod vercel;

pub use caller::Caller;
pub use console::Console;
pub use feed::Output;
pub use server::{Server, ServerBuilder};

/// An id that nobody can guess.
fn new_id() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

fn milliseconds(time: std::time::SystemTime) -> u64 {
    time.duration_since(std::time::UNIX_EPOCH).unwrap_or_default().as_millis() as u64
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/serving.md")]
struct ServingManual;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/console.md")]
struct ConsoleManual;
