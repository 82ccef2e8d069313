//! The ranges, lengths, patterns and formats that a schema declares and serde ignores.

use std::cmp::Ordering;

use fancy_regex::Regex;
use serde_json::Value;

use super::format::Format;
use super::number::Number;
use crate::schema::describe;

#[derive(Debug)]
pub(super) struct Constraint {
    pub rule: Rule,
    /// The rule in words.
    pub expected: String,
}

#[derive(Debug)]
pub(super) enum Rule {
    /// A bound, the side of it on which values lie, and whether the bound itself is allowed.
    Bound(Number, Ordering, bool),
    MultipleOf(Number),
    Characters(usize, usize),
    Items(usize, usize),
    Keys(usize, usize),
    Unique,
    Pattern(Pattern),
    Format(Format),
}

/// The aspect of a value that a rule looks at.
#[derive(Clone, Copy)]
pub(super) enum Measured<'a> {
    Number(Number),
    Text(&'a str),
    Items(usize),
    Keys(usize),
}

impl Constraint {
    pub fn all(schema: &Value) -> Result<Vec<Self>, String> {
        let mut all = Vec::new();
        for (keyword, value) in schema.as_object().into_iter().flatten() {
            let number = value.as_number().map(Number::of);
            let count = value.as_f64().map_or(0, |count| count as usize);
            let rule = match (keyword.as_str(), number, value.as_str()) {
                ("minimum", Some(bound), _) => Rule::Bound(bound, Ordering::Greater, true),
                ("maximum", Some(bound), _) => Rule::Bound(bound, Ordering::Less, true),
                ("exclusiveMinimum", Some(bound), _) => Rule::Bound(bound, Ordering::Greater, false),
                ("exclusiveMaximum", Some(bound), _) => Rule::Bound(bound, Ordering::Less, false),
                ("multipleOf", Some(step), _) => Rule::MultipleOf(step),
                ("minLength", Some(_), _) => Rule::Characters(count, usize::MAX),
                ("maxLength", Some(_), _) => Rule::Characters(0, count),
                ("minItems", Some(_), _) => Rule::Items(count, usize::MAX),
                ("maxItems", Some(_), _) => Rule::Items(0, count),
                ("minProperties", Some(_), _) => Rule::Keys(count, usize::MAX),
                ("maxProperties", Some(_), _) => Rule::Keys(0, count),
                ("uniqueItems", ..) if *value == true => Rule::Unique,
                ("pattern", _, Some(pattern)) => Rule::Pattern(Pattern::new(pattern)?),
                ("format", _, Some(name)) => match Format::named(name) {
                    Some(format) => Rule::Format(format),
                    None => continue,
                },
                _ => continue,
            };
            let expected = match &rule {
                Rule::Format(format) => format.expected(),
                _ => describe::limit(keyword, value).unwrap_or_else(|| "at least 0".into()),
            };
            all.push(Self { rule, expected });
        }
        Ok(all)
    }

    pub fn allows(&self, value: Measured<'_>) -> bool {
        match (&self.rule, value) {
            (Rule::Bound(bound, side, inclusive), Measured::Number(number)) => match number.compare(*bound) {
                Ordering::Equal => *inclusive,
                found => found == *side,
            },
            (Rule::MultipleOf(Number::Integer(step)), Measured::Number(Number::Integer(number))) => {
                number.checked_rem(*step).unwrap_or(0) == 0
            }
            (Rule::MultipleOf(step), Measured::Number(number)) => {
                let steps = number.float() / step.float();
                (steps - steps.round()).abs() <= 1e-12 * steps.abs().max(1.0)
            }
            (Rule::Characters(least, most), Measured::Text(text)) => (*least..=*most).contains(&text.chars().count()),
            (Rule::Items(least, most), Measured::Items(count)) | (Rule::Keys(least, most), Measured::Keys(count)) => {
                (*least..=*most).contains(&count)
            }
            (Rule::Pattern(pattern), Measured::Text(text)) => pattern.is_match(text),
            (Rule::Format(format), value) => format.allows(value),
            _ => true,
        }
    }
}

#[derive(Debug)]
pub(super) struct Pattern(Regex);

impl Pattern {
    pub fn new(pattern: &str) -> Result<Self, String> {
        // In JSON Schema `\d` is an ASCII digit; in this library it is a digit of any script.
        let ascii: Vec<_> = pattern.split(r"\\").map(|piece| piece.replace(r"\d", "[0-9]")).collect();
        let regex = Regex::new(&ascii.join(r"\\"));
        regex.map(Self).map_err(|error| format!("the pattern /{pattern}/ cannot be checked: {error}"))
    }

    /// Text on which a pattern with lookaround would backtrack for too long does not match.
    pub fn is_match(&self, text: &str) -> bool {
        self.0.is_match(text).unwrap_or(false)
    }

    pub fn as_str(&self) -> &str {
        self.0.as_str()
    }
}
