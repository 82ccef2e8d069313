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
mod numbers;
mod server;

pub use client::{HttpConnector, McpClient, StdioConnector};
pub use server::{HttpOptions, McpListener, McpServer};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/mcp.md")]
struct Manual;
