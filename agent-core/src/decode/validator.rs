//! Checks a value against a schema that was written as JSON, by all the rules of JSON Schema.
//!
//! The normal form is for repairs and for models, and leaves out `not`, `if`, `oneOf` and their
//! like. This has the last word. The well-kept validators would double the core crate's
//! dependencies, and a default has to be right.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_json::Value;

use super::constraint::{Constraint, Measured, Pattern, Rule};
use super::number::Number;
use super::parse::MAX_DEPTH;
use crate::schema::{EXACT, list, types};
use crate::text::excerpt;

/// Keywords with one schema, or a list of them.
const NESTED: [&str; 15] = [
    "additionalItems",
    "additionalProperties",
    "allOf",
    "anyOf",
    "contains",
    "else",
    "if",
    "items",
    "not",
    "oneOf",
    "prefixItems",
    "propertyNames",
    "then",
    "unevaluatedItems",
    "unevaluatedProperties",
];
/// Keywords with a schema for each name.
const NAMED: [&str; 4] = ["dependencies", "dependentSchemas", "patternProperties", "properties"];

/// The places of the items or entries that some keyword has looked at, or what is wrong.
type Verdict = Result<HashSet<usize>, String>;

#[derive(Debug)]
pub(super) struct Validator {
    /// Shared, so that the addresses of its parts stay as they are.
    root: Arc<Value>,
    /// By the address of each schema.
    constraints: HashMap<usize, Vec<Constraint>>,
    patterns: HashMap<String, Pattern>,
}

impl Validator {
    pub fn new(root: Arc<Value>) -> Result<Self, String> {
        let (mut constraints, mut patterns) = (HashMap::new(), HashMap::new());
        let mut waiting = vec![&*root];
        while let Some(schema) = waiting.pop() {
            if !schema.is_object()
                || constraints.insert(address(schema), Constraint::all(schema)?).is_some()
            {
                continue;
            }
            if schema.get("$dynamicRef").or(schema.get("$recursiveRef")).is_some() {
                return Err("dynamic references cannot be checked".into());
            }
            if let Some(target) = schema["$ref"].as_str() {
                waiting.push(crate::schema::resolve(&root, target)?);
            }
            for (pattern, _) in entries(&schema["patternProperties"]) {
                patterns.insert(pattern.clone(), Pattern::new(pattern)?);
            }
            waiting.extend(
                NESTED
                    .iter()
                    .flat_map(|keyword| list(schema, keyword).iter().chain([&schema[keyword]])),
            );
            waiting.extend(
                NAMED
                    .iter()
                    .flat_map(|keyword| entries(&schema[keyword]))
                    .map(|(_, schema)| schema),
            );
        }
        Ok(Self { root, constraints, patterns })
    }

    pub fn check(&self, json: &str) -> Result<(), serde_json::Error> {
        let value = super::from_checked(json)?;
        let check = Check {
            validator: self,
            fuel: Cell::new(1_000_000 + 256 * json.len()),
            depth: Cell::new(0),
            known: RefCell::default(),
        };
        let verdict = check.value(&self.root, &value).map(drop);
        // Under `not`, running out would otherwise count in the value's favour.
        let verdict = if check.fuel.get() == 0 {
            Err("the value takes too long to check".into())
        } else {
            verdict
        };
        verdict.map_err(serde::de::Error::custom)
    }
}

struct Check<'a> {
    validator: &'a Validator,
    fuel: Cell<usize>,
    depth: Cell<usize>,
    /// By the addresses of a reference and a value, since each arm of a union may lead to the same
    /// pair.
    known: RefCell<HashMap<(usize, usize), Verdict>>,
}

