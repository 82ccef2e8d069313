//! JSON Schemas: one normal form, and the ways in which it is shown to models.

pub(crate) mod describe;
pub(crate) mod dialect;
mod normalize;

pub(crate) use normalize::normalize;
use serde_json::{Map, Value};

pub(crate) type Object = Map<String, Value>;

/// Marks a number that its type must be given as text, since serde_json would round it to an `f64`.
pub(crate) const EXACT: &str = "x-exact";

/// The schema of a type, as its `Deserialize` reads it.
pub fn schema_of<T: schemars::JsonSchema>() -> schemars::Schema {
    schemars::SchemaGenerator::default().into_root_schema_for::<T>()
}

/// The direct subschemas. Property names and literal values are never taken for keywords.
pub(crate) fn children(schema: &mut Object) -> impl Iterator<Item = &mut Value> {
    schema.iter_mut().flat_map(|(keyword, value)| match (keyword.as_str(), value) {
        ("properties" | "patternProperties" | "$defs", Value::Object(named)) => named.values_mut().collect(),
        ("anyOf" | "prefixItems", Value::Array(listed)) => listed.iter_mut().collect(),
        ("additionalProperties", Value::Bool(_)) => Vec::new(),
        ("items" | "additionalProperties" | "contains" | "propertyNames", child) => vec![child],
        _ => Vec::new(),
    })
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

/// An object schema with `schema` as its one property, and the definitions moved to the new root.
pub(crate) fn wrap(mut schema: Value, name: &str) -> Value {
    let definitions = take_definitions(&mut schema);
    // Beside a map, another key may be one of its entries.
    let takes_keys = types(&schema).all(|name| name == "object") && list(&schema, "anyOf").is_empty();
    let mut wrapper = serde_json::json!({"type": "object", "properties": {name: schema}, "required": [name]});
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
