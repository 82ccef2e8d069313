//! What a code step returns.

/// The values that a [`#[step]`](macro@crate::step) writes, with a message or the end of a loop.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[must_use]
pub struct Outcome<T = ()> {
    /// One value for each key under `writes`; a tuple if there are several.
    pub value: T,
    /// The content of the step's event.
    pub message: Option<String>,
    /// Whether to leave the nearest loop.
    pub exits_loop: bool,
}

impl<T> Outcome<T> {
    /// Writes `value`, and carries on.
    pub fn new(value: T) -> Self {
        Self { value, message: None, exits_loop: false }
    }

    /// Adds a message for those who follow the workflow's events.
    pub fn message(self, message: impl Into<String>) -> Self {
        Self { message: Some(message.into()), ..self }
    }

    /// Leaves the nearest `repeat` once the value is written. Outside one, or in a `map` inside
    /// one, this has no effect.
    pub fn exit_loop(self) -> Self {
        Self { exits_loop: true, ..self }
    }
}
