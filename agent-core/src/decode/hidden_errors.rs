//! Finds the errors that serde swallows.
//!
//! If a field fails a rule of its own type, as with `#[serde(try_from)]`, a flattened `Option`
//! becomes `None`, and an untagged enum goes on to its next variant. No schema shows such a rule.
//! So where that would lose data, the value is read once more, by a deserialiser whose errors leave
//! a note when they are made.

use std::cell::RefCell;
use std::fmt;

use serde::de::value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{
    self, DeserializeOwned, Deserializer, Expected, IntoDeserializer, Unexpected, Visitor,
};
use serde_json::Value;

use super::serde_rules::DECOY_MARK;

/// An empty decoy, which asks for the second reading and is removed with the others.
fn empty_decoy() -> String {
    format!("{DECOY_MARK} {DECOY_MARK}")
}

thread_local! {
    static FIRST_NOTE: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// Marks the object that `json` ends with.
pub(super) fn mark(json: &mut String) {
    json.insert_str(json.len() - 1, &empty_decoy());
}

/// What a `T` has swallowed in marked JSON that it accepts.
pub(super) fn find<T: DeserializeOwned>(json: &str) -> Option<String> {
    let value = marked_value(json)?;
    FIRST_NOTE.take();
    T::deserialize(Watched(&value)).ok()?;
    FIRST_NOTE.take()
}

fn marked_value(json: &str) -> Option<Value> {
    memchr::memchr(b'\r', json.as_bytes()).filter(|_| json.contains(&empty_decoy()))?;
    serde_json::from_str(json).ok()
}

#[derive(Debug)]
struct Noted;

impl fmt::Display for Noted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a noted error")
    }
}

impl std::error::Error for Noted {}

/// Errors of form leave no note: they are how serde passes over a variant that the decoder has
/// passed over too.
impl de::Error for Noted {
    fn custom<T: fmt::Display>(message: T) -> Self {
        let message = message.to_string();
        let of_form = [
            "missing field",
            "unknown field",
            "unknown variant",
            "invalid length",
            "invalid value",
            "data did not match",
        ];
        if !of_form.iter().any(|start| message.starts_with(start)) {
            FIRST_NOTE.set(FIRST_NOTE.take().or(Some(message)));
        }
        Self
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        match found {
            // In these places serde cannot read a map whose keys are numbers.
            Unexpected::Str(key) if key.parse::<i128>().is_ok() => {
                Self::custom(format!("\"{key}\" cannot be read as {expected} here"))
            }
            _ => Self,
        }
    }
}

#[derive(Clone, Copy)]
struct Watched<'a>(&'a Value);

impl<'de> IntoDeserializer<'de, Noted> for Watched<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

fn entries<'de>(object: &serde_json::Map<String, Value>) -> impl de::MapAccess<'de, Error = Noted> {
    MapDeserializer::new(object.iter().map(|(key, value)| (&**key, Watched(value))))
}

impl<'de> Deserializer<'de> for Watched<'_> {
    type Error = Noted;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Noted> {
        match self.0 {
            Value::Null => visitor.visit_unit(),
            Value::Bool(flag) => visitor.visit_bool(*flag),
            Value::Number(number) => match (number.as_u64(), number.as_i64()) {
                (Some(number), _) => visitor.visit_u64(number),
                (_, Some(number)) => visitor.visit_i64(number),
                _ => visitor.visit_f64(number.as_f64().unwrap_or_default()),
            },
            Value::String(text) => visitor.visit_str(text),
            Value::Array(items) => {
                visitor.visit_seq(SeqDeserializer::new(items.iter().map(Watched)))
            }
            Value::Object(object) => visitor.visit_map(entries(object)),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Noted> {
        if self.0.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Noted> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Noted> {
        match self.0 {
            Value::String(name) => visitor.visit_enum(name.as_str().into_deserializer()),
            Value::Object(object) => {
                visitor.visit_enum(MapAccessDeserializer::new(entries(object)))
            }
            _ => Err(Noted),
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit
        unit_struct seq tuple tuple_struct map struct identifier ignored_any
    }
}
