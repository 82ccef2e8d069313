//! JSON Schemas: one normal form, and the ways in which it is shown to models.

pub(crate) mod describe;
pub(crate) mod dialect;
mod normalize;

pub(crate) use normalize::normalize;
use serde_json::{Map, Value};

pub(crate) type Object = Map<String, Value>;

/// Marks a number that its type must be given as text, since serde_json would round it to an `f64`.
pub(crate) const EXACT: &str = "x-exact";

/// Where a schema comes from, which decides what else reads the values that fit it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Origin {
    /// From a Rust type. serde reads the values by rules of its own.
    Derived,
    /// Given as JSON. The whole of JSON Schema applies, and nothing else.
    Written,
}

/// The schema of a type, as its `Deserialize` reads it.
pub fn schema_of<T: schemars::JsonSchema>() -> schemars::Schema {
    schemars::SchemaGenerator::default().into_root_schema_for::<T>()
}

/// The direct subschemas. Property names and literal values are never taken for keywords.
pub(crate) fn children(schema: &mut Object) -> impl Iterator<Item = &mut Value> {
    schema.iter_mut().flat_map(|(keyword, value)| match (keyword.as_str(), value) {
        ("properties" | "patternProperties" | "$defs", Value::Object(named)) => {
            named.values_mut().collect()
        }
        ("anyOf" | "prefixItems", Value::Array(listed)) => listed.iter_mut().collect(),
        ("additionalProperties", Value::Bool(_)) => Vec::new(),
        ("items" | "additionalProperties" | "contains" | "propertyNames", child) => vec![child],
        _ => Vec::new(),
    })
}

/// The schema that a `$ref` points to.
pub(crate) fn resolve<'a>(root: &'a Value, target: &str) -> Result<&'a Value, String> {
    let pointer = target
        .strip_prefix('#')
        .map(|pointer| percent_encoding::percent_decode_str(pointer).decode_utf8_lossy());
    let found = pointer.and_then(|pointer| root.pointer(&pointer));
    found.ok_or_else(|| format!("the reference `{target}` leads nowhere in the schema"))
}

pub(crate) fn list<'a>(schema: &'a Value, keyword: &str) -> &'a [Value] {
    schema[keyword].as_array().map_or(&[], Vec::as_slice)
}

/// The names under `type`, which is one name or a list.
pub(crate) fn types(schema: &Value) -> impl Iterator<Item = &str> {
    std::iter::once(&schema["type"]).chain(list(schema, "type")).filter_map(Value::as_str)
}

pub(crate) fn properties(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema["properties"].as_object().into_iter().flatten()
}

pub(crate) fn is_required(schema: &Value, name: &str) -> bool {
    list(schema, "required").iter().any(|required| required == name)
}

pub(crate) fn is_nullable(schema: &Value) -> bool {
    admits(schema, "null")
}

/// Whether the schema, or one of its variants, names this type.
pub(crate) fn admits(schema: &Value, kind: &str) -> bool {
    types(schema).any(|name| name == kind)
        || list(schema, "anyOf").iter().any(|variant| admits(variant, kind))
}

/// An object schema with `schema` as its one property, and the definitions moved to the new root.
pub(crate) fn wrap(mut schema: Value, name: &str) -> Value {
    let definitions = take_definitions(&mut schema);
    // Beside a map, another key may be one of its entries.
    let takes_keys =
        types(&schema).all(|name| name == "object") && list(&schema, "anyOf").is_empty();
    let mut wrapper =
        serde_json::json!({"type": "object", "properties": {name: schema}, "required": [name]});
    if takes_keys {
        wrapper["additionalProperties"] = false.into();
    }
    with_definitions(wrapper, definitions)
}

pub(crate) fn take_definitions(schema: &mut Value) -> Object {
    match schema.as_object_mut().and_then(|schema| schema.shift_remove("$defs")) {
        Some(Value::Object(definitions)) => definitions,
        _ => Object::new(),
    }
}

pub(crate) fn with_definitions(mut schema: Value, definitions: Object) -> Value {
    if !definitions.is_empty() {
        schema["$defs"] = definitions.into();
    }
    schema
}
