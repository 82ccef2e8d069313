//! `on(field = …, step = …)`: a step or a workflow whose whole state is one field of another's.

#![allow(missing_docs, reason = "only generated code names these")]

use std::collections::HashMap;
use std::marker::PhantomData;
use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::entry::Entry;
use super::error::Stop;
use super::held::Typed;
use super::key::{Key, Setters};
use super::node::Node;
use super::scope::Scope;
use super::steps::step_failure;
use super::walker::{Walk, Walker};
use super::{LoopReport, State};
use crate::__private::Content;
use crate::{Dep, Error, ToolError};

/// The field's new value, and the loops that ran inside.
type Ended<'a> = BoxFuture<'a, Result<(Typed, Vec<LoopReport>), Stop>>;
type Run<S, D> = dyn for<'a> Fn(&'a Walk, Dep<D>, &S, String) -> Ended<'a> + Send + Sync;

pub struct Part<S, D: ?Sized> {
    pub(super) key: Key<S>,
    pub(super) needs_approval: bool,
    pub(super) run: Box<Run<S, D>>,
}

impl<S: 'static, D: ?Sized + 'static> Part<S, D> {
    pub(super) fn within<Outer: 'static>(self, part: fn(&Outer) -> &D) -> Part<S, Outer> {
        let Self { key, needs_approval, run } = self;
        let run: Box<Run<S, Outer>> = Box::new(move |walk, deps, state, path| {
            run(walk, Dep::project(&deps, part), state, path)
        });
        Part { key, needs_approval, run }
    }
}

#[diagnostic::on_unimplemented(
    message = "this step works on the state `{Own}`, but the field holds `{Self}`",
    label = "declared with `state = {Own}`"
)]
pub trait FieldIs<Own>: Sized {
    fn same<D: ?Sized>(node: Node<Own, D>) -> Node<Self, D>;
}

#[diagnostic::do_not_recommend]
impl<T> FieldIs<T> for T {
    fn same<D: ?Sized>(node: Node<T, D>) -> Node<T, D> {
        node
    }
}

/// A copy of a field's content, and the way back into the field.
type Read<S, T> = fn(&S) -> Result<(T, Content<T>), ToolError>;

impl<Own, D: ?Sized + 'static, E> Entry<Own, D, E> {
    pub fn on_field<S: 'static, T: State + FieldIs<Own>>(
        self,
        key: Key<S>,
        read: Read<S, T>,
    ) -> Result<Entry<S, D, E>, Error> {
        let (root, mut setters) = (T::same(self.0), Setters(HashMap::new()));
        root.prepare(&mut setters)?;
        let needs_approval = root.needs_approval();
        let (plan, name) = (Arc::new((root, setters)), key.name);
        let run: Box<Run<S, D>> = Box::new(move |walk, deps, state, path| {
            let (plan, read) = (Arc::clone(&plan), read(state).map_err(step_failure));
            Box::pin(async move {
                let (value, content) = read.map_err(|error| Stop::at(name, error))?;
                let mut scope = Scope::apart(Arc::new(value));
                Walker { walk, deps, setters: &plan.1 }.walk(&plan.0, path, &mut scope).await?;
                Ok((content.0(Arc::unwrap_or_clone(scope.state)), scope.loops))
            })
        });
        Ok(Entry(Node::Part(Part { key, needs_approval, run }), PhantomData))
    }
}
