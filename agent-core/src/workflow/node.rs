//! The tree that a workflow runs.

#![allow(missing_docs, reason = "only generated code names these")]

use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::Outcome;
use super::held::Typed;
use super::key::{Key, Setters};
use super::part::Part;
use super::recorder::StepJournal;
use crate::agent::nested::Reporter;
use crate::agent::nesting::Pace;
use crate::{Budget, Error, Message, RunContext, RunState, ToolError};

pub enum Node<S, D: ?Sized> {
    Step(Step<S, D>),
    Sequence(Vec<Self>),
    Parallel(Vec<Self>),
    Repeat {
        name: &'static str,
        max: u32,
        body: Box<Self>,
    },
    Branch {
        name: &'static str,
        rule: fn(&S) -> bool,
        arms: Box<[Self; 2]>,
    },
    Map(Mapping<S>, Box<Self>),
    Part(Part<S, D>),
    /// Fails if a key under a workflow's `given` is unset.
    Given(fn(&S) -> Result<(), ToolError>, Box<Self>),
}

pub struct Step<S, D: ?Sized> {
    pub(super) name: String,
    pub(super) writes: Vec<Key<S>>,
    /// It is an agent with a tool that has an approval rule.
    pub(super) needs_approval: bool,
    pub(super) action: Action<S, D>,
}

/// What a step that has ended leaves.
pub(super) struct Done {
    /// It has one value for each key that the step writes.
    pub outcome: Outcome<Vec<Typed>>,
    /// What an agent that keeps its history adds to it.
    pub messages: Vec<Message>,
}

/// `None` if the step has gone as far as an engine asked for, and has not ended.
pub(super) type StepFuture = BoxFuture<'static, Result<Option<Done>, Error>>;
pub(super) type Action<S, D> = Box<dyn Fn(RunContext<D>, Input<S>) -> StepFuture + Send + Sync>;

pub(super) struct Input<S> {
    pub state: Arc<S>,
    pub prompt: Arc<str>,
    pub budget: Budget,
    /// The messages of its earlier passes, for an agent that keeps them.
    pub history: Vec<Message>,
    pub suspended: Option<Box<RunState>>,
    pub journal: Option<StepJournal>,
    pub pace: Pace,
    /// `None` if nobody streams the workflow.
    pub report: Option<Reporter>,
}

pub struct Mapping<S> {
    pub items: fn(&S) -> Result<Vec<Typed>, ToolError>,
    pub item: Key<S>,
    pub result: fn(&S) -> Result<Typed, ToolError>,
    /// Makes the value of `into` from the results.
    pub collect: fn(&S, Vec<Typed>) -> Typed,
    pub into: Key<S>,
    pub limit: usize,
}

impl<S: 'static, D: ?Sized + 'static> Node<S, D> {
    /// The same tree, for deps that provide `D`.
    pub fn within<Outer: 'static>(self, part: fn(&Outer) -> &D) -> Node<S, Outer> {
        let each = |nodes: Vec<Self>| nodes.into_iter().map(|node| node.within(part)).collect();
        match self {
            Self::Step(Step { name, writes, needs_approval, action }) => Node::Step(Step {
                name,
                writes,
                needs_approval,
                action: Box::new(move |context, input| action(context.project(part), input)),
            }),
            Self::Sequence(parts) => Node::Sequence(each(parts)),
            Self::Parallel(branches) => Node::Parallel(each(branches)),
            Self::Repeat { name, max, body } => {
                Node::Repeat { name, max, body: Box::new(body.within(part)) }
            }
            Self::Branch { name, rule, arms } => {
                Node::Branch { name, rule, arms: Box::new(arms.map(|arm| arm.within(part))) }
            }
            Self::Map(mapping, body) => Node::Map(mapping, Box::new(body.within(part))),
            Self::Part(inner) => Node::Part(inner.within(part)),
            Self::Given(check, body) => Node::Given(check, Box::new(body.within(part))),
        }
    }

    fn children(&self) -> &[Self] {
        match self {
            Self::Step(_) | Self::Part(_) => &[],
            Self::Sequence(nodes) | Self::Parallel(nodes) => nodes,
            Self::Repeat { body, .. } | Self::Given(_, body) | Self::Map(_, body) => {
                std::slice::from_ref(body)
            }
            Self::Branch { arms, .. } => &**arms,
        }
    }

    pub(super) fn needs_approval(&self) -> bool {
        match self {
            Self::Step(step) => step.needs_approval,
            Self::Part(part) => part.needs_approval,
            _ => self.children().iter().any(Self::needs_approval),
        }
    }

    /// Gathers the setters, and checks the counts that the macro could not see.
    pub(super) fn prepare(&self, setters: &mut Setters<S>) -> Result<(), Error> {
        let mut add = |key: &Key<S>| setters.0.extend([(key.name, key.clone())]);
        match self {
            Self::Repeat { max: 0, .. } | Self::Map(Mapping { limit: 0, .. }, _) => {
                return Err(Error::config(
                    "the `max` of a `repeat` and the `limit` of a `map` must be at least 1",
                ));
            }
            Self::Step(step) => step.writes.iter().for_each(add),
            Self::Part(part) => add(&part.key),
            Self::Map(mapping, _) => [&mapping.item, &mapping.into].into_iter().for_each(add),
            _ => {}
        }
        self.children().iter().try_for_each(|child| child.prepare(setters))
    }
}
