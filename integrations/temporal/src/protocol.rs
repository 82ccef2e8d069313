//! What passes through Temporal. All that its history keeps has a format version.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use typed_agent::run::{Action, Decision, FormatVersion, Record};
use typed_agent::{Error, ErrorKind, Message, Prompt, Usage};

/// Temporal refuses a payload above 2 MiB. The rest is room for a codec.
const LARGEST_PAYLOAD: usize = 3 << 19;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Versioned<T> {
    version: FormatVersion,
    pub body: T,
}

impl<T> Versioned<T> {
    pub fn new(body: T) -> Self {
        Self { version: FormatVersion, body }
    }
}

impl<T: Serialize> Versioned<T> {
    /// Like `new`, for a body that may be too large. The error calls it `what`.
    pub fn checked(body: T, what: &str) -> Result<Self, Error> {
        match size(&body) {
            ..=LARGEST_PAYLOAD => Ok(Self::new(body)),
            size => Err(Error::new(
                ErrorKind::TooLarge,
                format!(
                    "{what} takes {size} bytes, and the limit on Temporal is {LARGEST_PAYLOAD}; pass a reference"
                ),
            )),
        }
    }
}

pub(crate) fn to_json(value: impl Serialize, what: &str) -> Result<Value, Error> {
    serde_json::to_value(value).map_err(|error| {
        Error::new(ErrorKind::Config, format!("{what} does not serialise: {error}"))
    })
}

pub(crate) fn size(value: &impl Serialize) -> usize {
    serde_json::to_vec(value).map_or(0, |json| json.len())
}

/// The workflow's input.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Start {
    pub opening: Opening,
    pub patience: Patience,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Opening {
    pub subject: Subject,
    pub prompt: Prompt,
    pub history: Vec<Message>,
    /// A workflow's first state.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub state: Value,
}

/// What a worker needs to find the agent and make its deps.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Subject {
    pub agent: String,
    pub context: Value,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Patience {
    pub step_timeout: Duration,
    pub heartbeat_timeout: Duration,
    pub attempts: u32,
}

/// An action on the state that the run's first `position` records give.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Step {
    pub position: usize,
    pub action: Action,
}

/// Some of a run's records, in answer to a query.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Page {
    /// On the first page.
    pub subject: Option<Subject>,
    pub records: Vec<Record>,
    /// How many records the run has.
    pub total: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Ruling {
    pub call_id: String,
    pub decision: Decision,
    /// Whether the caller means a call that was interrupted.
    pub is_recovery: bool,
}

/// What a successful run gives.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TemporalResult<O> {
    /// The value, which on the worker passed its type, its constraints and its validators. For a
    /// workflow it is the last state.
    pub output: O,
    /// What the run spent, without the attempts that Temporal did not record.
    pub usage: Usage,
}
