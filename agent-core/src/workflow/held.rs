//! A value of the state, both as it is and as the JSON that records store.
//!
//! A run uses the value itself. The JSON is read back at once and compared with it, so that one
//! which would resume as something else is refused before it is stored.

#![allow(missing_docs, reason = "only generated code names these")]

use std::any::Any;
use std::sync::Arc;

use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

use super::State;
use super::tally::tally;

pub type Typed = Arc<dyn Any + Send + Sync>;

/// Whether two values are the same, as far as their type can tell.
pub type Comparison<T> = fn(&T, &T) -> bool;

#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Value")]
pub(super) struct Held {
    json: Value,
    /// `None` once only the JSON is kept.
    typed: Option<Typed>,
    /// Why the JSON does not give the value back.
    loss: Option<String>,
}

impl Held {
    pub fn new<T: State>(value: Arc<T>, is_same: Comparison<T>) -> Self {
        let (json, loss) = match serde_json::to_value(&*value) {
            Ok(json) => {
                let loss = loss_in(&json, &*value, is_same);
                (json, loss)
            }
            Err(error) => (Value::Null, Some(format!("it does not serialise as JSON: {error}"))),
        };
        Self { json, typed: Some(value), loss }
    }

    /// A value that no record or event shows.
    pub fn unrecorded(value: Typed) -> Self {
        Self { json: Value::Null, typed: Some(value), loss: None }
    }

    /// Keeps the value itself only if the JSON cannot stand for it.
    pub fn for_record(self) -> Self {
        if self.loss.is_some() { self } else { self.json.into() }
    }

    pub fn value<T: State>(&self) -> serde_json::Result<T> {
        match self.typed.as_deref().and_then(|typed| typed.downcast_ref::<T>()) {
            Some(value) => Ok(value.clone()),
            None => T::deserialize(&self.json),
        }
    }

    pub fn json(&self) -> &Value {
        &self.json
    }

    pub fn loss(&self) -> Option<&str> {
        self.loss.as_deref()
    }
}

fn loss_in<T: State>(json: &Value, value: &T, is_same: Comparison<T>) -> Option<String> {
    const CHANGED: &str = "it would come back from JSON as another value; \
        JSON has no NaN, infinity or `Some(None)`, and leaves out a `#[serde(skip)]` field";
    match T::deserialize(json) {
        Ok(copy) if tally(value) == tally(&copy) && is_same(value, &copy) => None,
        Ok(_) => Some(CHANGED.to_owned()),
        Err(error) => Some(format!("its JSON cannot be read back: {error}")),
    }
}

impl From<Value> for Held {
    fn from(json: Value) -> Self {
        Self { json, typed: None, loss: None }
    }
}

impl Serialize for Held {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.json.serialize(serializer)
    }
}
