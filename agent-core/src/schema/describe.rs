//! A schema in a few plain lines. Small models copy a raw JSON Schema instead of filling it in.

use std::fmt::Write;

use serde_json::Value;

use super::{is_required, list, properties, types};

/// One indented line for each field, each beginning with a newline.
pub(crate) fn fields(schema: &Value) -> String {
    let mut lines = String::new();
    write_fields(&mut lines, schema, 0);
    for (name, definition) in schema["$defs"].as_object().into_iter().flatten() {
        let _ = write!(lines, "\n{name} is {}:", kind(definition));
        write_fields(&mut lines, definition, 0);
    }
    lines
}

fn write_fields(lines: &mut String, schema: &Value, depth: usize) {
    let indent = "  ".repeat(depth);
    for (name, field) in properties(schema) {
        let mut notes = vec![kind(field)];
        notes.extend(
            field
                .as_object()
                .into_iter()
                .flatten()
                .filter_map(|(keyword, value)| limit(keyword, value)),
        );
        notes.extend((!is_required(schema, name)).then(|| "optional".to_owned()));
        let _ = write!(lines, "\n{indent}- {name} ({})", notes.join(", "));
        if let Some(description) = field["description"].as_str() {
            let _ = write!(lines, ": {}", description.replace('\n', " "));
        }
        write_fields(lines, field, depth + 1);
    }
    let variants = list(schema, "anyOf");
    let has_choice =
        variants.iter().filter(|variant| variant["properties"].is_object()).count() > 1;
    for variant in variants {
        if has_choice && variant["properties"].is_object() {
            let _ = write!(
                lines,
                "\n{indent}Either: {}",
                variant["description"].as_str().unwrap_or_default()
            );
        }
        write_fields(lines, variant, depth);
    }
    for inner in [&schema["items"], &schema["additionalProperties"]] {
        if inner.is_object() {
            write_fields(lines, inner, depth);
        }
    }
}

/// Such as `list of integer` or `"low" or "high"`.
pub(crate) fn kind(schema: &Value) -> String {
    if let Some(target) = schema["$ref"].as_str() {
        return target.rsplit('/').next().unwrap_or_default().to_owned();
    }
    let named = |name: &str| match (name, list(schema, "prefixItems")) {
        ("array", []) => format!("list of {}", kind(&schema["items"])),
        ("array", tuple) => format!("[{}]", tuple.iter().map(kind).collect::<Vec<_>>().join(", ")),
        ("object", _) if schema["additionalProperties"].is_object() => {
            format!("map to {}", kind(&schema["additionalProperties"]))
        }
        (name, _) => name.to_owned(),
    };
    let mut choices: Vec<String> = match (list(schema, "enum"), list(schema, "anyOf")) {
        ([], []) => types(schema).map(named).collect(),
        ([], variants) => variants.iter().map(kind).collect(),
        (values, _) => values.iter().map(Value::to_string).collect(),
    };
    choices.dedup();
    if choices.is_empty() { "any value".to_owned() } else { choices.join(" or ") }
}

/// A constraint in words. `None` for other keywords, and for what every unsigned integer has.
pub(crate) fn limit(keyword: &str, value: &Value) -> Option<String> {
    Some(match (keyword, value.as_str()) {
        ("minimum", _) if *value != 0 => format!("at least {value}"),
        ("maximum", _) => format!("at most {value}"),
        ("exclusiveMinimum", _) => format!("more than {value}"),
        ("exclusiveMaximum", _) => format!("less than {value}"),
        ("multipleOf", _) => format!("a multiple of {value}"),
        ("minLength", _) => format!("at least {value} characters"),
        ("maxLength", _) => format!("at most {value} characters"),
        ("minItems" | "minProperties", _) => format!("at least {value} items"),
        ("maxItems" | "maxProperties", _) => format!("at most {value} items"),
        ("uniqueItems", _) if *value == true => "no item twice".to_owned(),
        ("pattern", Some(pattern)) => format!("matching /{pattern}/"),
        ("format", Some(format)) if !is_number_format(format) => format!("in {format} format"),
        _ => return None,
    })
}

fn is_number_format(format: &str) -> bool {
    ["int", "uint", "float", "double"].iter().any(|prefix| format.starts_with(prefix))
}
