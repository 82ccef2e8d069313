//! Ready [`Hook`]s that keep a long conversation within a model's context.
//!
//! Both act only once the history passes their budget, and then cut well below it, so that the
//! provider's prompt cache stays useful for many turns. Neither parts a call from its result.
//! Tokens are estimated at four bytes each, and 1,500 for an attachment.

use std::fmt::Write;

use crate::{Agent, AnyModel, Content, Error, Hook, Message, Part, RunContext, ToolError};

/// Leaves out the oldest turns. The latest user message and the latest turn always stay.
#[derive(Clone, Copy, Debug)]
pub struct KeepTokens(pub usize);

impl<D: Send + Sync + 'static> Hook<D> for KeepTokens {
    async fn rewrite_history(
        &self,
        _: &RunContext<D>,
        messages: &[Message],
    ) -> Result<Option<Vec<Message>>, ToolError> {
        Ok(split(messages, self.0, self.0 / 4 * 3).map(|(_, kept)| kept))
    }
}

/// Replaces the oldest turns with a model's summary of them. Its requests count towards the run's usage.
#[derive(Clone, Debug)]
pub struct Summarise {
    writer: Agent,
    tokens: usize,
}

impl Summarise {
    /// Summarises with `model` whenever the history passes `tokens`.
    pub fn new(model: impl Into<AnyModel>, tokens: usize) -> Result<Self, Error> {
        let instructions = format!(
            "Summarise this conversation for the assistant that continues it, in at most {} words. \
             Keep names, ids, numbers, decisions and open questions.",
            (tokens / 8).max(30)
        );
        Ok(Self { writer: Agent::builder().name("summarise").model(model).instructions(instructions).build()?, tokens })
    }
}

impl<D: Send + Sync + 'static> Hook<D> for Summarise {
    async fn rewrite_history(
        &self,
        ctx: &RunContext<D>,
        messages: &[Message],
    ) -> Result<Option<Vec<Message>>, ToolError> {
        let Some((old, mut kept)) = split(messages, self.tokens, self.tokens / 2) else { return Ok(None) };
        let summary = self.writer.run(transcript(&old)).budget(&ctx.budget()).await?.output;
        kept.insert(0, Message::Correction { text: format!("Summary of the earlier conversation:\n{summary}") });
        Ok(Some(kept))
    }
}

/// What to drop and what to keep, if the history is over `budget` and anything can go.
fn split(messages: &[Message], budget: usize, target: usize) -> Option<(Vec<&Message>, Vec<Message>)> {
    let mut size: usize = messages.iter().map(tokens).sum();
    if size <= budget {
        return None;
    }
    let is_user = |message: &Message| matches!(message, Message::User { .. });
    let task = messages.iter().rposition(is_user).unwrap_or(0);
    let mut cut = 0;
    for (index, message) in messages.iter().enumerate() {
        // What is kept starts with a user message: an earlier one, or the task before a later turn.
        if is_user(message) || (index > task && matches!(message, Message::Assistant { .. })) {
            cut = index;
            if size <= target {
                break;
            }
        }
        size -= if index == task { 0 } else { tokens(message) };
    }
    let (old, kept): (Vec<_>, Vec<_>) =
        messages.iter().enumerate().partition(|(index, _)| *index < cut && *index != task);
    let is_worth_it = old.iter().any(|(_, message)| !matches!(message, Message::Correction { .. }));
    is_worth_it.then(|| {
        (old.into_iter().map(|(_, old)| old).collect(), kept.into_iter().map(|(_, kept)| kept.clone()).collect())
    })
}

fn tokens(message: &Message) -> usize {
    let bytes: usize = match message {
        Message::User { content } => content.iter().map(|piece| Content::as_text(piece).map_or(6000, str::len)).sum(),
        Message::Assistant { parts, .. } => parts
            .iter()
            .map(|part| match part {
                Part::Text { text, .. } | Part::Thinking { text, .. } => text.len(),
                Part::Call(call) => call.name.len() + call.arguments.len(),
            })
            .sum(),
        Message::Tool { results } => results.iter().map(|result| result.content.len()).sum(),
        Message::Correction { text } => text.len(),
    };
    4 + bytes / 4
}

fn transcript(messages: &[&Message]) -> String {
    let mut transcript = String::new();
    for message in messages {
        let speaker = match message {
            Message::User { .. } => "User",
            Message::Assistant { .. } => "Assistant",
            Message::Tool { .. } => "Tool",
            Message::Correction { .. } => "Note",
        };
        let _ = writeln!(transcript, "{speaker}: {}", message.text());
        for call in message.calls() {
            let _ = writeln!(transcript, "Assistant called {} with {}", call.name, call.arguments);
        }
    }
    transcript
}
