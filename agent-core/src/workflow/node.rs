//! The tree that a workflow runs.

#![allow(missing_docs, reason = "only generated code names these")]

use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::Outcome;
use super::held::Typed;
use super::key::{Key, Setters};
use super::recorder::AgentJournal;
use crate::{Budget, Error, InnerEvent, RunContext, RunState, ToolError};

pub enum Node<S, D: ?Sized> {
    Step(Step<S, D>),
    Sequence(Vec<Self>),
    Parallel(Vec<Self>),
    Repeat { name: &'static str, max: u32, body: Box<Self> },
    Branch { name: &'static str, rule: fn(&S) -> bool, arms: Box<[Self; 2]> },
    Map(Mapping<S>, Box<Self>),
}

pub struct Step<S, D: ?Sized> {
    pub(super) name: String,
    pub(super) writes: Vec<Key<S>>,
    pub(super) action: Action<S, D>,
}

/// The outcome has one value for each key that the step writes.
pub(super) type StepFuture = BoxFuture<'static, Result<Outcome<Vec<Typed>>, Error>>;
pub(super) type Action<S, D> = Box<dyn Fn(RunContext<D>, Input<S>) -> StepFuture + Send + Sync>;

pub(super) type Reporter = Box<dyn Fn(InnerEvent) -> BoxFuture<'static, ()> + Send + Sync>;

pub(super) struct Input<S> {
    pub state: Arc<S>,
    pub prompt: Arc<str>,
    pub budget: Budget,
    pub suspended: Option<Box<RunState>>,
    pub journal: Option<AgentJournal>,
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
            Self::Step(Step { name, writes, action }) => Node::Step(Step {
                name,
                writes,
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
        }
    }

    /// Gathers the setters, and checks the counts that the macro could not see.
    pub(super) fn prepare(&self, setters: &mut Setters<S>) -> Result<(), Error> {
        let mut add = |key: &Key<S>| setters.0.extend([(key.name, key.clone())]);
        let children = match self {
            Self::Repeat { max: 0, .. } | Self::Map(Mapping { limit: 0, .. }, _) => {
                return Err(Error::config(
                    "the `max` of a `repeat` and the `limit` of a `map` must be at least 1",
                ));
            }
            Self::Step(step) => {
                step.writes.iter().for_each(add);
                &[]
            }
            Self::Sequence(nodes) | Self::Parallel(nodes) => nodes.as_slice(),
            Self::Repeat { body, .. } => std::slice::from_ref(&**body),
            Self::Branch { arms, .. } => arms.as_slice(),
            Self::Map(mapping, body) => {
                add(&mapping.item);
                add(&mapping.into);
                std::slice::from_ref(&**body)
            }
        };
        children.iter().try_for_each(|child| child.prepare(setters))
    }
}
