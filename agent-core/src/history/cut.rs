//! How large a history is, and where it can be cut.

use std::borrow::Borrow;

use crate::{Content, Message, Part};

pub(super) const BYTES_PER_TOKEN: usize = 4;
const BYTES_PER_ATTACHMENT: usize = 1500 * BYTES_PER_TOKEN;

/// Parts a history in two. What is kept starts with a user message.
#[derive(Clone, Copy)]
pub(super) struct Cut {
    /// This message and all later ones are kept.
    pub at: usize,
    /// If the cut falls among the answers to a user message, that message is kept too.
    task: Option<usize>,
}

impl Cut {
    pub fn before(at: usize, messages: &[impl Borrow<Message>]) -> Self {
        let task = Some(latest_task(&messages[..=at])).filter(|task| *task < at);
        Self { at, task }
    }

    /// The first cut that leaves at most `target` tokens, or else the last. `None` if no turn can
    /// go.
    pub fn down_to(target: usize, messages: &[impl Borrow<Message>]) -> Option<Self> {
        let task = latest_task(messages);
        let (mut at, mut left) = (None, size(messages));
        for (index, message) in messages.iter().map(Borrow::borrow).enumerate() {
            let is_later_turn = index > task && matches!(message, Message::Assistant { .. });
            if is_user(message) || is_later_turn {
                at = Some(index);
                if left <= target {
                    break;
                }
            }
            left -= if index == task { 0 } else { tokens(message) };
        }
        let cut = Self::before(at?, messages);
        let drops_a_turn =
            cut.dropped(messages).any(|old| !matches!(old.borrow(), Message::Correction { .. }));
        drops_a_turn.then_some(cut)
    }

    pub fn dropped<M>(self, messages: &[M]) -> impl Iterator<Item = &M> {
        (0..self.at).filter(move |index| Some(*index) != self.task).map(|index| &messages[index])
    }

    pub fn kept<M>(self, messages: &[M]) -> impl Iterator<Item = &M> {
        self.task.map(|task| &messages[task]).into_iter().chain(&messages[self.at..])
    }
}

fn is_user(message: &Message) -> bool {
    matches!(message, Message::User { .. })
}

fn latest_task(messages: &[impl Borrow<Message>]) -> usize {
    messages.iter().rposition(|message| is_user(message.borrow())).unwrap_or(0)
}

/// In tokens.
pub(super) fn size(messages: &[impl Borrow<Message>]) -> usize {
    messages.iter().map(|message| tokens(message.borrow())).sum()
}

pub(super) fn tokens(message: &Message) -> usize {
    let bytes: usize = match message {
        Message::User { content } => content
            .iter()
            .map(|piece| Content::as_text(piece).map_or(BYTES_PER_ATTACHMENT, str::len))
            .sum(),
        Message::Assistant { parts, .. } => parts
            .iter()
            .map(|part| match part {
                Part::Text { text, .. } | Part::Thinking { text, .. } => text.len(),
                Part::Call(call) => call.name.len() + call.arguments.len(),
                Part::Opaque { json } => json.len(),
                Part::Citation(_) | Part::Hosted(_) => 0,
            })
            .sum(),
        Message::Tool { results } => results
            .iter()
            .map(|result| result.content.len() + 6000 * result.attachments.len())
            .sum(),
        Message::Correction { text } => text.len(),
    };
    4 + bytes / BYTES_PER_TOKEN
}
