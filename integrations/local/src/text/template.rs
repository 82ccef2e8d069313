use anyhow::{Context, Result};
use minijinja::{Environment, Error, ErrorKind, context};

use super::Vocabulary;
use crate::LoadError;

const NAME: &str = "chat template";

pub(crate) struct Turn {
    pub role: &'static str,
    pub text: String,
}

/// The model's own Jinja template for conversations.
pub(crate) struct ChatTemplate(Environment<'static>);

impl ChatTemplate {
    pub(crate) fn new(source: Option<String>, start_token: Option<String>, end_token: Option<String>) -> Result<Self> {
        let source = source.ok_or_else(|| {
            LoadError::Unsupported("the model has no chat template; use its instruction-tuned version".into())
        })?;
        let mut jinja = Environment::new();
        jinja.set_trim_blocks(true);
        jinja.set_lstrip_blocks(true);
        jinja.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        jinja.add_function("raise_exception", |message: String| {
            Err::<(), _>(Error::new(ErrorKind::InvalidOperation, message))
        });
        jinja.add_global("bos_token", start_token.unwrap_or_default());
        jinja.add_global("eos_token", end_token.unwrap_or_default());
        jinja.add_global("add_generation_prompt", true);
        // A grammar applies from the first token, which leaves no room to think aloud.
        jinja.add_global("enable_thinking", false);
        jinja.add_template_owned(NAME, source).context("could not parse the chat template")?;
        Ok(Self(jinja))
    }

    /// The tokens that lead up to the assistant's next turn.
    pub(crate) fn prompt(&self, turns: &[Turn], vocabulary: &Vocabulary) -> Result<Vec<u32>> {
        let messages: Vec<_> =
            turns.iter().map(|turn| context! { role => turn.role, content => vocabulary.escape(&turn.text) }).collect();
        let rendered = self.0.get_template(NAME)?.render(context! { messages });
        vocabulary.encode_prompt(&rendered.context("the chat template refused the conversation")?)
    }
}