impl Check<'_> {
    fn referred(&self, target: &str, value: &Value) -> Verdict {
        let schema = crate::schema::resolve(&self.validator.root, target)?;
        if !value.is_array() && !value.is_object() {
            return self.value(schema, value);
        }
        let key = (address(schema), address(value));
        let known = self.known.borrow().get(&key).cloned();
        let verdict = known.unwrap_or_else(|| self.value(schema, value));
        self.known.borrow_mut().insert(key, verdict.clone());
        verdict
    }

    fn value(&self, schema: &Value, value: &Value) -> Verdict {
        self.fuel.set(if self.depth.get() > 3 * MAX_DEPTH {
            0
        } else {
            self.fuel.get().saturating_sub(1)
        });
        require(*schema != false && self.fuel.get() > 0, || "no value is allowed here".into())?;
        if !schema.is_object() || (value.is_null() && schema["nullable"] == true) {
            return Ok(HashSet::new());
        }
        // The decoder writes such a number as text, to keep its digits.
        let exact =
            value.as_str().filter(|_| schema[EXACT] == true).and_then(|digits| digits.parse().ok());
        self.own_rules(
            schema,
            exact.as_ref().filter(|exact: &&Value| exact.is_number()).unwrap_or(value),
        )?;
        self.depth.set(self.depth.get() + 1);
        let verdict = self.combinations(schema, value).and_then(|seen| match value {
            Value::Array(items) => self.items(schema, items, seen),
            Value::Object(_) => self.entries(schema, value, seen),
            _ => Ok(seen),
        });
        self.depth.set(self.depth.get() - 1);
        verdict
    }

    fn own_rules(&self, schema: &Value, value: &Value) -> Result<(), String> {
        let is_typed =
            types(schema).next().is_none() || types(schema).any(|name| is_of_type(value, name));
        require(is_typed, || format!("expected the type {}", schema["type"]))?;
        let is = |other: &Value| canonical(other) == canonical(value);
        require(schema.get("const").is_none_or(is), || {
            format!("expected {}", shown(&schema["const"]))
        })?;
        let is_listed = schema.get("enum").is_none() || list(schema, "enum").iter().any(is);
        require(is_listed, || format!("expected one of {}", shown(&schema["enum"])))?;
        let measured = match value {
            Value::Number(number) => Measured::Number(Number::of(number)),
            Value::String(text) => Measured::Text(text),
            Value::Array(items) => Measured::Items(items.len()),
            Value::Object(entries) => Measured::Keys(entries.len()),
            _ => return Ok(()),
        };
        for constraint in &self.validator.constraints[&address(schema)] {
            let is_allowed = match (&constraint.rule, value) {
                (Rule::Unique, Value::Array(items)) => {
                    items.iter().map(canonical).collect::<HashSet<_>>().len() == items.len()
                }
                _ => constraint.allows(measured),
            };
            require(is_allowed, || format!("expected {}", constraint.expected))?;
        }
        Ok(())
    }

    /// The keywords that apply other schemas to the same value.
    fn combinations(&self, schema: &Value, value: &Value) -> Verdict {
        let mut seen = HashSet::new();
        if let Some(target) = schema["$ref"].as_str() {
            seen.extend(self.referred(target, value)?);
        }
        for member in list(schema, "allOf") {
            seen.extend(self.value(member, value)?);
        }
        for (keyword, most) in [("anyOf", usize::MAX), ("oneOf", 1)] {
            let (fits, misfits): (Vec<_>, Vec<_>) = list(schema, keyword)
                .iter()
                .map(|arm| self.value(arm, value))
                .partition(Result::is_ok);
            let reasons = || {
                misfits
                    .iter()
                    .filter_map(|misfit| misfit.clone().err())
                    .take(5)
                    .collect::<Vec<_>>()
                    .join("; or ")
            };
            require(!fits.is_empty() || misfits.is_empty(), || {
                excerpt(&reasons(), 300).into_owned()
            })?;
            require(fits.len() <= most, || {
                "it fits more than one of the alternatives, and must fit exactly one".into()
            })?;
            seen.extend(fits.into_iter().flatten().flatten());
        }
        if let Some(forbidden) = schema.get("not") {
            require(self.value(forbidden, value).is_err(), || {
                format!("it must not fit {}", shown(forbidden))
            })?;
        }
        if let Some(condition) = schema.get("if") {
            let met = self.value(condition, value);
            seen.extend(self.value(&schema[if met.is_ok() { "then" } else { "else" }], value)?);
            seen.extend(met.into_iter().flatten());
        }
        let dependencies = ["dependencies", "dependentRequired", "dependentSchemas"]
            .into_iter()
            .flat_map(|keyword| entries(&schema[keyword]));
        for (key, dependent) in dependencies.filter(|(key, _)| value.get(key).is_some()) {
            for name in dependent.as_array().into_iter().flatten().filter_map(Value::as_str) {
                require(value.get(name).is_some(), || {
                    format!("{name}: this field is required together with `{key}`")
                })?;
            }
            seen.extend(self.value(dependent, value)?);
        }
        Ok(seen)
    }

    fn items(&self, schema: &Value, items: &[Value], mut seen: HashSet<usize>) -> Verdict {
        // Before 2020, a tuple was a list under `items`.
        let (tuple, rest) = if schema["items"].is_array() {
            ("items", "additionalItems")
        } else {
            ("prefixItems", "items")
        };
        if let Some(wanted) = schema.get("contains") {
            let found: Vec<_> = (0..items.len())
                .filter(|index| self.value(wanted, &items[*index]).is_ok())
                .collect();
            let least = schema["minContains"].as_f64().unwrap_or(1.0);
            let most = schema["maxContains"].as_f64().unwrap_or(f64::INFINITY);
            let expected =
                || format!("expected from {least} to {most} items that fit {}", shown(wanted));
            require((least..=most).contains(&(found.len() as f64)), expected)?;
            seen.extend(found);
        }
        for (index, item) in items.iter().enumerate() {
            let unseen = || schema.get("unevaluatedItems").filter(|_| !seen.contains(&index));
            if let Some(own) = list(schema, tuple).get(index).or(schema.get(rest)).or_else(unseen) {
                self.value(own, item).map_err(|problem| format!("[{index}]: {problem}"))?;
                seen.insert(index);
            }
        }
        Ok(seen)
    }

    fn entries(&self, schema: &Value, object: &Value, mut seen: HashSet<usize>) -> Verdict {
        for name in list(schema, "required").iter().filter_map(Value::as_str) {
            require(object.get(name).is_some(), || format!("{name}: this field is required"))?;
        }
        for (index, (key, value)) in entries(object).enumerate() {
            let inside = |problem| format!("{}: {problem}", excerpt(key, 60));
            if let Some(names) = schema.get("propertyNames") {
                self.value(names, &Value::from(&**key)).map_err(inside)?;
            }
            let patterned = entries(&schema["patternProperties"])
                .filter(|(pattern, _)| self.validator.patterns[*pattern].is_match(key));
            let mut own: Vec<_> =
                patterned.map(|(_, schema)| schema).chain(schema["properties"].get(key)).collect();
            if own.is_empty() {
                let unseen = schema.get("unevaluatedProperties").filter(|_| !seen.contains(&index));
                own.extend(schema.get("additionalProperties").or(unseen));
            }
            for own in own {
                self.value(own, value).map_err(inside)?;
                seen.insert(index);
            }
        }
        Ok(seen)
    }
}

