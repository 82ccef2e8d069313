//! Rewrites a normal schema for one provider. Replies are still checked against the original.

use serde_json::{Value, json};

use super::{Object, children, describe, is_required, list, properties, types};

const STRUCTURE: [&str; 10] = [
    "type",
    "description",
    "properties",
    "required",
    "additionalProperties",
    "items",
    "enum",
    "anyOf",
    "$ref",
    "$defs",
];
const COMMON_FORMATS: &[&str] = &["date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"];

/// What a provider understands. Every other constraint moves into the description.
pub(crate) struct Dialect {
    keywords: &'static [&'static str],
    formats: &'static [&'static str],
    objects: Objects,
    /// Whether the provider can express a type that contains itself.
    recursion: bool,
}

#[derive(PartialEq)]
enum Objects {
    AsDeclared,
    /// Closed, unless they need other keys. Engines differ on an object that does not say.
    WithoutExtras,
    Closed,
    ClosedAndAllRequired,
}

/// For schemas that are shown to the model and not enforced.
pub(crate) const PLAIN: Dialect = Dialect {
    keywords: &[
        "prefixItems",
        "patternProperties",
        "minimum",
        "maximum",
        "exclusiveMinimum",
        "exclusiveMaximum",
        "multipleOf",
        "minLength",
        "maxLength",
        "pattern",
        "minItems",
        "maxItems",
        "uniqueItems",
        "contains",
        "default",
        "examples",
    ],
    formats: COMMON_FORMATS,
    objects: Objects::AsDeclared,
    recursion: true,
};
pub(crate) const OPENAI_STRICT: Dialect = Dialect {
    keywords: &[
        "minimum",
        "maximum",
        "exclusiveMinimum",
        "exclusiveMaximum",
        "multipleOf",
        "pattern",
        "minItems",
        "maxItems",
    ],
    objects: Objects::ClosedAndAllRequired,
    ..PLAIN
};
pub(crate) const ANTHROPIC_STRICT: Dialect =
    Dialect { keywords: &[], objects: Objects::Closed, recursion: false, ..PLAIN };
pub(crate) const GEMINI: Dialect = Dialect {
    keywords: &["prefixItems", "minimum", "maximum", "minItems", "maxItems"],
    formats: &["date-time", "date", "time"],
    ..PLAIN
};
/// Ollama's tool parser drops every keyword that it does not model.
pub(crate) const OLLAMA_TOOL: Dialect = Dialect { keywords: &[], formats: &[], ..PLAIN };
/// For grammar engines. Patterns and long bounds break them, and a bound that is enforced while
/// sampling cuts a value short where a correction would have fixed it. Given room for other keys,
/// small models invent facts there, and later copy them.
pub(crate) const GRAMMAR: Dialect =
    Dialect { keywords: &["prefixItems"], formats: &[], objects: Objects::WithoutExtras, ..PLAIN };

impl Dialect {
    /// The schema in this dialect, or what in it the dialect cannot say without changing its meaning.
    pub(crate) fn try_rewrite(&self, schema: &Value) -> Result<Value, String> {
        let (rewritten, obstacle) = self.rewrite_noting(schema);
        obstacle.map_or(Ok(rewritten), Err)
    }

    /// For dialects that are not strict, which can say anything.
    pub(crate) fn rewrite(&self, schema: &Value) -> Value {
        self.rewrite_noting(schema).0
    }

    fn rewrite_noting(&self, schema: &Value) -> (Value, Option<String>) {
        let (mut schema, mut obstacle) = (schema.clone(), None);
        self.visit(&mut schema, true, &mut obstacle);
        (schema, obstacle)
    }

