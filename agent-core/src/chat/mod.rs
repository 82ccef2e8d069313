//! A terminal chat with any agent. It needs the `chat` feature.

mod input;
mod screen;
mod session;

use std::io;

use futures_util::future::BoxFuture;
use serde::Serialize;

use crate::{Agent, Dep, IntoDeps, Message, NoDeps, Usage};

/// A chat that has not started. Await it, or run it [`blocking`](Self::blocking).
///
/// It lasts until the user leaves. A failed turn is shown and the chat goes on, so its only errors
/// are the terminal's.
///
/// ```no_run
/// #[typed_agent::agent(model = "ollama:qwen2.5")]
/// struct Assistant;
///
/// Assistant::build()?.chat().blocking()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// On a terminal it takes over Ctrl-C through tokio, which cannot hand the signal back. A program
/// that goes on afterwards has to listen for `tokio::signal::ctrl_c` itself.
#[must_use = "a chat does nothing until it is awaited or run blocking"]
pub struct Chat<D = (), O = String> {
    agent: Agent<D, O>,
    deps: Dep<D>,
    history: Vec<Message>,
}

/// What a chat leaves behind.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ChatResult {
    /// The conversation, to give to [`Chat::history`] or [`Run::history`](crate::Run::history).
    pub messages: Vec<Message>,
    /// What all its turns spent.
    pub usage: Usage,
}

impl<D: Send + Sync + 'static, O: Serialize + Send + 'static> Agent<D, O> {
    /// Prepares a terminal chat with an agent without dependencies.
    pub fn chat(&self) -> Chat<D, O>
    where
        D: NoDeps,
    {
        self.chat_with(D::nothing())
    }

    /// Prepares a terminal chat whose turns share these dependencies.
    pub fn chat_with(&self, deps: impl IntoDeps<D>) -> Chat<D, O> {
        Chat { agent: self.clone(), deps: deps.into_deps(), history: Vec::new() }
    }
}

impl<D: Send + Sync + 'static, O: Serialize + Send + 'static> Chat<D, O> {
    /// The conversation to go on from.
    pub fn history(self, messages: impl Into<Vec<Message>>) -> Self {
        Self { history: messages.into(), ..self }
    }

    /// Runs it on this thread, in a program with no async runtime. Inside a runtime it is an error.
    pub fn blocking(self) -> io::Result<ChatResult> {
        crate::agent::block_on(self.into_future()).map_err(io::Error::other)?
    }
}

impl<D: Send + Sync + 'static, O: Serialize + Send + 'static> IntoFuture for Chat<D, O> {
    type Output = io::Result<ChatResult>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async { session::Session::new(self)?.run().await })
    }
}

impl<D, O> std::fmt::Debug for Chat<D, O> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Chat").field("agent", &self.agent).finish_non_exhaustive()
    }
}
