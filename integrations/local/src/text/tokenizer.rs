//! Text to tokens, for chat models and embedding models alike.

use anyhow::{Error, Result};
use serde_json::Value;
use tokenizers::EncodeOptions;

/// It neither pads nor truncates, whatever its file says.
pub(crate) struct Tokenizer(tokenizers::Tokenizer);

impl Tokenizer {
    /// `definition` is what a `tokenizer.json` holds.
    pub(crate) fn new(definition: &Value) -> Result<Self> {
        tokenizers::from_str(&definition.to_string()).map(Self).map_err(Error::from_boxed)
    }

    pub(crate) fn encode(&self, text: &str) -> Result<Vec<u32>> {
        self.encode_with(text, EncodeOptions::no_specials())
    }

    /// The tokens that the model wants around each text.
    pub(crate) fn frame(&self) -> Result<Vec<u32>> {
        self.encode_with("", EncodeOptions::default())
    }

    fn encode_with(&self, text: &str, options: EncodeOptions) -> Result<Vec<u32>> {
        let options = options.without_padding().without_truncation();
        let mut tokens = Vec::new();
        self.0.encode_into(text, &options, &mut tokens).map_err(Error::from_boxed)?;
        Ok(tokens.iter().map(|token| token.id()).collect())
    }
}
