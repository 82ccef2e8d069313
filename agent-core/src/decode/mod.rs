//! Turns model text into a typed value: the one decoder of tool arguments and output.
//!
//! It repairs what has exactly one reading, and refuses the rest with every wrong path named.

mod alias;
pub(crate) mod calls;
mod candidates;
mod clean;
mod conform;
mod constraint;
mod format;
mod hidden_errors;
mod number;
mod parse;
mod prose;
pub(crate) mod reasoning;
mod sample;
mod serde_rules;
mod tree;
mod validator;

use std::fmt;
use std::sync::Arc;

pub(crate) use candidates::unfenced;
pub(crate) use parse::{Cause, Json, MAX_DEPTH, parse_prefix, parse_whole, unescape};
use serde::de::DeserializeOwned;
use serde_json::Value;
pub(crate) use serde_rules::without_decoys;
use tree::SchemaTree;
use validator::Validator;

use crate::Error;
use crate::model::{ToolSpec, unusable_schema};
use crate::schema::Origin;

/// The most bytes of one reply, call or tool result.
pub(crate) const MAX_TEXT: usize = 16 << 20;
const MOST_PROBLEMS_SHOWN: usize = 50;

/// Deserialises clean JSON into the target type, and keeps the value.
pub(crate) type Accept<'a> = &'a mut dyn FnMut(&str) -> Result<(), serde_json::Error>;

/// One thing that is wrong with a reply.
#[derive(Clone, Debug)]
struct Problem {
    path: String,
    message: String,
}

/// Everything that is wrong with a reply, in words for the model.
#[derive(Clone, Debug)]
pub(crate) struct Invalid(Vec<Problem>);

impl Invalid {
    pub(crate) fn whole(message: impl Into<String>) -> Self {
        Self(vec![Problem { path: String::new(), message: message.into() }])
    }

    /// Whether the value had the right form, and only parts of it are wrong.
    pub(crate) fn is_in_parts(&self) -> bool {
        self.0.iter().all(|problem| !problem.path.is_empty())
    }
}

impl fmt::Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, Problem { path, message }) in
            self.0.iter().take(MOST_PROBLEMS_SHOWN).enumerate()
        {
            let separator = if index == 0 { "" } else { "\n" };
            let colon = if path.is_empty() { "" } else { ": " };
            write!(f, "{separator}- {path}{colon}{message}")?;
        }
        if self.0.len() > MOST_PROBLEMS_SHOWN {
            write!(f, "\n- and more")?;
        }
        Ok(())
    }
}

#[derive(Debug)]
pub(crate) struct Decoder {
    tree: SchemaTree,
    /// For a schema that was written as JSON.
    validator: Option<Validator>,
}

impl Decoder {
    /// Compiles a schema in normal form. `original` is `None` for a Rust type's.
    pub(crate) fn new(schema: &Value, original: Option<Arc<Value>>) -> Result<Self, String> {
        let tree = SchemaTree::compile(
            schema,
            if original.is_some() { Origin::Written } else { Origin::Derived },
        )?;
        if original.is_none() {
            serde_rules::check_variants(&tree)?;
        }
        Ok(Self { tree, validator: original.map(Validator::new).transpose()? })
    }

    pub(crate) fn decode<T: DeserializeOwned>(&self, text: &str) -> Result<T, Invalid> {
        let mut value = None;
        self.read(text, &mut |json| from_checked(json).map(|read| value = Some(read)))?;
        Ok(value.expect("`read` ends on a call of `accept` that succeeded"))
    }

    /// On success, the last call of `accept` had the reply's value. Earlier calls are probes.
    pub(crate) fn read(&self, text: &str, accept: Accept<'_>) -> Result<(), Invalid> {
        if text.len() > MAX_TEXT {
            return Err(Invalid::whole(format!(
                "the reply is longer than the limit of {} MiB",
                MAX_TEXT >> 20
            )));
        }
        let Some(validator) = &self.validator else { return self.repair(text, accept) };
        let accept = &mut |json: &str| validator.check(json).and_then(|()| accept(json));
        // The normal form is stricter in places, so it must not refuse what is valid as it stands.
        let is_unambiguous = || parse_whole(text).is_some_and(|value| !value.repeats_a_key());
        self.repair(text, accept).or_else(|invalid| {
            if is_unambiguous() && accept(text).is_ok() { Ok(()) } else { Err(invalid) }
        })
    }

    /// Checks clean JSON by the rules of the schema as it was written.
    pub(crate) fn validate(&self, json: &str) -> Result<(), serde_json::Error> {
        self.validator.as_ref().map_or(Ok(()), |validator| validator.check(json))
    }

    fn repair(&self, text: &str, accept: Accept<'_>) -> Result<(), Invalid> {
        if clean::is_clean(&self.tree, text) && accept(text).is_ok() {
            return Ok(());
        }
        let json = candidates::only_reading(&self.tree, text, accept)?;
        // What remains is a rule of the type's own `Deserialize`, such as a parsed string.
        accept(&json).map_err(|error| {
            let read = if error.line() == 0 {
                ""
            } else {
                &json[..json.floor_char_boundary(error.column())]
            };
            // The parser may have read on to the next item.
            let read = read.trim_end_matches(',');
            let message =
                crate::text::excerpt(&without_position(error).to_string(), 300).into_owned();
            Invalid(vec![Problem { path: parse::path_at_end(read), message }])
        })
    }

    /// The JSON of a small value that fits the schema, where no pattern stands in the way.
    pub(crate) fn sample(&self) -> String {
        sample::sample(&self.tree, self.tree.root).unwrap_or_default().to_string()
    }
}

impl ToolSpec {
    pub(crate) fn decoder(&self) -> Result<&Decoder, Error> {
        let compiled = match self.compiled.get() {
            Some(compiled) => compiled,
            None => {
                let decoder = Decoder::new(self.schema(), self.original.clone())
                    .map_err(|reason| unusable_schema(self.name(), &reason))?;
                self.compiled.get_or_init(|| Arc::new(decoder))
            }
        };
        Ok(compiled.downcast_ref().expect("only a decoder is kept there"))
    }

    /// Whether `text` reads as its arguments.
    pub(crate) fn takes(&self, text: &str) -> bool {
        self.decoder().is_ok_and(|decoder| decoder.read(text, &mut |_| Ok(())).is_ok())
    }
}

/// Deserialises JSON whose nesting has been checked.
pub(crate) fn from_checked<T: DeserializeOwned>(json: &str) -> Result<T, serde_json::Error> {
    let mut deserializer = serde_json::Deserializer::from_str(json);
    deserializer.disable_recursion_limit();
    let value = T::deserialize(&mut deserializer)?;
    deserializer.end()?;
    hidden_errors::find::<T>(json).map_or(Ok(value), |error| Err(serde::de::Error::custom(error)))
}

/// For an error in text that the model did not write as it stands.
pub(crate) fn without_position(error: serde_json::Error) -> serde_json::Error {
    let message = error.to_string();
    serde::de::Error::custom(
        message.rsplit_once(" at line ").map_or(&*message, |(message, _)| message),
    )
}
