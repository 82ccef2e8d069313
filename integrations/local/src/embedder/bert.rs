//! The BERT network.

use std::path::Path;

use anyhow::{Result, ensure};
use ndarray::{Array1, Array2, Axis, s};
use rten_simd::{SimdOp, SimdUnaryOp};
use rten_vecmath::{Gelu, Softmax};
use serde::Deserialize;

use crate::load::safetensors::Safetensors;
use crate::network::Weights;

#[derive(Deserialize)]
pub(super) struct Config {
    num_hidden_layers: usize,
    num_attention_heads: usize,
    layer_norm_eps: f32,
    hidden_size: usize,
    intermediate_size: usize,
    vocab_size: usize,
    max_position_embeddings: usize,
    type_vocab_size: usize,
}

/// A row for each token.
type States = Array2<f32>;

pub(super) struct Bert {
    words: Array2<f32>,
    /// For each position, with the embedding of the first segment added.
    positions: Array2<f32>,
    norm: Norm,
    layers: Vec<Layer>,
}

impl Bert {
    pub fn load(folder: &Path, config: &Config) -> Result<Self> {
        let heads = config.num_attention_heads;
        ensure!(
            heads > 0 && config.hidden_size.is_multiple_of(heads),
            "the sizes are inconsistent"
        );
        let reader = Reader { weights: &Safetensors::open(folder)?, config };
        let table = |name, rows| {
            reader
                .matrix(&format!("embeddings.{name}_embeddings.weight"), [rows, config.hidden_size])
        };
        let segments = table("token_type", config.type_vocab_size)?;
        let layers = (0..config.num_hidden_layers).map(|index| Layer::load(&reader, index));
        Ok(Self {
            words: table("word", config.vocab_size)?,
            positions: table("position", config.max_position_embeddings)? + segments.row(0),
            norm: reader.norm("embeddings.LayerNorm")?,
            layers: layers.collect::<Result<_>>()?,
        })
    }

    pub fn forward(&self, tokens: &[u32]) -> Result<States> {
        let tokens = Vec::from_iter(tokens.iter().map(|&token| token as usize));
        let are_known = tokens.iter().all(|&token| token < self.words.nrows());
        ensure!(
            are_known && tokens.len() <= self.positions.nrows(),
            "the tokenizer does not fit the weights"
        );
        let positions = self.positions.slice(s![..tokens.len(), ..]);
        let states = self.norm.apply(self.words.select(Axis(0), &tokens) + positions);
        Ok(self.layers.iter().fold(states, |states, layer| layer.forward(&states)))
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
    fn load(reader: &Reader<'_>, index: usize) -> Result<Self> {
        let (width, wide) = (reader.config.hidden_size, reader.config.intermediate_size);
        let linear = |name, shape| reader.linear(&format!("encoder.layer.{index}.{name}"), shape);
        let norm = |name| reader.norm(&format!("encoder.layer.{index}.{name}"));
        Ok(Self {
            heads: reader.config.num_attention_heads,
            query: linear("attention.self.query", [width, width])?,
            key: linear("attention.self.key", [width, width])?,
            value: linear("attention.self.value", [width, width])?,
            attention_output: linear("attention.output.dense", [width, width])?,
            attention_norm: norm("attention.output.LayerNorm")?,
            widen: linear("intermediate.dense", [wide, width])?,
            narrow: linear("output.dense", [width, wide])?,
            output_norm: norm("output.LayerNorm")?,
        })
    }

    fn forward(&self, states: &States) -> States {
        let attended = self.attention_output.apply(&self.attend(states));
        let states = self.attention_norm.apply(attended + states);
        let wide = map_rows(self.widen.apply(&states), |row| Gelu {}.map_mut(row));
        self.output_norm.apply(self.narrow.apply(&wide) + states)
    }

    fn attend(&self, states: &States) -> States {
        let head_width = states.ncols() / self.heads;
        let queries = self.query.apply(states) / (head_width as f32).sqrt();
        let (keys, values) = (self.key.apply(states), self.value.apply(states));
        let mut attended = States::zeros(states.dim());
        for head in 0..self.heads {
            let columns = s![.., head * head_width..(head + 1) * head_width];
            let scores = queries.slice(columns).dot(&keys.slice(columns).t());
            let shares = map_rows(scores, |row| {
                Softmax::new_mut(row).dispatch();
            });
            attended.slice_mut(columns).assign(&shares.dot(&values.slice(columns)));
        }
        attended
    }
}

struct Linear {
    /// A row for each input, which is the faster way round to multiply.
    weight: Array2<f32>,
    bias: Array1<f32>,
}

impl Linear {
    fn apply(&self, input: &States) -> States {
        input.dot(&self.weight) + &self.bias
    }
}

struct Norm {
    scale: Array1<f32>,
    bias: Array1<f32>,
    epsilon: f32,
}

impl Norm {
    fn apply(&self, mut states: States) -> States {
        for mut row in states.rows_mut() {
            let len = row.len() as f32;
            row -= row.sum() / len;
            row /= (row.dot(&row) / len + self.epsilon).sqrt();
        }
        states * &self.scale + &self.bias
    }
}

fn map_rows(states: States, change: impl Fn(&mut [f32])) -> States {
    let mut states = states.as_standard_layout().into_owned();
    for row in states.rows_mut() {
        change(row.into_slice().expect("the layout is standard"));
    }
    states
}

/// Checks each tensor's shape, so that no product can fail later.
struct Reader<'a> {
    weights: &'a dyn Weights,
    config: &'a Config,
}

impl Reader<'_> {
    fn vector(&self, name: &str, len: usize) -> Result<Array1<f32>> {
        Ok(self.weights.floats(name, &[len])?.into())
    }

    fn matrix(&self, name: &str, shape: [usize; 2]) -> Result<Array2<f32>> {
        Ok(Array2::from_shape_vec(shape, self.weights.floats(name, &shape)?)?)
    }

    fn linear(&self, name: &str, [outputs, inputs]: [usize; 2]) -> Result<Linear> {
        let weight = self.matrix(&format!("{name}.weight"), [outputs, inputs])?;
        let bias = self.vector(&format!("{name}.bias"), outputs)?;
        Ok(Linear { weight: weight.t().as_standard_layout().into_owned(), bias })
    }

    fn norm(&self, name: &str) -> Result<Norm> {
        let numbers = |part| self.vector(&format!("{name}.{part}"), self.config.hidden_size);
        let epsilon = self.config.layer_norm_eps;
        Ok(Norm { scale: numbers("weight")?, bias: numbers("bias")?, epsilon })
    }
}
