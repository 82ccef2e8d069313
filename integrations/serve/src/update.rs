//! What a reply consists of, in the terms that every wire format is written from.
//!
//! Transcripts store these, so add to them and change nothing.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use typed_agent::run::{PendingCall, Question, Waiting};
use typed_agent::{Citation, Content, HostedStep, Usage};

use crate::failure::Failure;

/// An update, and where it happened.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Scoped {
    /// The sub-agents that it is inside, outermost first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub agents: Vec<Delegate>,
    /// Milliseconds since 1970. The transcript sets it.
    pub at: u64,
    pub update: Update,
}

/// An agent that runs as a tool, or as a workflow's step.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Delegate {
    pub id: String,
    /// The id of the call that it runs in, or the path of the step that it is.
    pub call: String,
    pub name: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", content = "data", rename_all = "snake_case")]
pub(crate) enum Update {
    /// A message of the client's that the reply follows.
    Message {
        id: String,
        is_user: bool,
        content: Vec<Content>,
    },
    RequestStarted {
        model: String,
    },
    Request(Value),
    RequestBody(String),
    Text(String),
    Thinking(String),
    Source(Citation),
    Hosted(HostedStep),
    /// The typed output so far. `null` withdraws it.
    Draft(Value),
    /// Why the model is asked again.
    Correction(String),
    /// All that the current request has shown is withdrawn.
    Voided,
    RequestEnded {
        model: String,
        usage: Usage,
    },
    CallStarted {
        id: String,
        name: String,
    },
    CallArguments {
        id: String,
        json: String,
    },
    /// The whole arguments. It comes again if they are repaired or edited.
    CallReady(Call),
    CallRunning {
        id: String,
    },
    Progress {
        id: String,
        message: String,
    },
    CallEnded {
        id: String,
        outcome: Outcome,
    },
    HandedOff(String),
    /// A workflow's state, at its start and after each step.
    State(Value),
    StepStarted {
        path: String,
        name: String,
    },
    StepEnded {
        path: String,
        name: String,
        content: Option<String>,
        change: Value,
    },
    Finished {
        output: Option<Value>,
        usage: Usage,
    },
    Paused {
        calls: Vec<OpenCall>,
        usage: Usage,
    },
    Failed(Failure),
    /// The client went away.
    Stopped,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Call {
    /// Unlike the model's own id, it is known from the first delta, and no other reply has it.
    pub id: String,
    pub name: String,
    pub arguments: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum Outcome {
    Returned { text: String, attachments: Vec<Content> },
    Failed { text: String },
    Denied { text: String },
}

/// A call of a paused run that has no result.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct OpenCall {
    /// What an answer names. See [`wait_id`].
    pub id: String,
    pub agents: Vec<Delegate>,
    pub call: Call,
    /// `None` if it only waits for other calls.
    pub waiting: Option<Waiting>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub question: Option<Question>,
    /// What the run calls it.
    #[serde(skip)]
    pub run_id: String,
}

impl Update {
    pub fn inside(self, agents: &[Delegate]) -> Scoped {
        Scoped { agents: agents.to_vec(), at: 0, update: self }
    }

    pub fn is_end(&self) -> bool {
        matches!(
            self,
            Self::Finished { .. } | Self::Paused { .. } | Self::Failed(_) | Self::Stopped
        )
    }
}

impl From<Update> for Scoped {
    fn from(update: Update) -> Self {
        update.inside(&[])
    }
}

impl OpenCall {
    pub fn asks_user(&self) -> bool {
        self.waiting.is_some_and(is_for_user)
    }
}

/// A call may wait several times, and an answer that comes again must not count for the next. So its
/// id is followed by a `?` and what it waits for, unless that is approval.
pub(crate) fn wait_id(call: &str, pending: Option<&PendingCall>) -> String {
    let Some(pending) = pending.filter(|pending| pending.waiting != Waiting::Approval) else {
        return call.to_owned();
    };
    let digest = Sha256::digest(json!([pending.waiting, pending.question]).to_string());
    format!("{call}?{}", hex::encode(&digest[..8]))
}

/// The call's id in a [`wait_id`].
pub(crate) fn call_id(wait_id: &str) -> &str {
    wait_id.split('?').next().unwrap_or_default()
}

/// A user approves calls and answers questions, but gives no call its result.
pub(crate) fn is_for_user(waiting: Waiting) -> bool {
    matches!(waiting, Waiting::Approval | Waiting::Input)
}

impl Outcome {
    pub fn returned(text: &str) -> Self {
        Self::Returned { text: text.to_owned(), attachments: Vec::new() }
    }
}
