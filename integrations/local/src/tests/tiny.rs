//! Tiny models with arbitrary weights and a vocabulary of little more than bytes.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use candle_core::quantized::{GgmlDType, QTensor, gguf_file};
use candle_core::{Device, Tensor};
use candle_tokenizers::pre_tokenizers::byte_level::ByteLevel;
use serde::Deserialize;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::engine::Engine;
use crate::load::safetensors::Safetensors;
use crate::load::{self, folder};
use crate::network::{Rope, Weights};

pub(super) const START: u32 = 0;
pub(super) const END: u32 = 1;
const CONTROLS: [&str; 2] = ["<|start|>", "<|end|>"];
/// `Ġ` spells a space.
const MERGES: [(&str, &str); 3] = [("Ġ", "\""), ("\"", "."), ("\"", ":")];
const TEMPLATE: &str = "{% for m in messages %}<|start|>{{ m.role.strip() }}\n{{ m.content }}{{ eos_token }}{% endfor %}\
    {% if add_generation_prompt %}<|start|>assistant\n{% endif %}";

#[derive(Deserialize)]
pub(super) struct Reference {
    pub config: Value,
    pub logits: Vec<f32>,
}

pub(super) fn references() -> Vec<Reference> {
    serde_json::from_str(include_str!("reference.json")).unwrap()
}

pub(super) struct Tiny {
    root: TempDir,
    config: Value,
}

impl Tiny {
    pub(super) fn llama() -> Self {
        Self::new(references().remove(0).config)
    }

    pub(super) fn new(config: Value) -> Self {
        let tiny = Self { root: TempDir::new().unwrap(), config };
        fs::create_dir(tiny.folder()).unwrap();
        let byte_level =
            json!({"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": false});
        let control = |(id, content)| {
            json!({"id": id, "content": content, "special": true, "single_word": false,
                "lstrip": false, "rstrip": false, "normalized": false})
        };
        tiny.write(folder::CONFIG, &tiny.config);
        tiny.write(
            folder::TOKENIZER_CONFIG,
            &json!({"chat_template": TEMPLATE, "eos_token": {"content": CONTROLS[1]}}),
        );
        tiny.write(folder::TOKENIZER, &json!({
            "added_tokens": (0..).zip(CONTROLS).map(control).collect::<Vec<_>>(),
            "pre_tokenizer": byte_level,
            "decoder": byte_level,
            "model": {"type": "BPE", "vocab": tokens().into_iter().zip(0..).collect::<HashMap<_, u32>>(), "merges": MERGES},
        }));
        candle_core::safetensors::save(&tiny.tensors(), tiny.folder().join("model.safetensors"))
            .unwrap();
        tiny
    }

    pub(super) fn folder(&self) -> PathBuf {
        self.root.path().join("model")
    }

    pub(super) fn engine(&self) -> Result<Engine> {
        load::engine(&self.folder())
    }

    pub(super) fn write(&self, name: &str, content: &Value) {
        fs::write(self.folder().join(name), content.to_string()).unwrap();
    }

    /// Changes one top-level key of one of the JSON files.
    pub(super) fn set(&self, name: &str, key: &str, value: Value) {
        let mut content: Value =
            serde_json::from_slice(&fs::read(self.folder().join(name)).unwrap()).unwrap();
        content[key] = value;
        self.write(name, &content);
    }

    fn size(&self, key: &str) -> usize {
        self.config[key].as_u64().unwrap() as usize
    }

    fn head_width(&self) -> usize {
        self.config["head_dim"].as_u64().unwrap_or(32) as usize
    }

    pub(super) fn tensors(&self) -> HashMap<String, Tensor> {
        let (width, inner, head) =
            (self.size("hidden_size"), self.size("intermediate_size"), self.head_width());
        let (queries, keys) =
            (self.size("num_attention_heads") * head, self.size("num_key_value_heads") * head);
        let mut layer = vec![
            ("input_layernorm.weight", vec![width]),
            ("post_attention_layernorm.weight", vec![width]),
            ("self_attn.q_proj.weight", vec![queries, width]),
            ("self_attn.k_proj.weight", vec![keys, width]),
            ("self_attn.v_proj.weight", vec![keys, width]),
            ("self_attn.o_proj.weight", vec![width, queries]),
            ("mlp.gate_proj.weight", vec![inner, width]),
            ("mlp.up_proj.weight", vec![inner, width]),
            ("mlp.down_proj.weight", vec![width, inner]),
        ];
        match self.config["model_type"].as_str() {
            Some("qwen2") => layer.extend([
                ("self_attn.q_proj.bias", vec![queries]),
                ("self_attn.k_proj.bias", vec![keys]),
                ("self_attn.v_proj.bias", vec![keys]),
            ]),
            Some("qwen3") => layer.extend([
                ("self_attn.q_norm.weight", vec![head]),
                ("self_attn.k_norm.weight", vec![head]),
            ]),
            Some("granitemoehybrid") => {
                layer.retain(|(name, _)| !name.starts_with("mlp."));
                layer.push(("shared_mlp.input_linear.weight", vec![2 * inner, width]));
                layer.push(("shared_mlp.output_linear.weight", vec![width, inner]));
            }
            _ => {}
        }
        let vocabulary = vec![self.size("vocab_size"), width];
        let mut shapes = vec![
            ("model.embed_tokens.weight".to_owned(), vocabulary.clone()),
            ("model.norm.weight".to_owned(), vec![width]),
        ];
        if self.config["tie_word_embeddings"] == false {
            shapes.push(("lm_head.weight".to_owned(), vocabulary));
        }
        for index in 0..self.size("num_hidden_layers") {
            shapes.extend(
                layer
                    .iter()
                    .map(|(name, shape)| (format!("model.layers.{index}.{name}"), shape.clone())),
            );
        }
        shapes.into_iter().map(|(name, shape)| (name.clone(), weights(&name, shape))).collect()
    }

