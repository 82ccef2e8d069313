//! Requests that take two calls, where the first finds the id that the second needs.
//!
//! Left alone, a small model skips the first call, and stops after any result:
//!
//! | It has | So it is shown | And may only |
//! |---|---|---|
//! | Called `get_fines` with a name for a card | The prompt, and "First find the card." | Look the card up, or call `get_fines` |
//! | Been given a card | The prompt once more | Call a look-up that takes a card |
//!
//! It may always answer instead. Neither text names a tool.

use super::{Turn, grounding, note_in, transcript};
use crate::model::{Finish, Response};
use crate::{Message, ToolCall};

const FIND_FIRST: &str = "First find the ";
const THEN_CALL: &str = ". Then call ";
const NO_NEXT_STEP: &str = "Not run, since it is not the next step.";
/// In bytes. A longer prompt or result is a document, whose words say little about the next step.
const LONGEST_TEXT: usize = 2000;

pub(super) enum Step<'a> {
    /// The user has just spoken.
    First,
    /// The model has called a tool without having the value of this parameter.
    Finding {
        parameter: &'a str,
        tool: &'a str,
    },
    /// A result has a value for one of these look-ups.
    Following(Vec<&'a str>),
    Other,
}

pub(super) fn is_own_note(note: &str) -> bool {
    note == NO_NEXT_STEP || note.starts_with(FIND_FIRST)
}

impl<'a> Step<'a> {
    pub fn of(turn: &'a Turn<'_>) -> Self {
        let wanted =
            turn.note().and_then(|note| note.strip_prefix(FIND_FIRST)?.split_once(THEN_CALL));
        if let Some((parameter, tool)) = wanted {
            return Self::Finding { parameter, tool };
        }
        let since = turn.since_prompt();
        // A model that polls would otherwise lose every second request.
        let has_misled = |message: &Message| note_in(message) == Some(NO_NEXT_STEP);
        if turn.prompt().len() > LONGEST_TEXT || since.iter().any(has_misled) {
            return Self::Other;
        }
        let look_ups = match since.last().map(Message::results) {
            None => return Self::First,
            Some([latest]) if !latest.is_error && latest.content.len() <= LONGEST_TEXT => {
                grounding::next_look_ups(latest, turn)
            }
            Some(_) => Vec::new(),
        };
        if look_ups.is_empty() { Self::Other } else { Self::Following(look_ups) }
    }

    /// Puts the conversation as the model is to see it.
    pub fn show(&self, turn: &Turn<'_>, messages: &mut Vec<Message>) {
        // After a refusal the model only apologises, so these notes go, with their empty replies.
        let is_own = |message: &Message| note_in(message).is_some_and(is_own_note);
        let is_empty =
            |reply: &Message| matches!(reply, Message::Assistant { parts, .. } if parts.is_empty());
        while let Some(place) = messages.iter().rposition(is_own) {
            let has_reply = messages[..place].last().is_some_and(is_empty);
            messages.drain(place - usize::from(has_reply)..=place);
        }
        match self {
            Self::Finding { parameter, .. } => {
                transcript::add_text(messages, format!("{FIND_FIRST}{parameter}."))
            }
            Self::Following(_) => messages.push(Message::user(turn.prompt().into_owned())),
            Self::First | Self::Other => {}
        }
    }

    /// Sends back a call that skips a step, or that only the added text has led to.
    pub fn check(&self, response: &mut Response, turn: &Turn<'_>) {
        let calls: Vec<_> = response.calls().filter(|_| response.finish == Finish::Stop).collect();
        let note = match (self, &calls[..]) {
            (Self::First, [only]) => grounding::to_be_found(only, turn)
                .map(|parameter| format!("{FIND_FIRST}{parameter}{THEN_CALL}{}", only.name)),
            (Self::Following(look_ups), _) => {
                let strays = calls.iter().any(|call| !look_ups.contains(&&*call.name));
                strays.then(|| NO_NEXT_STEP.into())
            }
            (Self::Finding { parameter, tool }, _) => {
                // The doubt may have been wrong, so the model can stand by its first call.
                let fits =
                    |call: &ToolCall| call.name == *tool || grounding::finds(call, parameter, turn);
                (!calls.into_iter().all(fits)).then(|| NO_NEXT_STEP.into())
            }
            _ => None,
        };
        if let Some(note) = note {
            response.parts.clear();
            response.finish = Finish::SentBack(note);
        }
    }
}
