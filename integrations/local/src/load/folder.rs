//! Reads a model in the layout of the Hugging Face hub.

use std::collections::{BTreeMap, BTreeSet};
use std::f32::consts::TAU;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Parts;
use super::safetensors::Safetensors;
use crate::LoadError;
use crate::network::{Architecture, Config, Multipliers, Rope};

pub(crate) const CONFIG: &str = "config.json";
pub(crate) const TOKENIZER: &str = "tokenizer.json";
pub(crate) const TOKENIZER_CONFIG: &str = "tokenizer_config.json";
pub(crate) const GENERATION_CONFIG: &str = "generation_config.json";
pub(crate) const CHAT_TEMPLATE: &str = "chat_template.jinja";
pub(crate) const WEIGHT_INDEX: &str = "model.safetensors.index.json";

pub(super) fn read(folder: &Path) -> Result<Parts> {
    let config = config(folder)?;
    let settings: Value = json(folder, TOKENIZER_CONFIG)?;
    let token = |key: &str| {
        let token = &settings[key];
        token.get("content").unwrap_or(token).as_str().map(str::to_owned)
    };
    let chat_template = if folder.join(CHAT_TEMPLATE).exists() {
        Some(fs::read_to_string(folder.join(CHAT_TEMPLATE))?)
    } else {
        settings["chat_template"].as_str().map(str::to_owned)
    };
    Ok(Parts {
        config,
        tokenizer: json(folder, TOKENIZER)?,
        chat_template,
        start_token: token("bos_token"),
        end_token: token("eos_token"),
        other_end_tokens: end_tokens(folder)?,
        weights: Box::new(Safetensors::open(folder)?.in_gguf_layout()),
    })
}

/// The names of the safetensors files that make up the model.
pub(crate) fn weight_files(folder: &Path) -> Result<BTreeSet<String>> {
    #[derive(Deserialize)]
    struct Index {
        weight_map: BTreeMap<String, String>,
    }

    if !folder.join(WEIGHT_INDEX).exists() {
        return Ok(["model.safetensors".to_owned()].into());
    }
    let names: BTreeSet<_> =
        json::<Index>(folder, WEIGHT_INDEX)?.weight_map.into_values().collect();
    for name in &names {
        ensure!(
            Path::new(name).file_name() == Some(name.as_ref()),
            "{WEIGHT_INDEX} names `{name}`, which is outside the model's folder"
        );
    }
    Ok(names)
}

pub(crate) fn config(folder: &Path) -> Result<Config> {
    #[derive(Deserialize)]
    struct Sizes {
        vocab_size: usize,
        max_position_embeddings: usize,
        num_hidden_layers: usize,
        hidden_size: usize,
        intermediate_size: usize,
        shared_intermediate_size: Option<usize>,
        num_attention_heads: usize,
        num_key_value_heads: Option<usize>,
        head_dim: Option<usize>,
        rms_norm_eps: f32,
    }

    let file: Value = json(folder, CONFIG)?;
    let model_type =
        file["model_type"].as_str().with_context(|| format!("{CONFIG} has no model_type"))?;
    let architecture = Architecture::named(model_type)?;
    if file["use_sliding_window"] == true || file["quantization_config"].is_object() {
        bail!(LoadError::Unsupported(
            "models with sliding-window attention or quantised safetensors are not supported"
                .into()
        ));
    }
    let mut layer_types = file["layer_types"].as_array().into_iter().flatten();
    let is_hybrid =
        layer_types.any(|kind| kind == "mamba") || file["position_embedding_type"] == "nope";
    if is_hybrid || file["num_local_experts"].as_u64() > Some(0) {
        bail!(LoadError::Unsupported(
            "models with Mamba layers or experts are not supported".into()
        ));
    }
    let sizes = Sizes::deserialize(&file).with_context(|| format!("could not read {CONFIG}"))?;
    let heads = sizes.num_attention_heads;
    let head_width = sizes.head_dim.unwrap_or(sizes.hidden_size / heads.max(1));
    let multipliers =
        ["embedding_multiplier", "attention_multiplier", "residual_multiplier", "logits_scaling"];
    Ok(Config {
        architecture,
        vocabulary: sizes.vocab_size,
        context: sizes.max_position_embeddings,
        layers: sizes.num_hidden_layers,
        width: sizes.hidden_size,
        feed_forward_width: sizes.shared_intermediate_size.unwrap_or(sizes.intermediate_size),
        heads,
        key_heads: sizes.num_key_value_heads.unwrap_or(heads),
        head_width,
        norm_epsilon: sizes.rms_norm_eps,
        rope: rope(&file, head_width)?,
        multipliers: Multipliers::new(
            head_width,
            multipliers.map(|key| file[key].as_f64().map(|value| value as f32)),
        ),
    })
}

fn rope(config: &Value, head_width: usize) -> Result<Rope> {
    #[derive(Deserialize)]
    struct Llama3 {
        factor: f32,
        low_freq_factor: f32,
        high_freq_factor: f32,
        original_max_position_embeddings: f32,
    }

    // Version 5 of transformers moved the base and the scaling into `rope_parameters`.
    let parameters = config.get("rope_parameters").unwrap_or(&config["rope_scaling"]);
    let base = parameters["rope_theta"].as_f64().or(config["rope_theta"].as_f64());
    let mut rope = Rope::new(head_width, base.unwrap_or(10_000.0) as f32);
    match parameters["rope_type"].as_str().or(parameters["type"].as_str()) {
        None | Some("default") => {}
        Some("llama3") => {
            let scaling = Llama3::deserialize(parameters)?;
            let band = scaling.high_freq_factor - scaling.low_freq_factor;
            for frequency in &mut rope.frequencies {
                let turns = scaling.original_max_position_embeddings * *frequency / TAU;
                let unscaled = ((turns - scaling.low_freq_factor) / band).clamp(0.0, 1.0);
                *frequency *= unscaled + (1.0 - unscaled) / scaling.factor;
            }
        }
        Some(other) => bail!(Rope::unsupported_scaling(other)),
    }
    Ok(rope)
}

fn end_tokens(folder: &Path) -> Result<Vec<u32>> {
    let name = if folder.join(GENERATION_CONFIG).exists() { GENERATION_CONFIG } else { CONFIG };
    Ok(match &json::<Value>(folder, name)?["eos_token_id"] {
        Value::Null => Vec::new(),
        ids @ Value::Array(_) => Vec::deserialize(ids)?,
        id => vec![u32::deserialize(id)?],
    })
}

pub(crate) fn json<T: DeserializeOwned>(folder: &Path, name: &str) -> Result<T> {
    let read = || anyhow::Ok(serde_json::from_slice(&fs::read(folder.join(name))?)?);
    read().with_context(|| format!("could not read {name}"))
}
