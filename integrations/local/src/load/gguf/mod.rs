//! Reads a model from the metadata of a GGUF file.

mod tensors;

use std::path::Path;

use anyhow::{Context, Result, bail};
use candle_core::quantized::gguf_file::{Content, Value};
use candle_core::quantized::tokenizer::TokenizerFromGguf;
use candle_tokenizers::Tokenizer;
use serde_json::json;

use self::tensors::GgufFile;
use super::Parts;
use crate::network::{Architecture, Config, Multipliers, Rope, Weights};
use crate::text::Vocabulary;

pub(super) fn read(path: &Path) -> Result<Parts> {
    let mut weights = GgufFile::open(path)?;
    let config = config(&weights)?;
    let tokenizer = tokenizer(&mut weights.header)?;
    let header = &weights.header;
    let tokens = entry(header, "tokenizer.ggml.tokens")?.to_vec()?;
    let id = |role| number(header, &format!("tokenizer.ggml.{role}_token_id")).ok();
    let token = |role| tokens.get(id(role)?)?.to_string().ok().cloned();
    Ok(Parts {
        config,
        tokenizer,
        chat_template: text(header, "tokenizer.chat_template").ok().map(str::to_owned),
        start_token: token("bos"),
        end_token: token("eos"),
        other_end_tokens: ["eot", "eom"]
            .into_iter()
            .filter_map(|role| id(role)?.try_into().ok())
            .collect(),
        weights: Box::new(weights),
    })
}

fn config(file: &GgufFile) -> Result<Config> {
    let (header, weights): (_, &dyn Weights) = (&file.header, file);
    let name = text(header, "general.architecture")?;
    let architecture = Architecture::named(name)?;
    let size = |key| number(header, &format!("{name}.{key}"));
    let real = |key| anyhow::Ok(entry(header, &format!("{name}.{key}"))?.to_f32()?);

    let (width, heads) = (size("embedding_length")?, size("attention.head_count")?);
    let head_width = size("attention.key_length").unwrap_or(width / heads.max(1));
    let scaling = text(header, &format!("{name}.rope.scaling.type")).unwrap_or("none");
    if scaling != "none" {
        bail!(Rope::unsupported_scaling(scaling));
    }
    let mut rope = Rope::new(head_width, real("rope.freq_base").unwrap_or(10_000.0));
    // Converters to GGUF reorder the query and key rows of Granite and Llama, but not of Qwen.
    rope.interleaved = matches!(architecture, Architecture::Granite | Architecture::Llama);
    let divisors =
        weights.optional("rope_freqs.weight", |name| weights.floats(name, &[head_width / 2]))?;
    for (frequency, divisor) in rope.frequencies.iter_mut().zip(divisors.unwrap_or_default()) {
        *frequency /= divisor;
    }
    let multipliers = ["embedding_scale", "attention.scale", "residual_scale", "logit_scale"];
    Ok(Config {
        architecture,
        vocabulary: entry(header, "tokenizer.ggml.tokens")?.to_vec()?.len(),
        context: size("context_length")?,
        layers: size("block_count")?,
        width,
        feed_forward_width: size("feed_forward_length")?,
        heads,
        key_heads: size("attention.head_count_kv").unwrap_or(heads),
        head_width,
        norm_epsilon: real("attention.layer_norm_rms_epsilon")?,
        rope,
        multipliers: Multipliers::new(head_width, multipliers.map(|key| real(key).ok())),
    })
}

fn tokenizer(header: &mut Content) -> Result<serde_json::Value> {
    const SPLITTER: &str = "tokenizer.ggml.pre";

    if text(header, "tokenizer.ggml.model")? != "gpt2" {
        bail!(Vocabulary::unsupported());
    }
    let splitter = text(header, SPLITTER).unwrap_or("default").to_owned();
    if matches!(&*splitter, "llama-bpe" | "dbrx") {
        // candle knows this splitter only by a third name.
        header.metadata.insert(SPLITTER.into(), Value::String("llama3".into()));
    }
    let mut tokenizer = serde_json::to_value(Tokenizer::from_gguf(header)?)?;
    let pre_tokenizer = &mut tokenizer["pre_tokenizer"];
    if pre_tokenizer["type"] == "ByteLevel" {
        // candle's default puts a space before every text, which these models never saw.
        pre_tokenizer["add_prefix_space"] = false.into();
    }
    if splitter == "smollm" {
        let digits = json!({"type": "Digits", "individual_digits": true});
        *pre_tokenizer = json!({"type": "Sequence", "pretokenizers": [digits, pre_tokenizer]});
    }
    Ok(tokenizer)
}

fn entry<'a>(header: &'a Content, key: &str) -> Result<&'a Value> {
    header.metadata.get(key).with_context(|| format!("the file has no {key}"))
}

fn text<'a>(header: &'a Content, key: &str) -> Result<&'a str> {
    Ok(entry(header, key)?.to_string()?)
}

fn number(header: &Content, key: &str) -> Result<usize> {
    Ok(entry(header, key)?.to_u64()?.try_into()?)
}
