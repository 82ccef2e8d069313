//! Requests that take two calls, where the first finds the id that the second needs.
//!
//! Left alone, a small model skips the first call, and stops after any result:
//!
//! | It has | So it is shown | And may only |
//! |---|---|---|
//! | Called `get_fines` with a name for a card | The prompt, and "First find the card." | Look the card up |
//! | Been given a card | The prompt once more | Use that card |
//!
//! It may always answer instead. Neither text names a tool.

use super::{Turn, grounding, transcript};
use crate::model::{Finish, Response};
use crate::{Message, ToolCall};

const FIND_FIRST: &str = "First find the ";
const NO_NEXT_STEP: &str = "Not run, since it does not follow from the result.";
/// In bytes. A longer prompt is a document, whose words say little about what is left to do.
const LONGEST_REPEATED: usize = 1000;

pub(super) enum Step<'a> {
    /// The user has just spoken.
    First,
    /// The model has been told to find this parameter's value.
    Finding(&'a str),
    /// A result has a value for one of these tools.
    Following(Vec<&'a str>),
    Other,
}

pub(super) fn is_own_note(note: &str) -> bool {
    note == NO_NEXT_STEP || note.starts_with(FIND_FIRST)
}

impl<'a> Step<'a> {
    pub fn of(turn: &'a Turn<'_>) -> Self {
        let wanted = turn.note().and_then(|note| note.strip_prefix(FIND_FIRST)?.strip_suffix('.'));
        match wanted {
            Some(parameter) => Self::Finding(parameter),
            None if turn.since_prompt().is_empty() => Self::First,
            None if turn.prompt().len() > LONGEST_REPEATED => Self::Other,
            None => match grounding::next_tools(turn) {
                tools if tools.is_empty() => Self::Other,
                tools => Self::Following(tools),
            },
        }
    }

    /// Puts the conversation as the model is to see it.
    pub fn show(&self, turn: &Turn<'_>, messages: &mut Vec<Message>) {
        // After a refusal the model only apologises, so these notes go, with their empty replies.
        let is_own = |message: &Message| matches!(message, Message::Correction { text } if is_own_note(text));
        while let Some(note) = messages.iter().rposition(is_own) {
            messages.remove(note);
            if note > 0
                && matches!(&messages[note - 1], Message::Assistant { parts, .. } if parts.is_empty())
            {
                messages.remove(note - 1);
            }
        }
        match self {
            Self::Finding(name) => transcript::add_text(messages, format!("{FIND_FIRST}{name}.")),
            Self::Following(_) => messages.push(Message::user(turn.prompt().into_owned())),
            Self::First | Self::Other => {}
        }
    }

    /// Sends back a call that skips a step, or that only the added text has led to.
    pub fn check(&self, response: &mut Response, turn: &Turn<'_>) {
        if response.finish != Finish::Stop {
            return;
        }
        let note = match self {
            Self::First => grounding::to_be_found(response, turn)
                .map(|parameter| format!("{FIND_FIRST}{parameter}.")),
            Self::Following(tools) => {
                let follows = |call: &ToolCall| {
                    tools.contains(&&*call.name) && grounding::uses_result(call, turn)
                };
                (!response.calls().all(follows)).then(|| NO_NEXT_STEP.into())
            }
            Self::Finding(parameter) => {
                if !response.calls().all(|call| grounding::finds(call, parameter, turn)) {
                    response.finish = grounding::not_given(parameter, true);
                }
                None
            }
            Self::Other => None,
        };
        if let Some(note) = note {
            response.parts.clear();
            response.finish = Finish::SentBack(note);
        }
    }
}
