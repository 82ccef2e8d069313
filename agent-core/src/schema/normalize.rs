//! Rewrites any schema into the small subset that the decoder and the dialects read.
//!
//! In the normal form every schema is an object; there is no `allOf`, `oneOf` or `const`; an
//! `anyOf` or a `$ref` has only annotations beside it; and only recursive or large types are
//! behind a `$ref`, always into the root's `$defs`.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::{EXACT, Object, children, list, resolve, with_definitions};

const ANNOTATIONS: [&str; 3] = ["description", "default", "examples"];
const NOISE: [&str; 9] = [
    "$schema",
    "$id",
    "$comment",
    "$defs",
    "definitions",
    "title",
    "deprecated",
    "readOnly",
    "writeOnly",
];
/// How schemars describes `rust_decimal` and `bigdecimal`, which read a number or its text.
const DECIMAL_PATTERN: &str = r"^-?\d+(\.\d+)?([eE]\d+)?$";
/// A larger type is written once, since inlining every use can grow exponentially.
const LARGEST_INLINED: usize = 8 * 1024;
/// Schemas also come from other servers, and unions multiply when merged.
const MOST_STEPS: usize = 200_000;
const DEEPEST: usize = 200;

pub(crate) fn normalize(root: &Value) -> Result<Value, String> {
    let mut normalizer =
        Normalizer { root, seen: HashMap::new(), definitions: Object::new(), steps: 0, depth: 0 };
    let mut schema = normalizer.reference("#".into(), Object::new())?;
    if let Some(name) = schema["$ref"].as_str().and_then(|target| target.strip_prefix("#/$defs/")) {
        let name = name.to_owned();
        schema = normalizer.definitions[&name].clone();
        if !normalizer.seen.values().any(|seen| matches!(seen, Seen::Done { recursive: true, .. }))
        {
            normalizer.definitions.shift_remove(&name);
        }
    }
    Ok(with_definitions(schema, normalizer.definitions))
}

enum Seen {
    /// Being expanded. It has a name once it has been met inside itself.
    Open(Option<String>),
    Done {
        schema: Value,
        recursive: bool,
    },
}

struct Normalizer<'a> {
    root: &'a Value,
    seen: HashMap<String, Seen>,
    definitions: Object,
    steps: usize,
    depth: usize,
}

impl Normalizer<'_> {
    fn schema(&mut self, schema: Value) -> Result<Value, String> {
        self.steps += 1;
        self.depth += 1;
        if self.steps > MOST_STEPS || self.depth > DEEPEST {
            return Err("the schema is too large or too deeply nested".into());
        }
        let normal = self.object(into_object(schema));
        self.depth -= 1;
        normal
    }

    fn object(&mut self, mut schema: Object) -> Result<Value, String> {
        schema.retain(|keyword, _| !NOISE.contains(&keyword.as_str()));
        let annotations: Vec<_> =
            ANNOTATIONS.iter().filter_map(|key| schema.shift_remove_entry(*key)).collect();
        // OpenAPI's way to say it.
        let mut normal = if schema.shift_remove("nullable").is_some_and(|nullable| nullable == true)
        {
            union(vec![self.schema(schema.into())?, json!({"type": "null"})])
        } else if let Some(Value::String(target)) = schema.shift_remove("$ref") {
            self.reference(target, schema)?
        } else if let Some(Value::Array(variants)) =
            schema.shift_remove("oneOf").or_else(|| schema.shift_remove("anyOf"))
        {
            let variants =
                variants.into_iter().map(|variant| self.schema(merge(variant, schema.clone())));
            union(variants.collect::<Result<_, _>>()?)
        } else if let Some(Value::Array(members)) = schema.shift_remove("allOf") {
            self.schema(
                members
                    .into_iter()
                    .fold(schema.into(), |all, member| merge(all, into_object(member))),
            )?
        } else {
            self.plain(schema)?
        };
        for (key, value) in annotations {
            // A folded enum's description explains its values, so the field's goes before it.
            normal[&key] = match (value.as_str(), normal[&key].as_str()) {
                (Some(outer), Some(inner))
                    if key == "description" && normal.get("enum").is_some() =>
                {
                    format!("{outer}\n{inner}").into()
                }
                _ => value,
            };
        }
        Ok(normal)
    }

    fn plain(&mut self, mut schema: Object) -> Result<Value, String> {
        if let Some(constant) = schema.shift_remove("const") {
            schema.insert("enum".into(), json!([constant]));
        }
        if let Some(others) = schema.shift_remove("unevaluatedProperties") {
            schema.entry("additionalProperties").or_insert(others);
        }
        if schema.get("items").is_some_and(Value::is_array) {
            let tuple = schema.shift_remove("items").unwrap_or_default();
            schema.insert("prefixItems".into(), tuple);
            let rest = schema.shift_remove("additionalItems");
            schema.extend(rest.map(|rest| ("items".into(), rest)));
        }
        if schema.get("pattern").is_some_and(|pattern| pattern == DECIMAL_PATTERN)
            && let Some(Value::Array(types)) = schema.get_mut("type")
            && types.contains(&"number".into())
        {
            // As a string it would escape its bounds, and small models put currency signs in it.
            types.retain(|name| name != "string");
            if let [only] = &types[..] {
                schema["type"] = only.clone();
            }
            schema.shift_remove("pattern");
            schema.insert(EXACT.into(), true.into());
        }
        for child in children(&mut schema) {
            *child = self.schema(child.take())?;
        }
        Ok(schema.into())
    }

    fn reference(&mut self, target: String, siblings: Object) -> Result<Value, String> {
        let key = format!("{target}{}", Value::from(siblings.clone()));
        match self.seen.get(&key) {
            Some(Seen::Done { schema, .. }) => return Ok(schema.clone()),
            Some(Seen::Open(Some(name))) => return Ok(link(name)),
            Some(Seen::Open(None)) => {
                let name = self.reserve_name(&target);
                self.seen.insert(key, Seen::Open(Some(name.clone())));
                return Ok(link(&name));
            }
            None => {}
        }
        let found = resolve(self.root, &target)?;
        self.seen.insert(key.clone(), Seen::Open(None));
        let mut schema = self.schema(merge(found.clone(), siblings))?;
        let (name, recursive) = match self.seen.remove(&key) {
            Some(Seen::Open(Some(name))) => (Some(name), true),
            _ => (
                (schema.to_string().len() > LARGEST_INLINED).then(|| self.reserve_name(&target)),
                false,
            ),
        };
        if let Some(name) = name {
            let definition = std::mem::replace(&mut schema, link(&name));
            self.definitions.insert(name, definition);
        }
        self.seen.insert(key, Seen::Done { schema: schema.clone(), recursive });
        Ok(schema)
    }

    fn reserve_name(&mut self, target: &str) -> String {
        let name = target
            .rsplit_once('/')
            .map_or(self.root["title"].as_str().unwrap_or("Root"), |(_, name)| name);
        let mut name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        while self.definitions.contains_key(&name) {
            name.push('_');
        }
        self.definitions.insert(name.clone(), Value::Null);
        name
    }
}

