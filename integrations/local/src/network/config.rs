use anyhow::{Result, ensure};

use super::Rope;
use super::sequence::LANES;
use crate::LoadError;

#[derive(Clone, Copy)]
pub(crate) enum Architecture {
    Llama,
    Qwen2,
    Qwen3,
    Granite,
}

impl Architecture {
    pub(crate) fn named(name: &str) -> Result<Self, LoadError> {
        match name {
            "llama" => Ok(Self::Llama),
            "qwen2" => Ok(Self::Qwen2),
            "qwen3" => Ok(Self::Qwen3),
            "granite" | "granitemoehybrid" => Ok(Self::Granite),
            _ => Err(LoadError::Unsupported(format!(
                "the architecture `{name}` is not supported; use a granite, llama, qwen2 or qwen3 model"
            ))),
        }
    }
}

pub(crate) struct Config {
    pub architecture: Architecture,
    pub vocabulary: usize,
    pub context: usize,
    pub layers: usize,
    pub width: usize,
    pub feed_forward_width: usize,
    pub heads: usize,
    pub key_heads: usize,
    pub head_width: usize,
    pub norm_epsilon: f32,
    pub rope: Rope,
    pub multipliers: Multipliers,
}

/// What sets Granite apart from Llama.
pub(crate) struct Multipliers {
    pub embedding: f32,
    pub attention: f32,
    pub residual: f32,
    pub logits: f32,
}

impl Multipliers {
    /// From the values that a model's files give, in which the last one is a divisor.
    pub(crate) fn new(
        head_width: usize,
        [embedding, attention, residual, logit_divisor]: [Option<f32>; 4],
    ) -> Self {
        Self {
            embedding: embedding.unwrap_or(1.0),
            attention: attention.unwrap_or((head_width as f32).sqrt().recip()),
            residual: residual.unwrap_or(1.0),
            logits: logit_divisor.unwrap_or(1.0).recip(),
        }
    }
}

impl Config {
    pub(super) fn check(&self) -> Result<()> {
        let sizes = [
            self.vocabulary,
            self.layers,
            self.width,
            self.feed_forward_width,
            self.heads,
            self.head_width,
        ];
        ensure!(
            !sizes.contains(&0) && self.heads.is_multiple_of(self.key_heads),
            "the sizes in the model's configuration are inconsistent"
        );
        ensure!(
            self.head_width.is_multiple_of(LANES),
            LoadError::Unsupported(format!(
                "attention heads of width {} are not supported; the width must be a multiple of {LANES}",
                self.head_width
            ))
        );
        Ok(())
    }
}
