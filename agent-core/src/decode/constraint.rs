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
                // OpenAPI 3.0 makes a bound exclusive with a flag beside it.
                ("minimum", Some(bound), _) => {
                    Rule::Bound(bound, Ordering::Greater, schema["exclusiveMinimum"] != true)
                }
                ("maximum", Some(bound), _) => {
                    Rule::Bound(bound, Ordering::Less, schema["exclusiveMaximum"] != true)
                }
                ("exclusiveMinimum", Some(bound), _) => {
                    Rule::Bound(bound, Ordering::Greater, false)
                }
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
                Rule::Bound(_, Ordering::Greater, false) => format!("more than {value}"),
                Rule::Bound(_, _, false) => format!("less than {value}"),
                _ => describe::limit(keyword, value).unwrap_or_else(|| "at least 0".into()),
            };
            all.push(Self { rule, expected });
        }
        Ok(all)
    }

    pub fn allows(&self, value: Measured<'_>) -> bool {
        match (&self.rule, value) {
            (Rule::Bound(bound, side, inclusive), Measured::Number(number)) => {
                match number.compare(*bound) {
                    Ordering::Equal => *inclusive,
                    found => found == *side,
                }
            }
            (
                Rule::MultipleOf(Number::Integer(step)),
                Measured::Number(Number::Integer(number)),
            ) => number.checked_rem(*step).unwrap_or(0) == 0,
            (Rule::MultipleOf(step), Measured::Number(number)) => {
                let steps = number.float() / step.float();
                (steps - steps.round()).abs() <= 1e-12 * steps.abs().max(1.0)
            }
            (Rule::Characters(least, most), Measured::Text(text)) => {
                (*least..=*most).contains(&text.chars().count())
            }
            (Rule::Items(least, most), Measured::Items(count))
            | (Rule::Keys(least, most), Measured::Keys(count)) => (*least..=*most).contains(&count),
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
        let regex = Regex::new(&from_javascript(pattern));
        regex
            .map(Self)
            .map_err(|error| format!("the pattern /{pattern}/ cannot be checked: {error}"))
    }

    /// Text on which a pattern with lookaround would backtrack for too long does not match.
    pub fn is_match(&self, text: &str) -> bool {
        self.0.is_match(text).unwrap_or(false)
    }

    pub fn as_str(&self) -> &str {
        self.0.as_str()
    }
}

/// JSON Schema's patterns are JavaScript's, in which `\d` is ASCII and classes do not nest.
fn from_javascript(pattern: &str) -> String {
    let (mut translated, mut rest, mut in_class) = (String::new(), pattern, false);
    while let Some(first) = rest.chars().next() {
        let length = rest.chars().take(if first == '\\' { 2 } else { 1 }).map(char::len_utf8).sum();
        let (piece, after) =
            rest.split_at(if !in_class && rest.starts_with("[^]") { 3 } else { length });
        let follows_set = [r"\w", r"\s", "0-9"].iter().any(|set| translated.ends_with(set));
        translated += match piece {
            "[^]" => r"[\s\S]",
            r"\d" if in_class => "0-9",
            r"\d" => "[0-9]",
            // A pattern from a Rust attribute may hold a class such as `[:alpha:]`.
            "[" if in_class && !after.starts_with(':') => r"\[",
            "-" if in_class && follows_set => r"\-",
            _ => piece,
        };
        in_class = piece == "[" || (in_class && (piece != "]" || translated.ends_with(":]")));
        rest = after;
    }
    translated
}
