//! Renders a conversation with the model's own Jinja template, as Python's `transformers` does.

use std::io;

use anyhow::{Context, Result};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Kwargs, Serde};
use minijinja::{Environment, Error, ErrorKind, context};
use serde::Serialize;
use serde_json::ser::{Formatter, PrettyFormatter};
use serde_json::{Serializer, Value};

use super::Vocabulary;
use crate::LoadError;

const NAME: &str = "chat template";

/// Messages and tools in the form that templates take, which is that of OpenAI's Chat Completions.
#[derive(Clone, Default)]
pub(crate) struct Conversation {
    pub messages: Vec<Value>,
    pub tools: Vec<Value>,
}

pub(crate) struct ChatTemplate(Environment<'static>);

impl ChatTemplate {
    pub(crate) fn new(
        source: Option<String>,
        start_token: Option<String>,
        end_token: Option<String>,
    ) -> Result<Self> {
        let source = source.ok_or_else(|| {
            LoadError::Unsupported(
                "the model has no chat template; use its instruction-tuned version".into(),
            )
        })?;
        let mut jinja = Environment::new();
        jinja.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
        jinja.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        jinja.add_function("raise_exception", |message: String| {
            Err::<(), _>(Error::new(ErrorKind::InvalidOperation, message))
        });
        jinja.add_filter("tojson", to_json);
        jinja.add_global("bos_token", start_token.unwrap_or_default());
        jinja.add_global("eos_token", end_token.unwrap_or_default());
        // A grammar applies from the first token, which leaves no room to think aloud.
        jinja.add_global("enable_thinking", false);
        jinja.add_template_owned(NAME, source).context("could not parse the chat template")?;
        Ok(Self(jinja))
    }

    /// The tokens that lead up to the assistant's next turn.
    pub(crate) fn prompt(
        &self,
        conversation: &Conversation,
        vocabulary: &Vocabulary,
    ) -> Result<Vec<u32>> {
        let escape_all =
            |values: &[Value]| values.iter().map(|value| escaped(value, vocabulary)).collect();
        let escaped = Conversation {
            messages: escape_all(&conversation.messages),
            tools: escape_all(&conversation.tools),
        };
        vocabulary.encode_prompt(&self.render(&escaped, true)?)
    }

    pub(crate) fn render(
        &self,
        Conversation { messages, tools }: &Conversation,
        add_generation_prompt: bool,
    ) -> Result<String> {
        let (messages, tools) = (Serde(messages), Serde((!tools.is_empty()).then_some(tools)));
        let rendered =
            self.0.get_template(NAME)?.render(context! { messages, tools, add_generation_prompt });
        rendered.context("the chat template refused the conversation")
    }
}

/// The same value, in none of whose strings a control token will be found.
fn escaped(value: &Value, vocabulary: &Vocabulary) -> Value {
    match value {
        Value::String(text) => vocabulary.escape(text).into(),
        Value::Array(items) => items.iter().map(|item| escaped(item, vocabulary)).collect(),
        Value::Object(fields) => fields
            .iter()
            .map(|(key, value)| (vocabulary.escape(key), escaped(value, vocabulary)))
            .collect(),
        other => other.clone(),
    }
}

/// Python's `json.dumps`, which models saw in training. Jinja's own filter has no spaces, and
/// escapes for HTML.
fn to_json(value: minijinja::Value, options: Kwargs) -> Result<String, Error> {
    let mut json = Vec::new();
    let written = match options.get::<Option<usize>>("indent")? {
        Some(width) => value.serialize(&mut Serializer::with_formatter(
            &mut json,
            PrettyFormatter::with_indent(&vec![b' '; width]),
        )),
        None => value.serialize(&mut Serializer::with_formatter(&mut json, Spaced)),
    };
    written.map_err(|error| Error::new(ErrorKind::BadSerialization, error.to_string()))?;
    Ok(String::from_utf8_lossy(&json).into_owned())
}

struct Spaced;

impl Formatter for Spaced {
    fn begin_array_value<W: ?Sized + io::Write>(
        &mut self,
        writer: &mut W,
        is_first: bool,
    ) -> io::Result<()> {
        writer.write_all(if is_first { b"" } else { b", " })
    }

    fn begin_object_key<W: ?Sized + io::Write>(
        &mut self,
        writer: &mut W,
        is_first: bool,
    ) -> io::Result<()> {
        self.begin_array_value(writer, is_first)
    }

    fn begin_object_value<W: ?Sized + io::Write>(&mut self, writer: &mut W) -> io::Result<()> {
        writer.write_all(b": ")
    }
}
