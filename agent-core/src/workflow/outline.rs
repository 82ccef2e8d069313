//! A workflow's wiring as data, for a program that draws it.

use serde::Serialize;

use super::shape::Shape;

/// A workflow's steps and their nesting. It serialises as `{"type": "step", "name": …}`.
///
/// An event's [`path`](super::StepReport::path) holds the positions in each `steps` on the way to
/// its step, with `#pass` for a loop and `[item]` for a map.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outline {
    /// An agent or a function.
    #[non_exhaustive]
    Step {
        /// The author of its events.
        name: &'static str,
        /// The keys that it reads.
        reads: Vec<&'static str>,
        /// The keys that it writes.
        writes: Vec<&'static str>,
    },
    /// One after the other.
    #[non_exhaustive]
    Sequence {
        /// In order.
        steps: Vec<Self>,
    },
    /// All at once.
    #[non_exhaustive]
    Parallel {
        /// The branches.
        steps: Vec<Self>,
    },
    /// One of two.
    #[non_exhaustive]
    Branch {
        /// The rule's name.
        name: &'static str,
        /// `then` and `otherwise`.
        steps: Vec<Self>,
    },
    /// A loop.
    #[non_exhaustive]
    Repeat {
        /// Its `name`, or `repeat`.
        name: &'static str,
        /// The most passes, unless that depends on a generic parameter.
        max: Option<u32>,
        /// One pass.
        body: Box<Self>,
    },
    /// Once for each item of a list.
    #[non_exhaustive]
    Map {
        /// The key of the list.
        over: &'static str,
        /// The key of the results.
        into: &'static str,
        /// What is done for one item.
        body: Box<Self>,
    },
}

impl Outline {
    pub(super) fn of(shape: &Shape) -> Self {
        let each = |parts: &[Shape]| parts.iter().map(Self::of).collect();
        match shape {
            Shape::Step(step) => Self::Step {
                name: step.name,
                reads: step.reads.iter().map(|read| read.key).collect(),
                writes: step.writes.iter().map(|write| write.key).collect(),
            },
            Shape::Sequence(parts) => Self::Sequence { steps: each(parts) },
            Shape::Parallel(branches) => Self::Parallel { steps: each(branches) },
            Shape::Branch { name, then, otherwise } => {
                Self::Branch { name, steps: vec![Self::of(then), Self::of(otherwise)] }
            }
            Shape::Repeat { name, max, body } => {
                Self::Repeat { name, max: *max, body: Box::new(Self::of(body)) }
            }
            Shape::Map(map) => {
                Self::Map { over: map.over.key, into: map.into, body: Box::new(Self::of(map.body)) }
            }
            Shape::Part { body, .. } => Self::Sequence { steps: vec![Self::of(body)] },
            Shape::Workflow { body, .. } | Shape::At(_, body) => Self::of(body),
            Shape::Invalid => Self::Sequence { steps: Vec::new() },
        }
    }
}
