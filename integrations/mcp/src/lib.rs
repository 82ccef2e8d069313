//! The Model Context Protocol in both directions: [`McpClient`] gives an agent the tools of a
//! server, and [`McpServer`] gives your tools and agents to other clients.
//!
//! ```no_run
//! use typed_agent::Agent;
//! use typed_agent_mcp::McpClient;
//!
//! # async fn ask() -> Result<(), typed_agent::Error> {
//! let server = McpClient::stdio("npx", ["-y", "@modelcontextprotocol/server-everything"]).connect().await?;
//! let agent: Agent = Agent::builder().model("ollama:qwen2.5").tool(server.toolset()).build()?;
//! println!("{}", agent.run("What is 19 plus 23?").await?.output);
//! # Ok(())
//! # }
//! ```

mod client;
mod extension;
mod id;
mod numbers;
mod server;

pub use client::{
    HttpConnector, McpClient, McpPrompt, McpResource, OAuth, PromptArgument, StdioConnector,
};
pub use server::{HttpOptions, McpListener, McpServer};

/// How long a call stays open for a person's answer, in the protocol's versions before 2026-07-28.
const ANSWER_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(3600);

#[cfg(doctest)]
#[doc = include_str!("../../../docs/mcp.md")]
struct Manual;
