//! Serves a notebook over MCP: on standard input and output, or over HTTP if given a port.
//!
//! ```text
//! MCP_TOKEN=choose-one cargo run -p typed-agent-mcp --example notes_server -- 8000
//! ```

use std::sync::Mutex;

use anyhow::Context;
use typed_agent::{ModelRetry, toolset};
use typed_agent_mcp::{HttpOptions, McpServer};

#[derive(Default)]
struct Notes(Mutex<Vec<String>>);

#[toolset]
impl Notes {
    /// Saves a note, and returns its number.
    #[tool]
    fn add_note(
        &self,
        /// What to remember.
        #[schemars(length(min = 1))]
        text: String,
    ) -> usize {
        let mut notes = self.0.lock().unwrap();
        notes.push(text);
        notes.len()
    }

    /// Reads a note.
    #[tool]
    fn read_note(&self, number: usize) -> Result<String, ModelRetry> {
        let note =
            number.checked_sub(1).and_then(|index| self.0.lock().unwrap().get(index).cloned());
        note.ok_or_else(|| ModelRetry::new(format!("There is no note {number}.")))
    }

    /// Erases every note.
    // This server has no approver, so it refuses these calls.
    #[tool(approval)]
    fn erase_notes(&self) {
        self.0.lock().unwrap().clear();
    }
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let server = McpServer::new("notes", env!("CARGO_PKG_VERSION")).tool(Notes::default());
    match std::env::args().nth(1) {
        None => server.serve_stdio().await?,
        Some(port) => {
            let token = std::env::var("MCP_TOKEN")
                .context("set MCP_TOKEN to the token that clients must send")?;
            let listener =
                server.listen(HttpOptions::port(port.parse()?).bearer_token(token)).await?;
            println!("{}", listener.url());
            listener.serve().await?;
        }
    }
    Ok(())
}
