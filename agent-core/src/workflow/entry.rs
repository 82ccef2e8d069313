//! Fits the entries of `steps = [...]` to the state and the deps of their workflow.

#![allow(missing_docs, reason = "only generated code names these")]

use std::marker::PhantomData;

use super::builder::Parts;
use super::node::Node;
use super::shape::Shape;
use crate::__private::Supplies;
use crate::Error;

/// A step, an agent or a workflow whose wiring a constant can read.
pub trait Shaped {
    const SHAPE: &'static Shape;
}

/// Stands in for an entry that already has a compile error.
pub enum Invalid {}

impl Shaped for Invalid {
    const SHAPE: &'static Shape = &Shape::Invalid;
}

/// The tree of the entry `E`, which needs the deps `D`.
pub struct Entry<S, D: ?Sized, E>(pub Node<S, D>, pub PhantomData<E>);

pub type Built<S, D, E> = Result<Entry<S, D, E>, Error>;

pub const fn shape_of<S, D, E: Shaped>(
    _entry: Option<&impl Fn(&Parts) -> Built<S, D, E>>,
) -> &'static Shape {
    E::SHAPE
}

#[diagnostic::on_unimplemented(
    message = "this step works on the state `{T}`, but the workflow's state is `{Self}`",
    label = "declared with `state = {T}`"
)]
pub trait SameState<T>: Sized {
    fn same<D: ?Sized>(node: Node<T, D>) -> Node<Self, D>;
}

#[diagnostic::do_not_recommend]
impl<T> SameState<T> for T {
    fn same<D: ?Sized>(node: Node<T, D>) -> Node<T, D> {
        node
    }
}

impl<Own, Needs: ?Sized, E> Entry<Own, Needs, E> {
    pub fn in_workflow<S: SameState<Own>, D>(self) -> Placed<S, D, Needs, E> {
        Placed(S::same(self.0), PhantomData)
    }
}

/// An entry in a workflow whose deps are `D`.
pub struct Placed<S, D, Needs: ?Sized, E>(Node<S, Needs>, PhantomData<(D, E)>);

// Tried first, which also gives a step that is generic over its deps those of the workflow.
impl<S, D, E> Placed<S, D, D, E> {
    pub fn with_deps(self) -> Entry<S, D, E> {
        Entry(self.0, PhantomData)
    }
}

pub trait StepOnPart<S, D, Needs: ?Sized, E> {
    fn with_deps<Way>(self) -> Entry<S, D, E>
    where
        D: Supplies<Needs, Way>;
}

impl<S: 'static, D, Needs: ?Sized + 'static, E> StepOnPart<S, D, Needs, E>
    for Placed<S, D, Needs, E>
{
    fn with_deps<Way>(self) -> Entry<S, D, E>
    where
        D: Supplies<Needs, Way>,
    {
        Entry(self.0.within(D::supply), PhantomData)
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a step of a workflow",
    label = "expected an `#[agent]` that has `state = ...`, a `#[step]` function or a `#[workflow]`"
)]
pub trait IsStep {}

/// Serves the entries that lack the macros' inherent function of the same name, with a clear error.
pub trait AnyStep {
    fn __step<S, D>(_: &Parts) -> Built<S, D, Invalid>
    where
        Self: IsStep,
    {
        unreachable!("no type is `IsStep`")
    }
}

impl<T> AnyStep for T {}

/// The default of a generic step's type parameters, so that a `where` clause can name the step
/// without them.
pub enum Unnamed {}

/// A step's own bounds as one bound, which a workflow with an unbounded parameter takes over.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a step for the state `{S}` and the deps `{D}`",
    note = "if the deps only provide what a generic step needs, write that step's bounds on the workflow's parameters"
)]
pub trait StepOn<S, D: ?Sized> {
    fn node(parts: &Parts) -> Result<Node<S, D>, Error>;
}

/// A step's wiring, known from the state alone. A constant cannot read it through the bound
/// `StepOn`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a step for the state `{S}`",
    label = "expected an `#[agent]`, a `#[step]` function or a `#[workflow]` that has this `state`",
    note = "if it is generic, write its bounds on the workflow's parameters"
)]
pub trait ShapeOn<S> {
    const SHAPE: &'static Shape;
}

pub struct Inherited<E, S>(PhantomData<(E, S)>);

impl<E: ShapeOn<S>, S> Shaped for Inherited<E, S> {
    const SHAPE: &'static Shape = E::SHAPE;
}

pub fn inherited<E: StepOn<S, D>, S, D>(parts: &Parts) -> Built<S, D, Inherited<E, S>> {
    Ok(Entry(E::node(parts)?, PhantomData))
}
