//! Changes of a workflow's state.

use std::fmt;

use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Map, Value};

use super::held::Held;

/// The new values of the fields that a step wrote, by the fields' Rust names.
///
/// It shows and serialises them as JSON. [`Workflow::apply`](super::Workflow::apply) uses the
/// values themselves, unless the change was deserialised.
#[derive(Clone, Default, Deserialize)]
#[serde(from = "Map<String, Value>")]
pub struct Change(Vec<(String, Held)>);

impl Change {
    pub(super) fn of<'a>(values: impl IntoIterator<Item = (&'a str, Held)>) -> Self {
        Self(values.into_iter().map(|(key, value)| (key.to_owned(), value)).collect())
    }

    pub(super) fn values(&self) -> impl Iterator<Item = (&str, &Held)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value))
    }

    /// The new value of a key, if it was written. An `Option` that was cleared is `null`.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.iter().find(|(written, _)| *written == key).map(|(_, value)| value)
    }

    /// The keys and their new values.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.values().map(|(key, value)| (key, value.json()))
    }

    /// Whether nothing was written.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl From<Map<String, Value>> for Change {
    fn from(values: Map<String, Value>) -> Self {
        Self(values.into_iter().map(|(key, json)| (key, json.into())).collect())
    }
}

impl Serialize for Change {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl PartialEq for Change {
    fn eq(&self, other: &Self) -> bool {
        self.0.len() == other.0.len()
            && self.iter().all(|(key, value)| other.get(key) == Some(value))
    }
}

impl Eq for Change {}

impl fmt::Debug for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}
