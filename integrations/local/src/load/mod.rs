//! Turns a folder or a GGUF file into an engine.

pub(crate) mod folder;
#[cfg(feature = "gguf")]
mod gguf;
pub(crate) mod safetensors;

use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use crate::engine::Engine;
use crate::network::{Config, Network, Weights};
use crate::text::{ChatTemplate, Vocabulary};
use crate::threads::compute;

/// What both layouts provide.
pub(crate) struct Parts {
    pub config: Config,
    pub weights: Box<dyn Weights>,
    /// In the form of `tokenizer.json`.
    tokenizer: Value,
    chat_template: Option<String>,
    start_token: Option<String>,
    end_token: Option<String>,
    other_end_tokens: Vec<u32>,
}

pub(crate) fn parts(path: &Path) -> Result<Parts> {
    if path.metadata()?.is_dir() {
        return folder::read(path);
    }
    #[cfg(feature = "gguf")]
    return gguf::read(path);
    #[cfg(not(feature = "gguf"))]
    Err(crate::LoadError::Unsupported("a GGUF file needs the feature `gguf`".into()).into())
}

pub(crate) fn engine(path: &Path) -> Result<Engine> {
    let parts = parts(path)?;
    let size = parts.config.vocabulary;
    let end_token = parts.end_token.as_deref();
    let (network, vocabulary) = compute(|| {
        rayon::join(
            || Network::load(parts.config, &*parts.weights),
            || Vocabulary::new(parts.tokenizer, size, end_token, parts.other_end_tokens),
        )
    });
    let template = ChatTemplate::new(parts.chat_template, parts.start_token, parts.end_token)?;
    Engine::new(network?, vocabulary?, template)
}
