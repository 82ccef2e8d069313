//! The steps around the network, as sentence-transformers takes them: tokens in, one pooled vector
//! out.

use std::path::Path;

use anyhow::{Result, anyhow, bail};
use ndarray::Axis;
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::bert::{Bert, Config};
use crate::LoadError;
use crate::hub::Layout;
use crate::load::folder::{CONFIG, TOKENIZER, json};
use crate::text::Tokenizer;
use crate::threads::compute;

const MODULES: &str = "modules.json";
const POOLING: &str = "1_Pooling/config.json";
const SENTENCE_CONFIG: &str = "sentence_bert_config.json";

pub(super) const LAYOUT: Layout = Layout {
    required: &[CONFIG, MODULES, POOLING, SENTENCE_CONFIG, TOKENIZER],
    optional: &[],
    check: |folder| supported_config(folder).map(drop),
};

pub(super) struct Encoder {
    tokenizer: Tokenizer,
    network: Bert,
    /// The tokens that open and close a window.
    marks: [u32; 2],
    /// The most tokens between them.
    window: usize,
}

impl Encoder {
    pub fn load(folder: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct SentenceConfig {
            max_seq_length: usize,
        }

        let config = supported_config(folder)?;
        let longest = json::<SentenceConfig>(folder, SENTENCE_CONFIG)?.max_seq_length;
        let tokenizer = Tokenizer::new(&json(folder, TOKENIZER)?)?;
        let marks = tokenizer
            .frame()?
            .try_into()
            .map_err(|_| anyhow!("{TOKENIZER} does not frame a text as BERT does"))?;
        let window = longest.saturating_sub(2).max(1);
        Ok(Self { tokenizer, network: Bert::load(folder, &config)?, marks, window })
    }

    /// Each text is encoded alone, so that its vector does not depend on its batch.
    pub fn encode_all(&self, texts: &[String]) -> Result<Vec<Vec<f32>>> {
        compute(|| texts.par_iter().map(|text| self.encode(text)).collect())
    }

    fn encode(&self, text: &str) -> Result<Vec<f32>> {
        let tokens = self.tokenizer.encode(text)?;
        let [open, close] = self.marks;
        let sum_of = |tokens: &[u32]| {
            anyhow::Ok(
                self.network.forward(&[&[open], tokens, &[close]].concat())?.sum_axis(Axis(0)),
            )
        };
        let mut windows = tokens.chunks(self.window);
        let mut sum = sum_of(windows.next().unwrap_or_default())?;
        for window in windows {
            sum += &sum_of(window)?;
        }
        // The mean points the same way as the sum.
        Ok((&sum / sum.dot(&sum).sqrt()).to_vec())
    }
}

/// Any other pipeline would run, and give wrong vectors.
fn supported_config(folder: &Path) -> Result<Config> {
    let config: Value = json(folder, CONFIG)?;
    let is_bert = config["model_type"] == "bert"
        && config["hidden_act"] == "gelu"
        && config.get("position_embedding_type").is_none_or(|kind| kind == "absolute");

    let is_known = |module: &Value| {
        let step = module["type"].as_str().and_then(|name| name.rsplit('.').next());
        matches!(step, Some("Transformer" | "Pooling" | "Normalize"))
    };
    let has_known_steps = json::<Vec<Value>>(folder, MODULES)?.iter().all(is_known);

    let pooling: Map<String, Value> = json(folder, POOLING)?;
    let modes =
        pooling.iter().filter(|(key, is_on)| key.starts_with("pooling_mode_") && **is_on == true);
    let takes_mean = modes.map(|(key, _)| key).eq(["pooling_mode_mean_tokens"])
        || pooling.get("pooling_mode").is_some_and(|mode| mode == "mean");

    if !(is_bert && has_known_steps && takes_mean) {
        bail!(LoadError::Unsupported(
            "an embedding model must be a BERT network with mean pooling alone".into()
        ));
    }
    json(folder, CONFIG)
}
