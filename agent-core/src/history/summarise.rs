//! The hook that has a model summarise the oldest turns.

use std::borrow::Cow;
use std::fmt::{self, Write};
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::cut::{BYTES_PER_TOKEN, Cut, size};
use super::memory::Memory;
use crate::run::history::summary_message;
use crate::text::excerpt;
use crate::{Agent, AnyModel, Budget, Error, Hook, Message, RunContext, ToolError};

/// The most requests for one summary. It leaves room within a run's default limit.
const MOST_PIECES: usize = 32;
const GAP: &str = "Note: A long part of the conversation is left out here.\n";
/// Below this budget, a summary and its pieces get no smaller.
const FEWEST_TOKENS: usize = 240;

/// The history as the model is to see it.
type Window<'a> = Vec<Cow<'a, Message>>;

/// Replaces the oldest turns with a model's summary of them. Its requests count towards the run's
/// usage.
///
/// It remembers its summaries, so a later run that is given the same messages does not pay for them
/// again.
#[derive(Clone)]
pub struct Summarise {
    writer: Agent,
    tokens: usize,
    memory: Arc<Memory>,
}

impl Summarise {
    /// Summarises with `model` whenever the history passes `tokens`. No request to it is much
    /// larger than that.
    pub fn new(model: impl Into<AnyModel>, tokens: usize) -> Result<Self, Error> {
        let instructions = format!(
            "Summarise this conversation for the assistant that continues it, in at most {} words. \
             Keep names, ids, numbers, decisions and open questions.",
            tokens.max(FEWEST_TOKENS) / 8
        );
        let writer =
            Agent::builder().name("summarise").model(model).instructions(instructions).build()?;
        Ok(Self { writer, tokens, memory: Arc::default() })
    }

    fn budget_bytes(&self) -> usize {
        self.tokens.max(FEWEST_TOKENS).saturating_mul(BYTES_PER_TOKEN)
    }

    /// Makes again each cut that was made in these messages before.
    fn recall<'a>(&self, messages: &'a [Message]) -> Window<'a> {
        let (mut window, mut hasher) = (Window::new(), self.memory.hasher());
        for message in messages {
            window.push(Cow::Borrowed(message));
            transcript(message).hash(&mut hasher);
            if let Some(summary) = self.memory.get(hasher.finish()) {
                window = summarised(&window, Cut::before(window.len() - 1, &window), &summary);
                hasher = self.hash(&window);
            }
        }
        window
    }

    fn hash(&self, messages: &[Cow<'_, Message>]) -> std::hash::DefaultHasher {
        let mut hasher = self.memory.hasher();
        messages.iter().for_each(|message| transcript(message).hash(&mut hasher));
        hasher
    }

    /// Reads the text piece by piece, each with the summary of those before it.
    async fn summarise(&self, text: &str, budget: &Budget) -> Result<String, Error> {
        let mut pieces = pieces(text, self.budget_bytes() / 4 * 3);
        if pieces.len() > MOST_PIECES {
            tracing::warn!(
                "the history is too long to summarise whole, so its middle is left out of the summary"
            );
            pieces.splice(1..pieces.len() - (MOST_PIECES - 2), [GAP]);
        }
        let mut summary = None;
        for piece in pieces {
            let so_far = summary.as_deref().map(|summary| transcript(&summary_message(summary)));
            summary = Some(self.ask(so_far.unwrap_or_default() + piece, budget).await?);
        }
        Ok(summary.unwrap_or_default())
    }

    /// Each answer is remembered, so that work which an error cut short goes on from there.
    async fn ask(&self, prompt: String, budget: &Budget) -> Result<String, Error> {
        let mut hasher = self.memory.hasher();
        ("prompt", &prompt).hash(&mut hasher);
        if let Some(summary) = self.memory.get(hasher.finish()) {
            return Ok(summary);
        }
        let written = self.writer.run(prompt).budget(budget).await?.output;
        // A model that ignores the length would make each request larger than the last.
        let summary = excerpt(&written, self.budget_bytes() / 2).into_owned();
        self.memory.insert(hasher.finish(), &summary);
        Ok(summary)
    }
}

impl<D: Send + Sync + 'static> Hook<D> for Summarise {
    async fn rewrite_history(
        &self,
        ctx: &RunContext<D>,
        messages: &[Message],
    ) -> Result<Option<Vec<Message>>, ToolError> {
        if size(messages) <= self.tokens {
            return Ok(None);
        }
        let mut window = self.recall(messages);
        if size(&window) > self.tokens
            && let Some(cut) = Cut::down_to(self.tokens / 2, &window)
        {
            let text: String = cut.dropped(&window).map(|message| transcript(message)).collect();
            let summary = self.summarise(&text, &ctx.budget()).await?;
            // The message after the cut is part of the key, since it decides what else is kept.
            self.memory.insert(self.hash(&window[..=cut.at]).finish(), &summary);
            window = summarised(&window, cut, &summary);
        }
        let has_new_summary = matches!(window.first(), Some(Cow::Owned(_)));
        Ok(has_new_summary.then(|| window.into_iter().map(Cow::into_owned).collect()))
    }
}

// The summaries are the users' own words.
impl fmt::Debug for Summarise {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Summarise")
            .field("writer", &self.writer)
            .field("tokens", &self.tokens)
            .finish_non_exhaustive()
    }
}

fn summarised<'a>(window: &Window<'a>, cut: Cut, summary: &str) -> Window<'a> {
    std::iter::once(Cow::Owned(summary_message(summary))).chain(cut.kept(window).cloned()).collect()
}

/// Splits text into pieces of at most `bytes`, at the end of a line where one is near.
fn pieces(mut text: &str, bytes: usize) -> Vec<&str> {
    let mut pieces = Vec::new();
    while text.len() > bytes {
        let longest = text.floor_char_boundary(bytes);
        let line_end = text[..longest].rfind('\n').filter(|end| *end > bytes / 2);
        let (piece, rest) = text.split_at(line_end.map_or(longest, |end| end + 1));
        pieces.push(piece);
        text = rest;
    }
    pieces.push(text);
    pieces
}

/// What the summarising model reads of a message.
fn transcript(message: &Message) -> String {
    let speaker = match message {
        Message::User { .. } => "User",
        Message::Assistant { .. } => "Assistant",
        Message::Tool { .. } => "Tool",
        Message::Correction { .. } => "Note",
    };
    let mut lines = format!("{speaker}: {}\n", message.as_text());
    for call in message.calls() {
        let _ = writeln!(lines, "Assistant called {} with {}", call.name, call.arguments);
    }
    lines
}
