//! What a workflow reports while it runs, and at its end.

use serde::{Deserialize, Serialize};

use super::Change;
use crate::{InnerEvent, NoOutput, Usage};

/// One item of [`WorkflowRun::stream`](super::WorkflowRun::stream). It serialises as an agent's
/// [`Event`](crate::Event) does.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", content = "data", rename_all = "snake_case")]
#[non_exhaustive]
pub enum WorkflowEvent<S> {
    /// An agent or a code step began.
    #[non_exhaustive]
    StepStarted {
        /// The name of the agent or function.
        author: String,
        /// See [`StepReport::path`].
        path: String,
    },
    /// Something happened inside an agent's step.
    #[non_exhaustive]
    Agent {
        /// The agent's name.
        author: String,
        /// See [`StepReport::path`].
        path: String,
        /// What it would have reported to a stream of its own.
        event: InnerEvent,
    },
    /// A step ended, a `branch` chose, a `map` collected its results, or an `on` wrote its field.
    StepFinished(StepReport),
    /// A `repeat` ended.
    LoopEnded(LoopReport),
    /// The workflow ended. This is the last event.
    Done(WorkflowResult<S>),
}

impl WorkflowEvent<NoOutput> {
    /// An event before the end fits a workflow of any state.
    pub(super) fn retype<S>(self) -> WorkflowEvent<S> {
        match self {
            Self::StepStarted { author, path } => WorkflowEvent::StepStarted { author, path },
            Self::Agent { author, path, event } => WorkflowEvent::Agent { author, path, event },
            Self::StepFinished(report) => WorkflowEvent::StepFinished(report),
            Self::LoopEnded(report) => WorkflowEvent::LoopEnded(report),
            Self::Done(result) => match result.state {},
        }
    }
}

/// What a step did.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StepReport {
    /// The name of the agent, the function or the rule, or else `map` or `on`.
    pub author: String,
    /// The step's position, which is unique in the run: `1#2/0` is the first step of the second
    /// pass of the loop that comes second.
    pub path: String,
    /// An agent's output, or a code step's message.
    pub content: Option<String>,
    /// What it changed in the workflow's state. Empty inside a `map` or an `on`, which have their own.
    pub change: Change,
    /// The step had finished before the run was resumed, and did not run again.
    pub replayed: bool,
}

/// How a `repeat` went.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LoopReport {
    /// Its `name`, or `repeat`.
    pub name: String,
    /// See [`StepReport::path`].
    pub path: String,
    /// The passes that began.
    pub passes: u32,
    /// Why it ended.
    pub end: LoopEnd,
}

/// Why a `repeat` ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum LoopEnd {
    /// A step left it.
    Exited,
    /// It ran `max` passes, and no step left it.
    Exhausted,
}

/// A workflow that ran to its end.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct WorkflowResult<S> {
    /// The final state.
    pub state: S,
    /// What all its agents spent, also before a resumption.
    pub usage: Usage,
    /// Every loop that ran, inner ones first, and otherwise in declared order.
    pub loops: Vec<LoopReport>,
}
