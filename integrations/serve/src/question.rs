//! What a client asks for. Nothing else in its request is believed.

use typed_agent::run::Decision;
use typed_agent::{Content, Message, Prompt};

use crate::refusal::Refusal;

const LONGEST_ID: usize = 256;
/// What the model reads if the user gives no reason.
const NO_REASON: &str = "The user declined.";

pub(crate) enum Question {
    /// A new, edited or repeated message, after those that the client shows before it.
    Say { id: Option<String>, content: Vec<Content>, earlier: Vec<Said> },
    /// The last run is to go on, with these decisions.
    Resume(Vec<Answer>),
}

/// The words of an earlier message of the user or the assistant.
pub(crate) struct Said {
    pub id: Option<String>,
    pub is_user: bool,
    pub text: String,
}

#[derive(serde::Deserialize)]
pub(crate) struct Answer {
    /// The id of the [open call](crate::update::OpenCall).
    pub id: String,
    /// What it says, if the call waits for approval.
    pub decision: Option<Decision>,
    /// What it says, if the call has asked a question.
    pub input: Option<String>,
}

impl Answer {
    pub fn into_decision(self, is_question: bool) -> Result<Decision, Refusal> {
        let supplied = self.input.filter(|_| is_question).map(Decision::Supply);
        supplied.or(self.decision).ok_or_else(|| {
            Refusal::invalid("An approval's `payload` must have `approved`, as true or false.")
        })
    }
}

impl Said {
    /// `None` for any other role, such as `system` or `tool`.
    pub fn new(id: Option<String>, role: &str, text: String) -> Option<Self> {
        matches!(role, "user" | "assistant").then(|| Self { id, is_user: role == "user", text })
    }

    pub fn to_message(&self) -> Option<Message> {
        match self.is_user {
            _ if self.text.trim().is_empty() => None,
            true => Some(Message::user(&self.text)),
            false => Some(Message::assistant(&self.text)),
        }
    }
}

pub(crate) fn denial(reason: Option<String>) -> Decision {
    let reason = reason.filter(|reason| !reason.trim().is_empty());
    Decision::Deny(reason.unwrap_or_else(|| NO_REASON.into()))
}

/// Providers refuse blank text, which clients send beside a file.
pub(crate) fn without_blanks(mut content: Vec<Content>) -> Vec<Content> {
    content.retain(|piece| !matches!(piece, Content::Text(text) if text.trim().is_empty()));
    content
}

pub(crate) fn prompt(content: Vec<Content>) -> Result<Prompt, Refusal> {
    match without_blanks(content) {
        content if content.is_empty() => Err(Refusal::invalid("The user's message is empty.")),
        content => Ok(content.into_iter().collect()),
    }
}

pub(crate) fn check_id(id: &str) -> Result<(), Refusal> {
    if !(1..=LONGEST_ID).contains(&id.len()) || id.contains('\0') {
        return Err(Refusal::invalid(format!("An id has 1 to {LONGEST_ID} bytes, and no NUL.")));
    }
    Ok(())
}
