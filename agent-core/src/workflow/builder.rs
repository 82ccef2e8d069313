//! Sets up the agents of a declared workflow.

use std::any::{Any, TypeId, type_name};
use std::cell::Cell;
use std::collections::HashMap;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use super::held::Comparison;
use super::key::Setters;
use super::node::Node;
use super::shape::Shape;
use super::{Plan, State, Workflow};
use crate::__private::Shareable;
use crate::{Agent, AgentBuilder, AnyModel, Error};

/// The struct of an `#[agent]` with a `state`, deps `D` and output `O`.
#[doc(hidden)]
#[diagnostic::on_unimplemented(message = "`{Self}` is not an `#[agent]` that has `state = ...`")]
pub trait DeclaredAgent<D, O>: 'static {
    fn id() -> TypeId {
        TypeId::of::<Self>()
    }
}

#[diagnostic::do_not_recommend]
impl<A: DeclaredAgent<D, O>, D, O> DeclaredAgent<D, O> for PhantomData<A> {
    fn id() -> TypeId {
        A::id()
    }
}

type Configure<D, O> = Box<dyn Fn(AgentBuilder<D, O>) -> AgentBuilder<D, O> + Send>;

struct Adjustment {
    agent: TypeId,
    name: &'static str,
    configure: Box<dyn Any + Send>,
    is_used: Cell<bool>,
}

/// What the builder changes in the declared agents.
#[doc(hidden)]
#[derive(Default)]
pub struct Parts {
    model: Option<AnyModel>,
    adjustments: Vec<Adjustment>,
}

impl Parts {
    pub fn agent<A: 'static, D: 'static, O: Send + 'static>(
        &self,
        mut builder: AgentBuilder<D, O>,
    ) -> Result<Agent<D, O>, Error> {
        if let Some(model) = &self.model {
            builder = builder.model(model.clone());
        }
        for adjustment in
            self.adjustments.iter().filter(|adjustment| adjustment.agent == TypeId::of::<A>())
        {
            if let Some(configure) = adjustment.configure.downcast_ref::<Configure<D, O>>() {
                adjustment.is_used.set(true);
                builder = configure(builder);
            }
        }
        builder.build().map_err(|error| {
            Error::new(error.kind(), format!("agent `{}`: {error}", type_name::<A>()))
        })
    }
}

/// A [`Workflow`] as `#[workflow]` declared it, whose agents can still be changed.
#[must_use]
pub struct WorkflowBuilder<S, D = ()> {
    shape: &'static Shape,
    make: fn(&Parts) -> Result<Node<S, D>, Error>,
    is_same_state: Comparison<S>,
    parts: Parts,
}

#[doc(hidden)]
pub fn workflow_builder<S: State, D: Shareable>(
    shape: &'static Shape,
    make: fn(&Parts) -> Result<Node<S, D>, Error>,
    is_same_state: Comparison<S>,
) -> WorkflowBuilder<S, D> {
    WorkflowBuilder { shape, make, is_same_state, parts: Parts::default() }
}

impl<S: 'static, D: 'static> WorkflowBuilder<S, D> {
    /// The model of every agent, in place of those that they declare.
    pub fn model(mut self, model: impl Into<AnyModel>) -> Self {
        self.parts.model = Some(model.into());
        self
    }

    /// Changes one agent, as in `.agent(Writer, |writer| writer.temperature(0.9))`. A model that is
    /// set here wins over [`model`](Self::model). Name a generic agent as
    /// `PhantomData::<Writer<T>>`.
    pub fn agent<A: DeclaredAgent<Deps, O>, Deps: 'static, O: 'static>(
        mut self,
        _agent: A,
        configure: impl Fn(AgentBuilder<Deps, O>) -> AgentBuilder<Deps, O> + Send + 'static,
    ) -> Self {
        let configure = Box::new(Box::new(configure) as Configure<Deps, O>);
        let (agent, name) = (A::id(), type_name::<A>());
        self.parts.adjustments.push(Adjustment {
            agent,
            name,
            configure,
            is_used: Cell::new(false),
        });
        self
    }

    /// Builds every agent. Nothing is sent.
    ///
    /// # Errors
    ///
    /// Fails if an agent cannot be built, or [`agent`](Self::agent) named one that is no step here.
    pub fn build(self) -> Result<Workflow<S, D>, Error> {
        let Self { shape, make, is_same_state, parts } = self;
        let root = make(&parts)?;
        if let Some(unused) = parts.adjustments.iter().find(|adjustment| !adjustment.is_used.get())
        {
            return Err(Error::config(format!(
                "`{}` is not a step of the workflow `{}`",
                unused.name,
                shape.name()
            )));
        }
        let mut setters = Setters(HashMap::new());
        root.prepare(&mut setters)?;
        Ok(Workflow(Arc::new(Plan { shape, root, setters, is_same_state })))
    }
}

impl<S, D> fmt::Debug for WorkflowBuilder<S, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("WorkflowBuilder").field(&self.shape.name()).finish()
    }
}
