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

pub(super) type Setter<S> = fn(&mut S, &Value) -> serde_json::Result<()>;

/// How to set each field that some step writes.
pub(super) struct Setters<S>(pub HashMap<&'static str, Setter<S>>);

impl<S> Setters<S> {
    pub fn apply(&self, change: &Change, state: &mut S) -> Result<(), Error> {
        change.iter().try_for_each(|(key, value)| {
            let misfit = |reason: &dyn std::fmt::Display| {
                Error::new(ErrorKind::Storage, format!("the change of `{key}` does not fit the state: {reason}"))
            };
            let set = self.0.get(key).ok_or_else(|| misfit(&"no step writes that key"))?;
            set(state, value).map_err(|error| misfit(&error))
        })
    }
}
