//! Rotary position embedding.

use std::ops::Range;

use crate::LoadError;

pub(crate) struct Rope {
    /// Radians per position, for each pair of values in a head.
    pub frequencies: Vec<f32>,
    /// Whether a pair is two neighbours, rather than one value from each half of the head.
    pub interleaved: bool,
}

impl Rope {
    pub(crate) fn new(head_width: usize, base: f32) -> Self {
        let frequency = |pair| base.powf(-2.0 * pair as f32 / head_width as f32);
        Self { frequencies: (0..head_width / 2).map(frequency).collect(), interleaved: false }
    }

    pub(crate) fn unsupported_scaling(kind: &str) -> LoadError {
        LoadError::Unsupported(format!("the position scaling `{kind}` is not supported"))
    }

    pub(super) fn rotations(&self, positions: Range<usize>) -> Rotations {
        let at = |position| {
            let angles = self.frequencies.iter().map(|frequency| position as f32 * frequency);
            angles.map(f32::sin_cos).collect()
        };
        Rotations { by_token: positions.map(at).collect(), interleaved: self.interleaved }
    }
}

/// The sines and cosines for one batch of tokens, which every layer shares.
pub(super) struct Rotations {
    by_token: Vec<Vec<(f32, f32)>>,
    interleaved: bool,
}

impl Rotations {
    pub(super) fn apply(&self, heads: &mut [f32]) {
        let token_width = heads.len() / self.by_token.len();
        for (token, rotation) in heads.chunks_mut(token_width).zip(&self.by_token) {
            let (step, partner) = if self.interleaved { (2, 1) } else { (1, rotation.len()) };
            for head in token.chunks_mut(2 * rotation.len()) {
                for (pair, (sin, cos)) in rotation.iter().enumerate() {
                    let (first, second) = (pair * step, pair * step + partner);
                    let (x, y) = (head[first], head[second]);
                    (head[first], head[second]) = (x * cos - y * sin, x * sin + y * cos);
                }
            }
        }
    }
}
