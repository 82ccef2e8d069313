//! The arguments struct of a tool whose parameters have no attributes.
//!
//! It decodes and describes itself as the serde and schemars derives would, but is written once
//! here, which spares every tool the compile time of those derives.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::Map;

use super::argument::Checked;

pub trait Parameters: 'static {
    const NAMES: &'static [&'static str];
    const DESCRIPTIONS: &'static [&'static str];
}

/// Parameter types as nested pairs: `(A, (B, ()))`.
pub trait List: 'static {
    type Values;
    type Slots: Default;

    fn read<'de, M: MapAccess<'de>>(
        slots: &mut Self::Slots,
        index: usize,
        name: &'static str,
        map: &mut M,
    ) -> Result<(), M::Error>;
    fn finish<E: de::Error>(slots: Self::Slots, names: &[&'static str]) -> Result<Self::Values, E>;
    /// Adds each parameter's schema, and whether it is required.
    fn describe(generator: &mut SchemaGenerator, schemas: &mut Vec<(Schema, bool)>);
}

impl List for () {
    type Values = ();
    type Slots = ();

    fn read<'de, M: MapAccess<'de>>(
        (): &mut (),
        _: usize,
        name: &'static str,
        _: &mut M,
    ) -> Result<(), M::Error> {
        Err(de::Error::unknown_field(name, &[]))
    }

    fn finish<E: de::Error>((): (), _: &[&'static str]) -> Result<(), E> {
        Ok(())
    }

    fn describe(_: &mut SchemaGenerator, _: &mut Vec<(Schema, bool)>) {}
}

impl<First: Checked, Rest: List> List for (First, Rest) {
    type Values = (First::Value, Rest::Values);
    type Slots = (Option<First::Value>, Rest::Slots);

    fn read<'de, M: MapAccess<'de>>(
        slots: &mut Self::Slots,
        index: usize,
        name: &'static str,
        map: &mut M,
    ) -> Result<(), M::Error> {
        match (index, &mut slots.0) {
            (0, Some(_)) => Err(de::Error::duplicate_field(name)),
            (0, slot) => First::next_value(map).map(|value| *slot = Some(value)),
            _ => Rest::read(&mut slots.1, index - 1, name, map),
        }
    }

    fn finish<E: de::Error>(
        (first, rest): Self::Slots,
        names: &[&'static str],
    ) -> Result<Self::Values, E> {
        let first = first.or_else(First::when_absent).ok_or_else(|| E::missing_field(names[0]))?;
        Ok((first, Rest::finish(rest, &names[1..])?))
    }

    fn describe(generator: &mut SchemaGenerator, schemas: &mut Vec<(Schema, bool)>) {
        schemas.push((First::subschema(generator), First::when_absent().is_none()));
        Rest::describe(generator, schemas);
    }
}

pub(super) struct Named<P, L: List>(pub L::Values, PhantomData<P>);

impl<'de, P: Parameters, L: List> Deserialize<'de> for Named<P, L> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let values = deserializer.deserialize_struct(
            "Arguments",
            P::NAMES,
            Fields::<L>(P::NAMES, PhantomData),
        )?;
        Ok(Self(values, PhantomData))
    }
}

/// Not generic over the names, so that tools with the same parameter types share its code.
struct Fields<L>(&'static [&'static str], PhantomData<L>);

impl<'de, L: List> Visitor<'de> for Fields<L> {
    type Value = L::Values;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object of arguments")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<L::Values, M::Error> {
        let mut slots = L::Slots::default();
        while let Some(position) = map.next_key_seed(Position(self.0))? {
            match position {
                Some(index) => L::read(&mut slots, index, self.0[index], &mut map)?,
                None => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        L::finish(slots, self.0)
    }
}

/// Finds a key among the names.
struct Position(&'static [&'static str]);

impl<'de> DeserializeSeed<'de> for Position {
    type Value = Option<usize>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        deserializer.deserialize_identifier(self)
    }
}

impl Visitor<'_> for Position {
    type Value = Option<usize>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("the name of an argument")
    }

    fn visit_str<E: de::Error>(self, key: &str) -> Result<Self::Value, E> {
        Ok(self.0.iter().position(|name| *name == key))
    }
}

impl<P: Parameters, L: List> JsonSchema for Named<P, L> {
    fn schema_name() -> Cow<'static, str> {
        "Arguments".into()
    }

    fn schema_id() -> Cow<'static, str> {
        "typed_agent::Arguments".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let mut schemas = Vec::new();
        L::describe(generator, &mut schemas);
        object_schema(P::NAMES, P::DESCRIPTIONS, schemas)
    }
}

fn object_schema(names: &[&str], descriptions: &[&str], schemas: Vec<(Schema, bool)>) -> Schema {
    let (mut properties, mut required) = (Map::new(), Vec::new());
    for ((name, description), (mut schema, is_required)) in
        names.iter().zip(descriptions).zip(schemas)
    {
        if !description.is_empty() {
            schema.insert("description".to_owned(), (*description).into());
        }
        properties.insert((*name).to_owned(), schema.into());
        required.extend(is_required.then_some(*name));
    }
    let mut schema = json_schema!({ "type": "object", "properties": properties });
    if !required.is_empty() {
        schema.insert("required".to_owned(), required.into());
    }
    schema
}
