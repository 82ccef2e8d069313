//! Text that is added to the prompt for one request, where a small model has misread it.
//!
//! If one call finds the id that another needs, such a model skips the first, and stops after any
//! result:
//!
//! | It has | So it is shown | And may only |
//! |---|---|---|
//! | Called `get_fines` with a name for a card | The prompt, and "First find the card." | Look the card up, or call `get_fines` |
//! | Called it with "loan L-4" | The prompt, and "First look up the loan_id L-4." | The same |
//! | Been given a card | The prompt once more | Call a look-up that takes a card |
//! | Answered a question with an action | The prompt, and "Look it up first." | Look something up |
//! | Written `hours: 2` for 2 days | The prompt, and "That is 48 hours." | Call that tool |
//!
//! It may always answer instead. No text names a tool.

use super::grounding::{self, Missing};
use super::{Turn, note_in, transcript};
use crate::model::{Finish, Response};
use crate::{Message, ToolCall};

/// A note that adds to the prompt is `NOT_YET`, a tool's name, a colon, and the text to add.
const NOT_YET: &str = "Not yet ";
const LOOK_IT_UP: &str = "Look it up first.";
const NO_NEXT_STEP: &str = "Not run, since it is not the next step.";
/// In bytes. A longer prompt or result is a document, whose words say little about the next step.
const LONGEST_TEXT: usize = 2000;

pub(super) enum Step<'a> {
    /// The user has just spoken.
    First,
    /// The model's call of `tool` has been sent back, and `text` says what it has missed.
    Again {
        tool: &'a str,
        text: &'a str,
    },
    /// A result has a value for one of these look-ups.
    Following(Vec<&'a str>),
    Other,
}

pub(super) fn is_own_note(note: &str) -> bool {
    note == NO_NEXT_STEP || note.starts_with(NOT_YET)
}

/// The tool and the text of a note that adds to the prompt.
fn added_in(message: &Message) -> Option<(&str, &str)> {
    note_in(message)?.strip_prefix(NOT_YET)?.split_once(": ")
}

impl<'a> Step<'a> {
    pub fn of(turn: &'a Turn<'_>) -> Self {
        let since = turn.since_prompt();
        if let Some((tool, text)) = since.last().and_then(added_in) {
            return Self::Again { tool, text };
        }
        // A model that polls would otherwise lose every second request.
        let has_misled = |message: &Message| note_in(message) == Some(NO_NEXT_STEP);
        if turn.prompt().len() > LONGEST_TEXT || since.iter().any(has_misled) {
            return Self::Other;
        }
        let look_ups = match since.last().map(Message::results) {
            None => return Self::First,
            Some([latest]) if !latest.is_error && latest.content.len() <= LONGEST_TEXT => {
                let wanted = since.iter().find_map(added_in).map(|(tool, _)| tool);
                grounding::next_look_ups(latest, wanted, turn)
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
            Self::Again { text, .. } => transcript::add_text(messages, (*text).into()),
            Self::Following(_) => messages.push(Message::user(turn.prompt().into_owned())),
            Self::First | Self::Other => {}
        }
    }

    /// Sends back a call that misreads the prompt, that skips a step, or that only the added text
    /// has led to.
    pub fn check(&self, response: &mut Response, turn: &Turn<'_>) {
        let calls: Vec<_> = response.calls().filter(|_| response.finish == Finish::Stop).collect();
        let unordered = || calls.iter().find(|call| grounding::is_unordered(call, turn));
        let note = match (self, &calls[..]) {
            (Self::First, _) if let Some(call) = unordered() => Some(not_yet(call, LOOK_IT_UP)),
            (Self::First, [only]) => missed_by(only, turn).map(|text| not_yet(only, &text)),
            (Self::Following(look_ups), _) => {
                let strays = calls.iter().any(|call| !look_ups.contains(&&*call.name));
                strays.then(|| NO_NEXT_STEP.into())
            }
            (Self::Again { tool, text }, _) => {
                // The doubt may have been wrong, so the model can stand by its first call.
                let fits = |call: &ToolCall| match *text {
                    _ if call.name == *tool => true,
                    LOOK_IT_UP => grounding::is_look_up(call, turn),
                    _ => grounding::finds(call, tool, turn),
                };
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

fn not_yet(call: &ToolCall, text: &str) -> String {
    format!("{NOT_YET}{}: {text}", call.name)
}

/// What the model has to be told, if its first call skips a step or has the wrong unit.
fn missed_by(call: &ToolCall, turn: &Turn<'_>) -> Option<String> {
    if let Some(duration) = grounding::converted_duration(call, turn) {
        return Some(format!("That is {duration}."));
    }
    Some(match grounding::to_be_found(call, turn)? {
        Missing::Parameter(name) => format!("First find the {name}."),
        Missing::Link { key, code } => format!("First look up the {key} {code}."),
    })
}
