//! Checks the type of a tool's parameter, so that a bad one is a single error.
//!
//! `check` is an inherent function for a good type. A bad type falls back to a trait's function,
//! which fails its bound and returns a stand-in that satisfies all the code after it.

use std::marker::PhantomData;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::{self, DeserializeOwned, Deserializer, MapAccess, Visitor};
use serde::forward_to_deserialize_any;

use super::constraints::Constraints;

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be an argument of a tool",
    label = "the model fills this in, so it needs `Deserialize` and `JsonSchema`",
    note = "put `#[derive(serde::Deserialize, schemars::JsonSchema)]` on your type; for deps, write `ctx: RunContext<Deps>` first, with no alias"
)]
pub trait ToolArgument: DeserializeOwned + JsonSchema + 'static {}

#[diagnostic::do_not_recommend]
impl<T: DeserializeOwned + JsonSchema + 'static> ToolArgument for T {}

pub struct Argument<T>(PhantomData<T>);

/// A struct of all the arguments, with the derives of serde and schemars.
pub struct Derived<T>(pub(super) Constraints, PhantomData<T>);

pub struct Rejected<T>(PhantomData<T>);

impl<T: ToolArgument> Argument<T> {
    pub fn check<Same>() -> Self {
        Self(PhantomData)
    }

    pub fn derived(constraints: Constraints) -> Derived<T> {
        Derived(constraints, PhantomData)
    }
}

pub trait BadArgument<T> {
    fn check<A: ToolArgument>() -> Rejected<T> {
        rejected()
    }

    /// The struct's bad field has been reported already.
    fn derived(_: Constraints) -> Rejected<T> {
        rejected()
    }
}

impl<T> BadArgument<T> for Argument<T> {}

pub(super) fn rejected() -> ! {
    unreachable!("a tool with a rejected argument does not compile")
}

pub trait Checked: 'static {
    type Value;

    fn next_value<'de, M: MapAccess<'de>>(_: &mut M) -> Result<Self::Value, M::Error> {
        rejected()
    }

    /// The value of a parameter that was left out: `None` for an `Option`, under any alias.
    fn when_absent() -> Option<Self::Value> {
        rejected()
    }

    fn subschema(_: &mut SchemaGenerator) -> Schema {
        rejected()
    }
}

impl<T: 'static> Checked for Rejected<T> {
    type Value = T;
}

impl<T: ToolArgument> Checked for Argument<T> {
    type Value = T;

    fn next_value<'de, M: MapAccess<'de>>(map: &mut M) -> Result<T, M::Error> {
        map.next_value()
    }

    fn when_absent() -> Option<T> {
        T::deserialize(Absent).ok()
    }

    fn subschema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<T>()
    }
}

struct Absent;

impl<'de> Deserializer<'de> for Absent {
    type Error = de::value::Error;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Self::Error> {
        Err(de::Error::custom("absent"))
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Self::Error> {
        visitor.visit_none()
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit unit_struct
        newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}