fn link(name: &str) -> Value {
    json!({"$ref": format!("#/$defs/{name}")})
}

fn into_object(schema: Value) -> Object {
    match schema {
        Value::Object(schema) => schema,
        Value::Bool(false) => Object::from_iter([("enum".to_owned(), json!([]))]),
        _ => Object::new(),
    }
}

/// A schema for what satisfies both.
fn merge(base: Value, extra: Object) -> Value {
    let mut base = into_object(base);
    let mut postponed = Vec::new();
    for (keyword, value) in extra {
        let Some(present) = base.get_mut(&keyword) else {
            base.insert(keyword, value);
            continue;
        };
        match (keyword.as_str(), present, value) {
            ("properties", Value::Object(present), Value::Object(mut added)) => {
                // The added ones go first: they hold an enum's tag, which a model must write first.
                for (name, schema) in std::mem::take(present) {
                    match added.get_mut(&name) {
                        Some(both) => *both = json!({"allOf": [schema, both.take()]}),
                        None => drop(added.insert(name, schema)),
                    }
                }
                *present = added;
            }
            ("required" | "allOf", Value::Array(present), Value::Array(mut added)) => {
                added.retain(|item| !present.contains(item));
                present.append(&mut added);
            }
            ("anyOf" | "oneOf" | "$ref", _, value) => postponed.push(json!({keyword: value})),
            ("type", Value::String(_), _) => {}
            (bound, Value::Number(present), Value::Number(added)) => {
                let is_upper = bound.to_ascii_lowercase().contains("max");
                if (added.as_f64() < present.as_f64()) == is_upper {
                    *present = added;
                }
            }
            (_, present, value) => *present = value,
        }
    }
    if !postponed.is_empty()
        && let Value::Array(all) = base.entry("allOf").or_insert(json!([]))
    {
        all.append(&mut postponed);
    }
    base.into()
}

/// One flat union. Variants that are all string constants fold into an `enum`.
fn union(variants: Vec<Value>) -> Value {
    let mut flat: Vec<Value> = Vec::new();
    for mut variant in variants {
        match variant.get_mut("anyOf") {
            Some(Value::Array(inner)) => flat.append(inner),
            _ => flat.push(variant),
        }
    }
    if flat.len() == 1 {
        return flat.swap_remove(0);
    }
    if !flat.iter().all(|variant| variant["type"] == "string" && variant["enum"].is_array()) {
        return json!({"anyOf": flat});
    }
    let values: Vec<_> = flat.iter().flat_map(|variant| list(variant, "enum")).collect();
    let meaning = |variant: &Value| {
        Some(format!("{}: {}", variant["enum"][0], variant["description"].as_str()?))
    };
    let meanings: Vec<_> = flat.iter().filter_map(meaning).collect();
    let mut folded = json!({"type": "string", "enum": values});
    if !meanings.is_empty() {
        folded["description"] = meanings.join("\n").into();
    }
    folded
}
