//! What tools, instructions, validators and hooks are given.

use std::any::Any;
use std::ops::Deref;
use std::sync::{Arc, Mutex};

use crate::{Budget, Limits, Message, ToolError, Usage};

/// A shared handle on a run's dependencies, or on a part of them. It dereferences to them.
pub struct Dep<D: ?Sized>(Arc<dyn Holds<D>>);

trait Holds<D: ?Sized>: Send + Sync {
    fn get(&self) -> &D;
}

impl<D: Send + Sync> Holds<D> for D {
    fn get(&self) -> &D {
        self
    }
}

struct Projection<Outer: ?Sized, Inner: ?Sized>(Dep<Outer>, fn(&Outer) -> &Inner);

impl<Outer: ?Sized, Inner: ?Sized> Holds<Inner> for Projection<Outer, Inner> {
    fn get(&self) -> &Inner {
        (self.1)(&self.0)
    }
}

impl<D: ?Sized + 'static> Dep<D> {
    /// A handle on a part of the dependencies. Nothing is cloned.
    pub fn project<Inner: ?Sized + 'static>(this: &Self, part: fn(&D) -> &Inner) -> Dep<Inner> {
        Dep(Arc::new(Projection(this.clone(), part)))
    }
}

impl<D: ?Sized> Clone for Dep<D> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<D: ?Sized> Deref for Dep<D> {
    type Target = D;

    fn deref(&self) -> &D {
        Holds::<D>::get(&*self.0)
    }
}

/// Dependencies by value, in an `Arc`, or in a [`Dep`].
#[diagnostic::on_unimplemented(
    message = "this agent's deps are `{D}`, not `{Self}`",
    label = "give a `{D}`, or an `Arc<{D}>`"
)]
pub trait IntoDeps<D> {
    /// The shared handle.
    fn into_deps(self) -> Dep<D>;
}

#[diagnostic::do_not_recommend]
impl<D: Send + Sync + 'static> IntoDeps<D> for D {
    fn into_deps(self) -> Dep<D> {
        Dep(Arc::new(self))
    }
}

#[diagnostic::do_not_recommend]
impl<D: Send + Sync + 'static> IntoDeps<D> for Arc<D> {
    fn into_deps(self) -> Dep<D> {
        Dep(self)
    }
}

#[diagnostic::do_not_recommend]
impl<D> IntoDeps<D> for Dep<D> {
    fn into_deps(self) -> Self {
        self
    }
}

/// The run's dependencies, and where the run stands.
pub struct RunContext<D: ?Sized = ()> {
    /// What the caller gave to `run_with`. The model never sees it.
    pub deps: Dep<D>,
    pub(crate) position: Arc<Position>,
}

/// A question's text, and the JSON that answers it.
pub(crate) type Answer = (String, String);

pub(crate) type SharedState = Arc<dyn Any + Send + Sync>;

#[derive(Clone, Default)]
pub(crate) struct Position {
    pub run_id: Arc<str>,
    pub messages: Arc<Vec<Message>>,
    pub usage: Usage,
    pub retry: u32,
    pub call_id: Option<String>,
    pub is_approved: bool,
    /// What a person has told this call.
    pub answers: Option<Arc<Mutex<Vec<Answer>>>>,
    pub state: Option<SharedState>,
    /// What agents that run inside this one draw on.
    pub budget: Option<Budget>,
    /// Set in a streamed run.
    pub events: Option<Arc<dyn Reporter>>,
    /// Set for a call of an agent. Only the driver knows its type.
    pub nesting: Option<Arc<dyn Any + Send + Sync>>,
}

/// Where a tool's progress goes.
pub(crate) trait Reporter: Any + Send + Sync {
    fn progress(&self, call_id: &str, message: String);
}

struct Listener<F>(F);

impl<F: Fn(String) + Send + Sync + 'static> Reporter for Listener<F> {
    fn progress(&self, _: &str, message: String) {
        self.0(message);
    }
}

/// A `Dep<D>` of the agent's `D`.
pub(crate) type Erased = Box<dyn Any + Send + Sync>;

