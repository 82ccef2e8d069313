//! The forward pass of a Granite, Llama or Qwen transformer.

mod attention;
mod config;
mod rope;
mod sequence;
mod tiled;
mod weights;

use std::ops::Range;

use anyhow::Result;
use rten_simd::{SimdOp, SimdUnaryOp};
use rten_vecmath::{Silu, SumSquare};

pub(crate) use self::config::{Architecture, Config, Multipliers};
pub(crate) use self::rope::Rope;
use self::rope::Rotations;
pub(crate) use self::sequence::Sequence;
pub(crate) use self::tiled::{BLOCK, Block, TiledMatrix};
pub(crate) use self::weights::{Matrix, Weights};
use crate::threads::compute;

pub(crate) struct Network {
    config: Config,
    embedding: Box<dyn Matrix>,
    layers: Vec<Layer>,
    output_norm: Norm,
    /// `None` when the embedding doubles as the output matrix.
    output: Option<Box<dyn Matrix>>,
}

impl Network {
    pub(crate) fn load(config: Config, weights: &dyn Weights) -> Result<Self> {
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

    /// Appends each reading's tokens to its sequence, and returns the final states that they want,
    /// end to end.
    ///
    /// The readings share each pass over the weights. No token's numbers depend on the others there.
    pub(crate) fn read(&self, readings: &mut [Reading<'_>]) -> Result<Vec<f32>> {
        compute(|| {
            let config = &self.config;
            let mut tokens = Vec::new();
            let mut spans = Vec::new();
            for Reading { sequence, tokens: own, .. } in readings.iter_mut() {
                let start = sequence.tokens().len();
                let rotations = config.rope.rotations(start..start + own.len());
                spans.push(Span { rows: tokens.len()..tokens.len() + own.len(), start, rotations });
                sequence.extend(config, own);
                tokens.extend_from_slice(own);
            }
            let Multipliers { embedding, residual, .. } = config.multipliers;
            let mut states = scaled(self.embedding.rows(&tokens)?, embedding);
            for (index, layer) in self.layers.iter().enumerate() {
                let projected = layer.project(&states)?;
                let mut attended = self.attend(index, readings, &spans, projected);
                // Other tokens read only the keys and values of the last layer.
                if index + 1 == self.layers.len() {
                    attended = wanted_rows(&attended, readings, &spans);
                    states = wanted_rows(&states, readings, &spans);
                    if states.is_empty() {
                        break;
                    }
                }
                add(&mut states, &scaled(layer.attention_output.apply(&attended)?, residual));
                let update = scaled(layer.feed_forward(&states)?, residual);
                add(&mut states, &update);
            }
            Ok(states)
        })
    }

    /// Stores the new keys and values, and lets each token attend over its own sequence.
    fn attend(
        &self,
        layer: usize,
        readings: &mut [Reading<'_>],
        spans: &[Span],
        (mut queries, mut keys, values): (Vec<f32>, Vec<f32>, Vec<f32>),
    ) -> Vec<f32> {
        let config = &self.config;
        let (query_width, key_width) =
            (config.heads * config.head_width, config.key_heads * config.head_width);
        let mut places = Vec::new();
        for (reading, span) in readings.iter_mut().zip(spans) {
            let keys = &mut keys[span.of(key_width)];
            span.rotations.apply(&mut queries[span.of(query_width)]);
            span.rotations.apply(keys);
            reading.sequence.store(config, layer, span.start, keys, &values[span.of(key_width)]);
            let sequence = &*reading.sequence;
            places.extend((span.start..sequence.tokens().len()).map(|at| (sequence, at)));
        }
        attention::attend(config, layer, &places, &queries)
    }

    /// For each of these states, the score of every token as its successor.
    pub(crate) fn logits(&self, states: &[f32]) -> Result<Vec<Vec<f32>>> {
        if states.is_empty() {
            return Ok(Vec::new());
        }
        let output = self.output.as_ref().unwrap_or(&self.embedding);
        let states = scaled(self.output_norm.apply(states), self.config.multipliers.logits);
        let logits = compute(|| output.multiply(&states))?;
        Ok(logits.chunks(self.config.vocabulary).map(<[f32]>::to_vec).collect())
    }
}

/// Tokens to append to a sequence.
pub(crate) struct Reading<'a> {
    pub sequence: &'a mut Sequence,
    pub tokens: &'a [u32],
    /// How many of the last tokens' final states are wanted.
    pub wanted: usize,
}

/// Where a reading's tokens are in a pass, and in their sequence.
struct Span {
    rows: Range<usize>,
    start: usize,
    rotations: Rotations,
}

impl Span {
    fn of(&self, width: usize) -> Range<usize> {
        self.rows.start * width..self.rows.end * width
    }
}

fn wanted_rows(values: &[f32], readings: &[Reading<'_>], spans: &[Span]) -> Vec<f32> {
    let width = values.len() / spans.last().map_or(1, |last| last.rows.end);
    let rows = |(reading, span): (&Reading<'_>, &Span)| {
        &values[(span.rows.end - reading.wanted) * width..span.rows.end * width]
    };
    readings.iter().zip(spans).flat_map(rows).copied().collect()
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
    fn load(config: &Config, weights: &dyn Weights, index: usize) -> Result<Self> {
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
    matrix: Box<dyn Matrix>,
    bias: Option<Vec<f32>>,
}

impl Linear {
    fn load(weights: &dyn Weights, name: &str, rows: usize, columns: usize) -> Result<Self> {
        Ok(Self {
            matrix: weights.matrix(&format!("{name}.weight"), rows, columns)?,
            bias: weights
                .optional(&format!("{name}.bias"), |name| weights.floats(name, &[rows]))?,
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
    fn load(config: &Config, weights: &dyn Weights, name: &str, len: usize) -> Result<Self> {
        Ok(Self { weights: weights.floats(name, &[len])?, epsilon: config.norm_epsilon })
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
