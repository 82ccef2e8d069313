//! Rewrites a normal schema for one provider. Replies are still checked against the original.

use serde_json::{Value, json};

use super::{Object, children, describe, is_nullable, is_required, list, properties, types};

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
const COMMON_FORMATS: &[&str] =
    &["date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"];

/// What a provider understands. Every other constraint moves into the description.
pub(crate) struct Dialect {
    keywords: &'static [&'static str],
    formats: &'static [&'static str],
    objects: Objects,
    /// Whether the provider can express a type that contains itself.
    recursion: bool,
    /// What in a schema is past the provider's limits of size.
    too_large: fn(&Size) -> Option<&'static str>,
}

/// The measures of a schema that strict modes limit.
#[derive(Default)]
struct Size {
    fields: usize,
    optional_fields: usize,
    unions: usize,
    depth: usize,
    enum_values: usize,
    /// The characters of the largest enum that has over 250 values.
    long_enum: usize,
    characters: usize,
}

impl Size {
    fn add(&mut self, schema: &mut Value, depth: usize) {
        let values = list(schema, "enum");
        let characters: usize = values.iter().filter_map(Value::as_str).map(str::len).sum();
        self.enum_values += values.len();
        self.characters += characters;
        self.long_enum = self.long_enum.max(if values.len() > 250 { characters } else { 0 });
        for (name, field) in properties(schema) {
            self.fields += 1;
            self.optional_fields += usize::from(!is_required(schema, name));
            self.unions += usize::from(field["type"].is_array() || field.get("anyOf").is_some());
            self.characters += name.len();
        }
        let depth = depth + usize::from(schema.get("properties").or(schema.get("items")).is_some());
        self.depth = self.depth.max(depth);
        schema
            .as_object_mut()
            .into_iter()
            .flat_map(children)
            .for_each(|child| self.add(child, depth));
    }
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
    too_large: |_| None,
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
    too_large: |size| {
        let is_too_long = size.characters > 120_000 || size.long_enum > 15_000;
        (size.fields > 5000 || size.depth > 10 || size.enum_values > 1000 || is_too_long)
            .then_some("so large a schema")
    },
    ..PLAIN
};
pub(crate) const ANTHROPIC_STRICT: Dialect = Dialect {
    keywords: &[],
    objects: Objects::Closed,
    recursion: false,
    too_large: |size| match size {
        Size { optional_fields: 25.., .. } => Some("over 24 optional fields"),
        Size { unions: 17.., .. } => Some("over 16 fields that are unions or nullable"),
        _ => None,
    },
    ..PLAIN
};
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
    /// The schema in this dialect, or what in it the dialect cannot say without changing its
    /// meaning.
    pub(crate) fn try_rewrite(&self, schema: &Value) -> Result<Value, String> {
        let (mut rewritten, obstacle) = self.rewrite_noting(schema);
        let mut size = Size::default();
        size.add(&mut rewritten, 0);
        obstacle.or((self.too_large)(&size).map(str::to_owned)).map_or(Ok(rewritten), Err)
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
        let is_open = (self.objects == Objects::WithoutExtras)
            .then(|| needs_other_keys(value, is_root))
            .flatten();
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
        // OpenAI refuses an array without `items`. Grammar engines would read it in place of the
        // tuple.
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
        let must_invent =
            |(name, field): &(&String, &Value)| !is_required(schema, name) && !is_nullable(field);
        if schema.get("$ref").is_some() && !self.recursion {
            Some(format!("the recursive type {}", describe::kind(schema)))
        } else if is_map {
            Some("a map".into())
        } else if schema.get("prefixItems").is_some() {
            Some("a tuple".into())
        } else if ["type", "anyOf", "$ref", "enum"]
            .iter()
            .all(|keyword| schema.get(keyword).is_none())
            || (is("array") && schema.get("items").is_none())
        {
            Some("an untyped value".into())
        } else if self.objects == Objects::ClosedAndAllRequired {
            properties(schema)
                .find(must_invent)
                .map(|(name, _)| format!("the defaulted field `{name}`"))
        } else {
            None
        }
    }
}

/// `None` unless it lists its fields. An empty list means no arguments at the root, and any keys
/// below it.
fn needs_other_keys(schema: &Value, is_root: bool) -> Option<bool> {
    let fields = schema["properties"].as_object().filter(|_| schema.get("anyOf").is_none())?;
    let is_listed = |name: &Value| name.as_str().is_some_and(|name| fields.contains_key(name));
    Some((fields.is_empty() && !is_root) || !list(schema, "required").iter().all(is_listed))
}

/// The schema in the strict dialect if that is wanted and keeps its meaning, and whether it is.
pub(crate) fn strict_or_plain(schema: &Value, strict: Option<&Dialect>) -> (Value, bool) {
    let is_union = schema.get("anyOf").is_some();
    match strict.filter(|_| !is_union).and_then(|dialect| dialect.try_rewrite(schema).ok()) {
        Some(schema) => (schema, true),
        None => (without_root_union(PLAIN.rewrite(schema)), false),
    }
}

/// Providers take only one object at the root, so the variants' fields are offered together.
pub(crate) fn without_root_union(mut schema: Value) -> Value {
    let Some(Value::Array(variants)) =
        schema.as_object_mut().and_then(|root| root.shift_remove("anyOf"))
    else {
        return schema;
    };
    let mut fields = serde_json::Map::new();
    for (name, _) in variants.iter().flat_map(properties) {
        let mut forms: Vec<_> =
            variants.iter().filter_map(|variant| variant["properties"].get(name)).collect();
        forms.dedup();
        fields.insert(
            name.clone(),
            if let [only] = forms[..] { only.clone() } else { json!({"anyOf": forms}) },
        );
    }
    schema["required"] = fields
        .keys()
        .filter(|name| variants.iter().all(|variant| is_required(variant, name)))
        .cloned()
        .collect();
    (schema["type"], schema["properties"]) = ("object".into(), fields.into());
    schema
}
