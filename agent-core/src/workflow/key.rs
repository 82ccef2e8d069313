//! The fields of the state that steps write.

#![allow(missing_docs, reason = "only generated code names these")]

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;

use super::held::{Comparison, Held, Typed};
use super::{Change, State};
use crate::{Error, ErrorKind};

/// Puts a field's earlier value back.
type Restore<S> = Box<dyn FnOnce(&mut S) + Send + Sync>;

/// A field of `S`, with its type erased.
pub struct Key<S> {
    pub(super) name: &'static str,
    field: Arc<dyn AnyField<S>>,
}

#[diagnostic::on_unimplemented(
    message = "a step cannot write `{Self}` to the state",
    label = "checkpoints store this field, so it needs `Clone`, `Serialize` and `Deserialize`"
)]
pub trait Writable: State {}

#[diagnostic::do_not_recommend]
impl<T: State> Writable for T {}

pub fn key<S: 'static, T: Writable>(
    name: &'static str,
    place: fn(&mut S) -> &mut T,
    is_same: Comparison<T>,
) -> Key<S> {
    Key { name, field: Arc::new(Field { place, is_same }) }
}

impl<S> Key<S> {
    pub(super) fn hold(&self, value: Typed) -> Held {
        self.field.hold(value)
    }

    pub(super) fn json(&self, value: &Typed) -> Option<Value> {
        self.field.json(value)
    }
}

impl<S> Clone for Key<S> {
    fn clone(&self) -> Self {
        Self { name: self.name, field: Arc::clone(&self.field) }
    }
}

trait AnyField<S>: Send + Sync {
    fn hold(&self, value: Typed) -> Held;
    fn json(&self, value: &Typed) -> Option<Value>;
    fn set(&self, state: &mut S, value: &Held) -> serde_json::Result<Restore<S>>;
}

struct Field<S, T> {
    place: fn(&mut S) -> &mut T,
    is_same: Comparison<T>,
}

impl<S: 'static, T: State> AnyField<S> for Field<S, T> {
    fn hold(&self, value: Typed) -> Held {
        Held::new(
            value.downcast().expect("the compiler checked the value against its field"),
            self.is_same,
        )
    }

    fn json(&self, value: &Typed) -> Option<Value> {
        serde_json::to_value(value.downcast_ref::<T>()?).ok()
    }

    fn set(&self, state: &mut S, value: &Held) -> serde_json::Result<Restore<S>> {
        let place = self.place;
        let earlier = std::mem::replace(place(state), value.value()?);
        Ok(Box::new(move |state| *place(state) = earlier))
    }
}

/// What takes changes back. With it a step changes the state in place, and costs no copy of the
/// rest.
pub(super) struct Undo<S>(pub Vec<Restore<S>>);

impl<S> Undo<S> {
    pub fn apply(self, state: &mut S) {
        self.0.into_iter().rev().for_each(|restore| restore(state));
    }
}

/// Each field that some step writes, by name.
pub(super) struct Setters<S>(pub HashMap<&'static str, Key<S>>);

impl<S> Setters<S> {
    /// Sets every key of the change, or none.
    pub fn apply(&self, change: &Change, state: &mut S) -> Result<Undo<S>, Error> {
        let mut undo = Undo(Vec::new());
        for (name, value) in change.values() {
            let key =
                self.0.get(name).ok_or_else(|| serde::de::Error::custom("no step writes that key"));
            match key.and_then(|key| key.field.set(state, value)) {
                Ok(restore) => undo.0.push(restore),
                Err(reason) => {
                    undo.apply(state);
                    let message =
                        format!("the change of `{name}` does not fit the state: {reason}");
                    return Err(Error::new(ErrorKind::Storage, message));
                }
            }
        }
        Ok(undo)
    }
}
