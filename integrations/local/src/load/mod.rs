//! Turns a folder or a GGUF file into an engine.

pub(crate) mod folder;
mod gguf;
pub(crate) mod quantise;

use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use crate::engine::Engine;
use crate::network::{Config, Network, Weights};
use crate::text::{ChatTemplate, Vocabulary};

/// What both layouts provide.
pub(crate) struct Parts {
    pub config: Config,
    pub weights: Weights,
    /// In the form of `tokenizer.json`.
    tokenizer: Value,
    chat_template: Option<String>,
    start_token: Option<String>,
    end_token: Option<String>,
    other_end_tokens: Vec<u32>,
}

/// Reads the model at `path`. A folder's weights are quantised once, into `quantised_dir`.
pub(crate) fn parts(path: &Path, quantised_dir: &Path) -> Result<Parts> {
    if path.is_dir() { folder::read(path, quantised_dir) } else { gguf::read(path) }
}

pub(crate) fn engine(path: &Path, quantised_dir: &Path) -> Result<Engine> {
    let parts = parts(path, quantised_dir)?;
    let size = parts.config.vocabulary;
    let end_token = parts.end_token.as_deref();
    let (network, vocabulary) = candle_core::utils::with_threadpool(|| {
        rayon::join(
            || Network::load(parts.config, &parts.weights),
            || Vocabulary::new(parts.tokenizer, size, end_token, parts.other_end_tokens),
        )
    });
    let template = ChatTemplate::new(parts.chat_template, parts.start_token, parts.end_token)?;
    Engine::new(network?, vocabulary?, template)
}
