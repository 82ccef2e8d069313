//! The BERT network.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result};
use candle_core::{DType, Device, Tensor};
use rten_simd::{SimdOp, SimdUnaryOp};
use rten_vecmath::{Gelu, Softmax};
use serde::Deserialize;

use crate::load::folder::weight_files;

#[derive(Deserialize)]
pub(super) struct Config {
    num_hidden_layers: usize,
    num_attention_heads: usize,
    layer_norm_eps: f32,
}

pub(super) struct Bert {
    words: Tensor,
    /// For each position, with the embedding of the first segment added.
    positions: Tensor,
    norm: Norm,
    layers: Vec<Layer>,
}

impl Bert {
    pub fn load(folder: &Path, config: &Config) -> Result<Self> {
        let weights = Weights::read(folder)?;
        let first_segment = weights.get("embeddings.token_type_embeddings.weight")?.get(0)?;
        let layers =
            (0..config.num_hidden_layers).map(|index| Layer::load(&weights, config, index));
        Ok(Self {
            words: weights.get("embeddings.word_embeddings.weight")?,
            positions: weights
                .get("embeddings.position_embeddings.weight")?
                .broadcast_add(&first_segment)?,
            norm: weights.norm("embeddings.LayerNorm", config)?,
            layers: layers.collect::<Result<_>>()?,
        })
    }

    /// A row for each token.
    pub fn forward(&self, tokens: &[u32]) -> Result<Tensor> {
        let words = self.words.embedding(&Tensor::new(tokens, &Device::Cpu)?)?;
        let states = self.norm.apply(&(words + self.positions.narrow(0, 0, tokens.len())?)?)?;
        self.layers.iter().try_fold(states, |states, layer| layer.forward(&states))
    }
}

struct Layer {
    heads: usize,
    query: Linear,
    key: Linear,
    value: Linear,
    attention_output: Linear,
    attention_norm: Norm,
    widen: Linear,
    narrow: Linear,
    output_norm: Norm,
}

impl Layer {
    fn load(weights: &Weights, config: &Config, index: usize) -> Result<Self> {
        let linear = |name| weights.linear(&format!("encoder.layer.{index}.{name}"));
        let norm = |name| weights.norm(&format!("encoder.layer.{index}.{name}"), config);
        Ok(Self {
            heads: config.num_attention_heads,
            query: linear("attention.self.query")?,
            key: linear("attention.self.key")?,
            value: linear("attention.self.value")?,
            attention_output: linear("attention.output.dense")?,
            attention_norm: norm("attention.output.LayerNorm")?,
            widen: linear("intermediate.dense")?,
            narrow: linear("output.dense")?,
            output_norm: norm("output.LayerNorm")?,
        })
    }

    fn forward(&self, states: &Tensor) -> Result<Tensor> {
        let attended = self.attention_output.apply(&self.attend(states)?)?;
        let states = self.attention_norm.apply(&(attended + states)?)?;
        let wide = map_rows(&self.widen.apply(&states)?, |row| Gelu {}.map_mut(row))?;
        self.output_norm.apply(&(self.narrow.apply(&wide)? + states)?)
    }

    fn attend(&self, states: &Tensor) -> Result<Tensor> {
        let (tokens, width) = states.dims2()?;
        let by_head = |linear: &Linear| {
            anyhow::Ok(
                linear
                    .apply(states)?
                    .reshape((tokens, self.heads, ()))?
                    .transpose(0, 1)?
                    .contiguous()?,
            )
        };
        let queries = (by_head(&self.query)? / (width as f64 / self.heads as f64).sqrt())?;
        let scores = queries.matmul(&by_head(&self.key)?.t()?)?;
        let shares = map_rows(&scores, |row| {
            Softmax::new_mut(row).dispatch();
        })?;
        Ok(shares.matmul(&by_head(&self.value)?)?.transpose(0, 1)?.reshape((tokens, width))?)
    }
}

struct Linear {
    /// A row for each input, which is the faster way round to multiply.
    weight: Tensor,
    bias: Tensor,
}

impl Linear {
    fn apply(&self, input: &Tensor) -> Result<Tensor> {
        Ok(input.matmul(&self.weight)?.broadcast_add(&self.bias)?)
    }
}

struct Norm {
    scale: Vec<f32>,
    bias: Vec<f32>,
    epsilon: f32,
}

impl Norm {
    fn apply(&self, input: &Tensor) -> Result<Tensor> {
        map_rows(input, |row| {
            let mean = row.iter().sum::<f32>() / row.len() as f32;
            let variance =
                row.iter().map(|number| (number - mean).powi(2)).sum::<f32>() / row.len() as f32;
            let factor = (variance + self.epsilon).sqrt().recip();
            for ((number, scale), bias) in row.iter_mut().zip(&self.scale).zip(&self.bias) {
                *number = (*number - mean) * factor * scale + bias;
            }
        })
    }
}

fn map_rows(tensor: &Tensor, change: impl Fn(&mut [f32])) -> Result<Tensor> {
    let mut numbers = tensor.flatten_all()?.to_vec1()?;
    numbers.chunks_mut(tensor.dim(candle_core::D::Minus1)?).for_each(change);
    Ok(Tensor::from_vec(numbers, tensor.shape(), &Device::Cpu)?)
}

struct Weights(HashMap<String, Tensor>);

impl Weights {
    fn read(folder: &Path) -> Result<Self> {
        let mut tensors = HashMap::new();
        for name in weight_files(folder)? {
            let file = candle_core::safetensors::load(folder.join(&name), &Device::Cpu);
            tensors.extend(file.with_context(|| format!("could not read {name}"))?);
        }
        Ok(Self(tensors))
    }

    fn get(&self, name: &str) -> Result<Tensor> {
        Ok(self
            .0
            .get(name)
            .with_context(|| format!("the weights have no {name}"))?
            .to_dtype(DType::F32)?)
    }

    fn linear(&self, name: &str) -> Result<Linear> {
        let weight = self.get(&format!("{name}.weight"))?.t()?.contiguous()?;
        Ok(Linear { weight, bias: self.get(&format!("{name}.bias"))? })
    }

    fn norm(&self, name: &str, config: &Config) -> Result<Norm> {
        let numbers = |part| anyhow::Ok(self.get(&format!("{name}.{part}"))?.to_vec1()?);
        Ok(Norm {
            scale: numbers("weight")?,
            bias: numbers("bias")?,
            epsilon: config.layer_norm_eps,
        })
    }
}
