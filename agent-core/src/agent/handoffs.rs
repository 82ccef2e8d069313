//! The builder's side of hand-offs.

use std::any::TypeId;
use std::marker::PhantomData;
use std::sync::Arc;

use super::team::Handoff;
use super::{AgentBuilder, Erased};
use crate::{Dep, IntoDeps};

/// An `#[agent]` with deps `D` and output `O`.
#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an `#[agent]` with the deps `{D}` and the output `{O}`"
)]
pub trait Target<D, O>: 'static {
    const DESCRIPTION: &'static str;

    fn declared() -> AgentBuilder<D, O>;

    fn id() -> TypeId {
        TypeId::of::<Self>()
    }
}

/// A generic agent has no value to name it by.
#[diagnostic::do_not_recommend]
impl<A: Target<D, O>, D, O> Target<D, O> for PhantomData<A> {
    const DESCRIPTION: &'static str = A::DESCRIPTION;

    fn declared() -> AgentBuilder<D, O> {
        A::declared()
    }

    fn id() -> TypeId {
        A::id()
    }
}

impl<D: 'static, O: Send + 'static> AgentBuilder<D, O> {
    /// Lets the model hand the conversation to another `#[agent]`, which its doc comment describes.
    ///
    /// This agent's model serves a target that names none. In `#[agent]`, write
    /// `handoffs = [Billing]`.
    pub fn handoff<A: Target<D, O>>(self, _target: A) -> Self {
        self.handoff_on_part::<A, D, O>(|deps| deps)
    }

    pub(crate) fn handoff_on_part<A: Target<Part, Own>, Part: 'static, Own: Send + 'static>(
        self,
        part: fn(&D) -> &Part,
    ) -> Self {
        let handoff = Handoff {
            target: A::id(),
            description: A::DESCRIPTION,
            define: || A::declared().into_definition(),
            narrow: Arc::new(move |deps| {
                let whole =
                    deps.downcast_ref::<Dep<D>>().expect("a run is given the deps of its agent");
                IntoDeps::<Erased>::into_deps(Box::new(Dep::project(whole, part)) as Erased)
            }),
        };
        self.with(|agent| agent.handoffs.push(handoff))
    }

    /// Changes an agent that this one can hand off to, directly or through others.
    pub fn target<A: Target<Deps, O>, Deps: 'static>(
        self,
        _target: A,
        change: impl Fn(AgentBuilder<Deps, O>) -> AgentBuilder<Deps, O> + Send + Sync + 'static,
    ) -> Self {
        let adjust =
            move |definition| change(AgentBuilder::from_definition(definition)).into_definition();
        self.with(|agent| agent.adjustments.push((A::id(), Box::new(adjust))))
    }
}
