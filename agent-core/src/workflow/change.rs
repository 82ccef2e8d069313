//! Changes of a workflow's state.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Error, ErrorKind};

/// The new values of the fields that a step wrote, by the fields' Rust names.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Change(Map<String, Value>);

impl Change {
    pub(super) fn of<'a>(values: impl IntoIterator<Item = (&'a str, Value)>) -> Self {
        Self(values.into_iter().map(|(key, value)| (key.to_owned(), value)).collect())
    }

    /// The new value of a key, if it was written. An `Option` that was cleared is `null`.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.0.get(key)
    }

    /// The keys and their new values.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value))
    }

    /// Whether nothing was written.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// Puts a field's earlier value back.
pub(super) type Restore<S> = Box<dyn FnOnce(&mut S) + Send + Sync>;
pub(super) type Setter<S> = fn(&mut S, &Value) -> serde_json::Result<Restore<S>>;

/// What takes changes back. With it a step changes the state in place, and costs no copy of the rest.
pub(super) struct Undo<S>(pub Vec<Restore<S>>);

impl<S> Undo<S> {
    pub fn apply(self, state: &mut S) {
        self.0.into_iter().rev().for_each(|restore| restore(state));
    }
}

/// How to set each field that some step writes.
pub(super) struct Setters<S>(pub HashMap<&'static str, Setter<S>>);

impl<S> Setters<S> {
    /// Sets every key of the change, or none.
    pub fn apply(&self, change: &Change, state: &mut S) -> Result<Undo<S>, Error> {
        let mut undo = Undo(Vec::new());
        for (key, value) in change.iter() {
            let set = self.0.get(key).ok_or_else(|| serde::de::Error::custom("no step writes that key"));
            match set.and_then(|set| set(state, value)) {
                Ok(restore) => undo.0.push(restore),
                Err(reason) => {
                    undo.apply(state);
                    let message = format!("the change of `{key}` does not fit the state: {reason}");
                    return Err(Error::new(ErrorKind::Storage, message));
                }
            }
        }
        Ok(undo)
    }
}
