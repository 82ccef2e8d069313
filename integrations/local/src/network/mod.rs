//! The forward pass of a Granite, Llama or Qwen transformer.

mod attention;
mod config;
mod matrix;
mod rope;
mod sequence;
#[cfg(target_arch = "x86_64")]
mod tiled;
mod weights;

use anyhow::Result;
use rten_simd::{SimdOp, SimdUnaryOp};
use rten_vecmath::{Silu, SumSquare};

pub(crate) use self::config::{Architecture, Config, Multipliers};
use self::matrix::Matrix;
pub(crate) use self::rope::Rope;
pub(crate) use self::sequence::Sequence;
pub(crate) use self::weights::Weights;

pub(crate) struct Network {
    config: Config,
    embedding: Matrix,
    layers: Vec<Layer>,
    output_norm: Norm,
    /// `None` when the embedding doubles as the output matrix.
    output: Option<Matrix>,
}

impl Network {
    pub(crate) fn load(config: Config, weights: &Weights) -> Result<Self> {
        config.check()?;
        let vocabulary = |name| weights.matrix(name, config.vocabulary, config.width);
        Ok(Self {
            embedding: vocabulary("token_embd.weight")?,
            layers: (0..config.layers)
                .map(|index| Layer::load(&config, weights, index))
                .collect::<Result<_>>()?,
            output_norm: Norm::load(&config, weights, "output_norm.weight", config.width)?,
            output: weights.optional("output.weight", vocabulary)?,
            config,
        })
    }

    pub(crate) fn config(&self) -> &Config {
        &self.config
    }

    /// Appends `tokens` to `sequence`, and returns the final state of the last of them.
    pub(crate) fn read(&self, sequence: &mut Sequence, tokens: &[u32]) -> Result<Vec<f32>> {
        candle_core::utils::with_threadpool(|| {
            let start = sequence.tokens().len();
            sequence.extend(&self.config, tokens);
            let rotations = self.config.rope.rotations(start..start + tokens.len());
            let Multipliers { embedding, residual, .. } = self.config.multipliers;
            let mut states = scaled(self.embedding.rows(tokens)?, embedding);
            for (index, layer) in self.layers.iter().enumerate() {
                let (mut queries, mut keys, values) = layer.project(&states)?;
                rotations.apply(&mut queries);
                rotations.apply(&mut keys);
                sequence.store(&self.config, index, start, &keys, &values);
                let attended = attention::attend(&self.config, sequence, index, start, &queries);
                add(&mut states, &scaled(layer.attention_output.apply(&attended)?, residual));
                let update = scaled(layer.feed_forward(&states)?, residual);
                add(&mut states, &update);
            }
            Ok(states.split_off(states.len() - self.config.width))
        })
    }

    /// Scores every token as the successor of the one whose state this is.
    pub(crate) fn logits(&self, state: &[f32]) -> Result<Vec<f32>> {
        let output = self.output.as_ref().unwrap_or(&self.embedding);
        let state = scaled(self.output_norm.apply(state), self.config.multipliers.logits);
        candle_core::utils::with_threadpool(|| output.multiply(&state))
    }
}

struct Layer {
    attention_norm: Norm,
    query: Linear,
    key: Linear,
    value: Linear,
    /// Qwen3 normalises each head of the queries and of the keys.
    head_norms: Option<(Norm, Norm)>,
    attention_output: Linear,
    feed_forward_norm: Norm,
    gate: Linear,
    up: Linear,
    down: Linear,
}

impl Layer {
    fn load(config: &Config, weights: &Weights, index: usize) -> Result<Self> {
        let norm =
            |name, len| Norm::load(config, weights, &format!("blk.{index}.{name}.weight"), len);
        let linear = |name, rows, columns| {
            Linear::load(weights, &format!("blk.{index}.{name}"), rows, columns)
        };
        let (width, head) = (config.width, config.head_width);
        Ok(Self {
            attention_norm: norm("attn_norm", width)?,
            query: linear("attn_q", config.heads * head, width)?,
            key: linear("attn_k", config.key_heads * head, width)?,
            value: linear("attn_v", config.key_heads * head, width)?,
            head_norms: match config.architecture {
                Architecture::Qwen3 => {
                    Some((norm("attn_q_norm", head)?, norm("attn_k_norm", head)?))
                }
                Architecture::Granite | Architecture::Llama | Architecture::Qwen2 => None,
            },
            attention_output: linear("attn_output", width, config.heads * head)?,
            feed_forward_norm: norm("ffn_norm", width)?,
            gate: linear("ffn_gate", config.feed_forward_width, width)?,
            up: linear("ffn_up", config.feed_forward_width, width)?,
            down: linear("ffn_down", width, config.feed_forward_width)?,
        })
    }

    /// Returns the queries, keys and values.
    fn project(&self, states: &[f32]) -> Result<(Vec<f32>, Vec<f32>, Vec<f32>)> {
        let input = self.attention_norm.apply(states);
        let (mut queries, mut keys) = (self.query.apply(&input)?, self.key.apply(&input)?);
        if let Some((query_norm, key_norm)) = &self.head_norms {
            (queries, keys) = (query_norm.apply(&queries), key_norm.apply(&keys));
        }
        Ok((queries, keys, self.value.apply(&input)?))
    }

    fn feed_forward(&self, states: &[f32]) -> Result<Vec<f32>> {
        let input = self.feed_forward_norm.apply(states);
        let mut gated = self.gate.apply(&input)?;
        Silu {}.map_mut(&mut gated);
        for (gate, up) in gated.iter_mut().zip(self.up.apply(&input)?) {
            *gate *= up;
        }
        self.down.apply(&gated)
    }
}

struct Linear {
    matrix: Matrix,
    bias: Option<Vec<f32>>,
}

impl Linear {
    fn load(weights: &Weights, name: &str, rows: usize, columns: usize) -> Result<Self> {
        Ok(Self {
            matrix: weights.matrix(&format!("{name}.weight"), rows, columns)?,
            bias: weights.optional(&format!("{name}.bias"), |name| weights.vector(name, rows))?,
        })
    }

    fn apply(&self, input: &[f32]) -> Result<Vec<f32>> {
        let mut output = self.matrix.multiply(input)?;
        if let Some(bias) = &self.bias {
            output.chunks_mut(bias.len()).for_each(|row| add(row, bias));
        }
        Ok(output)
    }
}

/// Root-mean-square normalisation of each run of `weights.len()` values.
struct Norm {
    weights: Vec<f32>,
    epsilon: f32,
}

impl Norm {
    fn load(config: &Config, weights: &Weights, name: &str, len: usize) -> Result<Self> {
        Ok(Self { weights: weights.vector(name, len)?, epsilon: config.norm_epsilon })
    }

    fn apply(&self, input: &[f32]) -> Vec<f32> {
        let mut output = Vec::with_capacity(input.len());
        for row in input.chunks(self.weights.len()) {
            let mean_square = SumSquare::new(row).dispatch() / row.len() as f32;
            let scale = (mean_square + self.epsilon).sqrt().recip();
            output.extend(row.iter().zip(&self.weights).map(|(x, weight)| x * scale * weight));
        }
        output
    }
}

fn scaled(mut values: Vec<f32>, factor: f32) -> Vec<f32> {
    values.iter_mut().for_each(|value| *value *= factor);
    values
}

fn add(sums: &mut [f32], terms: &[f32]) {
    for (sum, term) in sums.iter_mut().zip(terms) {
        *sum += term;
    }
}