    fn visit(&self, value: &mut Value, is_root: bool, obstacle: &mut Option<String>) {
        let is_strict = matches!(self.objects, Objects::Closed | Objects::ClosedAndAllRequired);
        if is_strict && obstacle.is_none() {
            *obstacle = self.obstacle(value);
        }
        let is_open = (self.objects == Objects::WithoutExtras).then(|| needs_other_keys(value, is_root)).flatten();
        let Value::Object(schema) = value else { return };
        self.move_unknown_limits(schema);
        if let Some(is_open) = is_open {
            schema.entry("additionalProperties").or_insert(is_open.into());
        }
        if is_strict {
            if schema.contains_key("$ref") {
                schema.retain(|keyword, _| keyword == "$ref");
            }
            if let Some(Value::Object(fields)) = schema.get("properties") {
                if self.objects == Objects::ClosedAndAllRequired {
                    schema.insert("required".into(), json!(fields.keys().collect::<Vec<_>>()));
                }
                schema.insert("additionalProperties".into(), false.into());
            }
        }
        children(schema).for_each(|child| self.visit(child, false, obstacle));
    }

    fn move_unknown_limits(&self, schema: &mut Object) {
        let mut moved = Vec::new();
        let is_tuple = schema.contains_key("prefixItems");
        if is_tuple && !self.keywords.contains(&"prefixItems") {
            moved.push(describe::kind(&schema.clone().into()));
        }
        // OpenAI refuses an array without `items`. Grammar engines would read it in place of the tuple.
        if is_tuple && self.keywords.contains(&"maxItems") {
            schema.entry("items").or_insert(json!({}));
        }
        // Keys that must match a pattern are integers to serde; the map itself must survive.
        if !self.keywords.contains(&"patternProperties")
            && let Some(Value::Object(patterns)) = schema.shift_remove("patternProperties")
            && let Some((pattern, values)) = patterns.into_iter().next()
        {
            moved.push(format!("keys matching /{pattern}/"));
            schema.insert("additionalProperties".into(), values);
        }
        schema.retain(|keyword, value| {
            let is_known = match (keyword.as_str(), value.as_str()) {
                ("format", Some(format)) => self.formats.contains(&format),
                ("pattern", Some(pattern)) if pattern.contains("(?") => false,
                (keyword, _) => STRUCTURE.contains(&keyword) || self.keywords.contains(&keyword),
            };
            if !is_known {
                moved.extend(describe::limit(keyword, value));
            }
            is_known
        });
        if !moved.is_empty() {
            let own = schema.get("description").and_then(Value::as_str).unwrap_or_default();
            let description = format!("{own} ({})", moved.join(", "));
            schema.insert("description".into(), description.trim_start().into());
        }
    }

    fn obstacle(&self, schema: &Value) -> Option<String> {
        let is = |name| types(schema).any(|found| found == name);
        let is_map = is("object")
            && (schema.get("properties").is_none()
                || schema.get("patternProperties").is_some()
                || schema.get("additionalProperties").is_some_and(|others| *others != false));
        let must_invent = |(name, field): &(&String, &Value)| !is_required(schema, name) && !is_nullable(field);
        if schema.get("$ref").is_some() && !self.recursion {
            Some(format!("the recursive type {}", describe::kind(schema)))
        } else if is_map {
            Some("a map".into())
        } else if schema.get("prefixItems").is_some() {
            Some("a tuple".into())
        } else if ["type", "anyOf", "$ref", "enum"].iter().all(|keyword| schema.get(keyword).is_none())
            || (is("array") && schema.get("items").is_none())
        {
            Some("an untyped value".into())
        } else if self.objects == Objects::ClosedAndAllRequired {
            properties(schema).find(must_invent).map(|(name, _)| format!("the defaulted field `{name}`"))
        } else {
            None
        }
    }
}

/// `None` unless it lists its fields. An empty list means no arguments at the root, and any keys below it.
fn needs_other_keys(schema: &Value, is_root: bool) -> Option<bool> {
    let fields = schema["properties"].as_object().filter(|_| schema.get("anyOf").is_none())?;
    let is_listed = |name: &Value| name.as_str().is_some_and(|name| fields.contains_key(name));
    Some((fields.is_empty() && !is_root) || !list(schema, "required").iter().all(is_listed))
}

fn is_nullable(schema: &Value) -> bool {
    types(schema).any(|name| name == "null") || list(schema, "anyOf").iter().any(is_nullable)
}
