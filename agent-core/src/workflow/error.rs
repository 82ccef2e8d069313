//! A workflow that stopped before its end.

use std::fmt;

use super::Checkpoint;
use crate::{Error, ErrorKind, Usage};

/// Why a workflow failed or paused, with the work that had finished.
pub struct WorkflowError<S>(Box<Inner<S>>);

struct Inner<S> {
    stop: Stop,
    state: S,
    checkpoint: Checkpoint,
}

/// An error, with the name of the step that met it.
pub(super) struct Stop {
    pub step: Option<String>,
    pub error: Error,
}

impl Stop {
    pub fn at(step: &str, error: Error) -> Self {
        Self { step: Some(step.to_owned()), error }
    }

    pub fn is_pause(&self) -> bool {
        self.error.kind() == ErrorKind::Paused
    }

    /// Keeps the first stop, except that a failure outranks a pause, which it would otherwise hide
    /// behind.
    pub fn note(self, first: &mut Option<Self>) {
        if first.as_ref().is_none_or(|first| first.is_pause() && !self.is_pause()) {
            *first = Some(self);
        }
    }
}

impl<S> WorkflowError<S> {
    pub(super) fn new(stop: Stop, state: S, checkpoint: Checkpoint) -> Self {
        Self(Box::new(Inner { stop, state, checkpoint }))
    }

    pub(super) fn into_parts(self) -> (Stop, Checkpoint) {
        (self.0.stop, self.0.checkpoint)
    }

    /// What went wrong. [`ErrorKind::Paused`] means that [`Checkpoint::paused`] waits for
    /// decisions.
    pub fn kind(&self) -> ErrorKind {
        self.error().kind()
    }

    /// The name of the step that stopped, unless the workflow could not start.
    pub fn step(&self) -> Option<&str> {
        self.0.stop.step.as_deref()
    }

    /// The step's own error. That of an agent has its messages.
    pub fn error(&self) -> &Error {
        &self.0.stop.error
    }

    /// The state with the changes of every finished step, parallel siblings included.
    pub fn state(&self) -> &S {
        &self.0.state
    }

    /// What the whole workflow had spent.
    pub fn usage(&self) -> Usage {
        self.0.checkpoint.usage()
    }

    /// The run where it stopped, to store or to [`resume`](super::Workflow::resume).
    pub fn into_checkpoint(self) -> Checkpoint {
        self.0.checkpoint
    }
}

impl<S> fmt::Display for WorkflowError<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.step() {
            Some(step) => write!(f, "step `{step}`: {}", self.error()),
            None => self.error().fmt(f),
        }
    }
}

// `main` prints this form, so it leaves the state out.
impl<S> fmt::Debug for WorkflowError<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())
    }
}

impl<S> std::error::Error for WorkflowError<S> {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.error().source()
    }
}