    /// Writes the same model as one GGUF file.
    pub(super) fn gguf(&self) -> Result<PathBuf> {
        use gguf_file::Value::{Array, F32, I32, String as Text, U32};

        let architecture =
            self.config["model_type"].as_str().unwrap().trim_end_matches("moehybrid");
        let (head, base) = (self.head_width(), self.config["rope_theta"].as_f64().unwrap() as f32);
        let mut tensors = Vec::new();
        let source = Safetensors::open(&self.folder())?.in_gguf_layout();
        for name in source.names() {
            let shape = source.shape(name).unwrap();
            let mut tensor = Tensor::from_vec(source.read_floats(name)?, shape, &Device::Cpu)?;
            if matches!(architecture, "granite" | "llama")
                && (name.contains("attn_q.") || name.contains("attn_k."))
            {
                let (rows, columns) = tensor.dims2()?;
                tensor = tensor
                    .reshape((rows / head, 2, head / 2, columns))?
                    .transpose(1, 2)?
                    .reshape((rows, columns))?;
            }
            let format = if tensor.rank() == 2 { GgmlDType::Q8_0 } else { GgmlDType::F32 };
            tensors.push((name.clone(), QTensor::quantize(&tensor, format)?));
        }
        let scaled = folder::config(&self.folder())?.rope.frequencies;
        let divisors = Rope::new(head, base)
            .frequencies
            .into_iter()
            .zip(scaled)
            .map(|(plain, scaled)| plain / scaled);
        let divisors = Tensor::from_iter(divisors, &Device::Cpu)?;
        tensors.push(("rope_freqs.weight".into(), QTensor::quantize(&divisors, GgmlDType::F32)?));

        let size = |key| U32(self.size(key) as u32);
        let mut tokens = tokens();
        tokens.extend((tokens.len()..self.size("vocab_size")).map(|id| format!("[PAD{id}]")));
        let kinds = tokens.iter().map(|token| I32(if token.len() > 6 { 3 } else { 1 })).collect();
        let mut metadata = vec![
            ("general.architecture", Text(architecture.into())),
            ("*.context_length", size("max_position_embeddings")),
            ("*.block_count", size("num_hidden_layers")),
            ("*.embedding_length", size("hidden_size")),
            ("*.feed_forward_length", size("intermediate_size")),
            ("*.attention.head_count", size("num_attention_heads")),
            ("*.attention.head_count_kv", size("num_key_value_heads")),
            ("*.attention.key_length", U32(head as u32)),
            ("*.attention.layer_norm_rms_epsilon", F32(1e-5)),
            ("*.rope.freq_base", F32(base)),
            ("tokenizer.chat_template", Text(TEMPLATE.into())),
            ("tokenizer.ggml.model", Text("gpt2".into())),
            ("tokenizer.ggml.eos_token_id", U32(END)),
            ("tokenizer.ggml.token_type", Array(kinds)),
            ("tokenizer.ggml.tokens", Array(tokens.into_iter().map(Text).collect())),
            ("tokenizer.ggml.merges", Array(MERGES.map(|(a, b)| Text(format!("{a} {b}"))).into())),
        ];
        for (key, name) in [
            ("*.embedding_scale", "embedding_multiplier"),
            ("*.attention.scale", "attention_multiplier"),
            ("*.residual_scale", "residual_multiplier"),
            ("*.logit_scale", "logits_scaling"),
        ] {
            metadata.extend(self.config[name].as_f64().map(|value| (key, F32(value as f32))));
        }
        let metadata: Vec<_> = metadata
            .into_iter()
            .map(|(key, value)| (key.replace('*', architecture), value))
            .collect();

        let path = self.root.path().join("model.gguf");
        gguf_file::write(&mut fs::File::create(&path)?, &borrowed(&metadata), &borrowed(&tensors))?;
        Ok(path)
    }
}

fn borrowed<T>(entries: &[(String, T)]) -> Vec<(&str, &T)> {
    entries.iter().map(|(name, value)| (name.as_str(), value)).collect()
}

fn tokens() -> Vec<String> {
    let mut bytes: Vec<_> = ByteLevel::alphabet().into_iter().map(String::from).collect();
    bytes.sort();
    let merged = MERGES.map(|(a, b)| format!("{a}{b}"));
    CONTROLS.map(String::from).into_iter().chain(bytes).chain(merged).collect()
}

fn weights(name: &str, shape: Vec<usize>) -> Tensor {
    let mut state: u32 = (0..).zip(name.bytes()).map(|(index, byte)| index * u32::from(byte)).sum();
    let values = (0..shape.iter().product()).map(|_| {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        ((state >> 24) as f32 - 128.0) / 768.0 + f32::from(name.contains("norm"))
    });
    Tensor::from_vec(values.collect(), shape, &Device::Cpu).unwrap()
}
