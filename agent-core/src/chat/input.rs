//! What the user types.

use std::io::{self, IsTerminal};
use std::sync::{Arc, Mutex};

use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;

use crate::lock;

pub(super) enum Line {
    /// Without the space around it.
    Text(String),
    /// Ctrl-C.
    Interrupted,
    /// Ctrl-D, or the end of piped input.
    Ended,
}

pub(super) struct Input(Arc<Mutex<DefaultEditor>>);

impl Input {
    pub fn new() -> io::Result<Self> {
        Ok(Self(Arc::new(Mutex::new(DefaultEditor::new().map_err(io::Error::other)?))))
    }

    /// Reads on a blocking thread, so that the program's other tasks go on.
    pub async fn read(&self, prompt: &'static str) -> io::Result<Line> {
        let editor = self.0.clone();
        match tokio::task::spawn_blocking(move || lock(&editor).readline(prompt)).await? {
            Ok(text) => Ok(Line::Text(text.trim().to_owned())),
            Err(ReadlineError::Interrupted) => Ok(Line::Interrupted),
            Err(ReadlineError::Eof) => Ok(Line::Ended),
            Err(error) => Err(io::Error::other(error)),
        }
    }

    /// Lets the arrow keys recall `text`.
    pub fn remember(&self, text: &str) -> io::Result<()> {
        lock(&self.0).add_history_entry(text).map(drop).map_err(io::Error::other)
    }
}

/// Completes on Ctrl-C. With piped input, that is left to end the program.
pub(super) async fn interruption() {
    if !io::stdin().is_terminal() || tokio::signal::ctrl_c().await.is_err() {
        std::future::pending().await
    }
}