fn require(holds: bool, problem: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(problem()) }
}

fn address(schema: &Value) -> usize {
    std::ptr::from_ref(schema).addr()
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn shown(schema: &Value) -> String {
    excerpt(&schema.to_string(), 150).into_owned()
}

fn is_of_type(value: &Value, name: &str) -> bool {
    match name {
        "null" => value.is_null(),
        "boolean" => value.is_boolean(),
        "integer" => value.as_f64().is_some_and(|number| number.fract() == 0.0),
        "number" => value.is_number(),
        "string" => value.is_string(),
        "array" => value.is_array(),
        "object" => value.is_object(),
        // As in the normal form, a name that is no type, such as `any`, rules nothing out.
        _ => true,
    }
}

/// Text that is the same for equal values: `1.0` is `1`, and keys have no order.
pub(super) fn canonical(value: &Value) -> String {
    match value {
        Value::Number(number) if number.is_f64() => {
            (number.as_f64().unwrap_or_default() + 0.0).to_string()
        }
        Value::Array(items) => {
            format!("[{}]", items.iter().map(canonical).collect::<Vec<_>>().join(","))
        }
        Value::Object(entries) => {
            let mut entries: Vec<_> = entries
                .iter()
                .map(|(key, value)| format!("{key:?}:{}", canonical(value)))
                .collect();
            entries.sort();
            format!("{{{}}}", entries.join(","))
        }
        _ => value.to_string(),
    }
}
