//! Turns the text of cells into the type that a case asks for.
//!
//! The type decides, so `007` stays text in a `String` and is 7 in a `u32`.

use serde::de::value::MapDeserializer;
use serde::de::{Error as _, IntoDeserializer, Visitor};
use serde::{Deserializer, forward_to_deserialize_any};
use serde_json::{Error, Value};

/// One cell. Lists, maps and structs are JSON in it.
pub(super) struct Cell<'a>(pub &'a str);

impl Cell<'_> {
    fn json(&self) -> Result<Value, Error> {
        serde_json::from_str(self.0).map_err(|_| self.is_not("JSON"))
    }

    fn is_not(&self, wanted: &str) -> Error {
        Error::custom(format!("{:?} is not {wanted}", self.0))
    }
}

macro_rules! numbers {
    ($wanted:literal: $($method:ident $visit:ident),*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            visitor.$visit(self.0.parse().map_err(|_| self.is_not($wanted))?)
        }
    )*};
}

macro_rules! from_json {
    ($($method:ident($($argument:ident: $type:ty),*)),*) => {$(
        fn $method<V: Visitor<'de>>(self, $($argument: $type,)* visitor: V) -> Result<V::Value, Error> {
            self.json()?.$method($($argument,)* visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for Cell<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.json().unwrap_or_else(|_| self.0.into()).deserialize_any(visitor)
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_str(self.0)
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_str(self.0)
    }

    fn deserialize_char<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_str(self.0)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.0.to_lowercase().as_str() {
            "true" | "yes" | "1" => visitor.visit_bool(true),
            "false" | "no" | "0" => visitor.visit_bool(false),
            _ => Err(self.is_not("true or false")),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.0.is_empty() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let value = if self.0.starts_with('{') {
            self.json()?
        } else {
            spelt_as_in(variants, self.0).into()
        };
        value.deserialize_enum(name, variants, visitor)
    }

    numbers! { "a whole number in range, written like 1200":
        deserialize_u8 visit_u8, deserialize_u16 visit_u16, deserialize_u32 visit_u32, deserialize_u64 visit_u64,
        deserialize_i8 visit_i8, deserialize_i16 visit_i16, deserialize_i32 visit_i32, deserialize_i64 visit_i64,
        deserialize_u128 visit_u128, deserialize_i128 visit_i128
    }
    numbers! { "a number, written like 1200.5": deserialize_f32 visit_f32, deserialize_f64 visit_f64 }
    from_json! {
        deserialize_seq(),
        deserialize_map(),
        deserialize_tuple(length: usize),
        deserialize_struct(name: &'static str, fields: &'static [&'static str])
    }
    forward_to_deserialize_any! { bytes byte_buf unit_struct tuple_struct identifier ignored_any }
}

impl IntoDeserializer<'_, Error> for Cell<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

/// The cells of a struct that has a column for each field.
pub(super) struct Fields<'a>(pub Vec<(&'a str, Cell<'a>)>);

impl<'de> Deserializer<'de> for Fields<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_map(MapDeserializer::new(self.0.into_iter()))
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.0.iter().all(|(_, cell)| cell.0.is_empty()) {
            visitor.visit_none()
        } else {
            visitor.visit_some(self)
        }
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }

    fn deserialize_struct<V: Visitor<'de>>(
        mut self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        for (title, _) in &mut self.0 {
            *title = spelt_as_in(fields, title);
            // A misspelt title would otherwise leave an optional field empty in every case.
            if !fields.contains(title) {
                return Err(Error::unknown_field(title, fields));
            }
        }
        self.deserialize_any(visitor)
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit_struct
        newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

/// The one of `names` that `text` is, letter case aside. Otherwise `text` itself.
fn spelt_as_in<'a>(names: &[&'a str], text: &'a str) -> &'a str {
    let mut alike = names.iter().filter(|name| name.eq_ignore_ascii_case(text));
    match (alike.next(), alike.next()) {
        (Some(name), None) => name,
        _ => text,
    }
}
