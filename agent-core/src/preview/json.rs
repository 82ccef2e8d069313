//! The preview of an output of any type, as JSON.

use serde_json::Value;

use super::{Grow, Step};

impl Grow for Value {
    fn child(&mut self, step: Step<'_>) -> Option<&mut dyn Grow> {
        match step {
            Step::Key(key) => {
                if !self.is_object() {
                    *self = Self::Object(serde_json::Map::new());
                }
                Some(&mut self[key])
            }
            Step::Index(index) => {
                if !self.is_array() {
                    *self = Self::Array(Vec::new());
                }
                self.as_array_mut()?.child(Step::Index(index))
            }
        }
    }

    fn text(&mut self, more: &str) {
        match self {
            Self::String(text) => text.push_str(more),
            _ => *self = more.into(),
        }
    }

    fn finish(&mut self, json: &str) {
        // Anything else has grown to its end already.
        if self.is_null() {
            *self = serde_json::from_str(json).unwrap_or_default();
        }
    }
}