impl<D: Send + Sync + 'static> RunContext<D> {
    /// A context outside any run, to test a tool with.
    ///
    /// ```
    /// let ctx = typed_agent::RunContext::new(42);
    /// assert_eq!(*ctx.deps, 42);
    /// ```
    pub fn new(deps: D) -> Self {
        Self::from_deps(IntoDeps::<D>::into_deps(deps))
    }
}

impl<D: ?Sized> RunContext<D> {
    /// A context outside any run, on dependencies that are already shared.
    pub fn from_deps(deps: Dep<D>) -> Self {
        Self {
            deps,
            position: Arc::new(Position { run_id: crate::id::new_id(), ..Position::default() }),
        }
    }

    /// How often in a row this tool, or the output, has been sent back to the model.
    pub fn retry(&self) -> u32 {
        self.position.retry
    }

    /// The id of the call, inside a tool.
    pub fn call_id(&self) -> Option<&str> {
        self.position.call_id.as_deref()
    }

    /// The conversation so far, also what came before a pause. Inside a tool it ends with the reply
    /// that made the call.
    pub fn messages(&self) -> &[Message] {
        &self.position.messages
    }

    /// Tells a stream's consumer how a long call is going. The model never sees it.
    pub fn progress(&self, message: impl Into<String>) {
        if let Some((events, id)) = self.position.events.as_ref().zip(self.call_id()) {
            events.progress(id, message.into());
        }
    }

    /// What the run had spent when this step began.
    pub fn usage(&self) -> Usage {
        self.position.usage
    }

    /// A key that is the same whenever this call is run again after a crash, and unique otherwise.
    pub fn idempotency_key(&self) -> String {
        // No two turns of a run have conversations of the same length.
        format!(
            "{}-{}-{}",
            self.position.run_id,
            self.position.messages.len(),
            self.call_id().unwrap_or_default()
        )
    }

    /// What [`Run::state`](crate::Run::state) gave, if it is a `T`.
    pub fn state<T: 'static>(&self) -> Option<&T> {
        self.position.state.as_deref()?.downcast_ref()
    }

    /// Pauses the run unless this call has been approved. Return the error with `?`.
    ///
    /// Once approved, the tool runs again from its start, so call this before any side effect.
    pub fn require_approval(&self) -> Result<(), ToolError> {
        if self.position.is_approved { Ok(()) } else { Err(ToolError::needs_approval()) }
    }

    /// The same context, approved: for code that [calls a tool](crate::Tool::call) itself and has
    /// its own way to ask.
    #[must_use]
    pub fn approved(mut self) -> Self {
        Arc::make_mut(&mut self.position).is_approved = true;
        self
    }

    /// The same context, for a call that is made from elsewhere, as to a server. Calls with the same
    /// `id` have the same [`idempotency_key`](Self::idempotency_key), and `on_progress` gets their
    /// [`progress`](Self::progress).
    #[must_use]
    pub fn for_call(
        mut self,
        id: impl Into<String>,
        on_progress: impl Fn(String) + Send + Sync + 'static,
    ) -> Self {
        let position = Arc::make_mut(&mut self.position);
        position.run_id = "call".into();
        position.call_id = Some(id.into());
        position.events = Some(Arc::new(Listener(on_progress)));
        self
    }

    /// The same context with a part of the dependencies.
    pub fn project<Inner: ?Sized + 'static>(&self, part: fn(&D) -> &Inner) -> RunContext<Inner>
    where
        D: 'static,
    {
        RunContext { deps: Dep::project(&self.deps, part), position: self.position.clone() }
    }

    /// The run's usage and limits. Give it to [`Run::budget`](crate::Run::budget) to run an agent
    /// within them.
    pub fn budget(&self) -> Budget {
        self.position.budget.clone().unwrap_or_else(|| Budget::new(Limits::default()))
    }
}

impl<D: ?Sized> Clone for RunContext<D> {
    fn clone(&self) -> Self {
        Self { deps: self.deps.clone(), position: self.position.clone() }
    }
}

impl<D: ?Sized> std::fmt::Debug for RunContext<D> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Position { call_id, retry, .. } = &*self.position;
        f.debug_struct("RunContext")
            .field("call_id", call_id)
            .field("retry", retry)
            .finish_non_exhaustive()
    }
}
