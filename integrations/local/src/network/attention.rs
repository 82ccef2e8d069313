//! Causal attention with grouped queries.

use rayon::prelude::*;
use rten_simd::{Isa, SimdOp};
use rten_vecmath::Softmax;

use super::sequence::{LANES, Row};
use super::{Config, Sequence};

/// Attends from each token, whose `queries` are given, over its sequence up to its position there.
pub(super) fn attend(
    config: &Config,
    layer: usize,
    places: &[(&Sequence, usize)],
    queries: &[f32],
) -> Vec<f32> {
    let mut output = vec![0.0; queries.len()];
    output
        .par_chunks_mut(config.head_width)
        .zip(queries.par_chunks(config.head_width))
        .enumerate()
        .for_each_init(Vec::new, |scores, (index, (output, query))| {
            let (sequence, position) = places[index / config.heads];
            let head = index % config.heads;
            let key_head = head / (config.heads / config.key_heads);
            let pages = sequence.head(config, layer, key_head);
            let scale = config.multipliers.attention;
            Head { query, scale, pages, visible: position + 1, scores, output }.dispatch();
        });
    output
}

/// The work of one head for one token. `SimdOp` compiles it for each instruction set.
struct Head<'a, Pages> {
    query: &'a [f32],
    scale: f32,
    pages: Pages,
    visible: usize,
    scores: &'a mut Vec<f32>,
    output: &'a mut [f32],
}

impl<'a, Pages: Iterator<Item = (&'a [Row], &'a [Row])> + Clone> SimdOp for Head<'a, Pages> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        self.scores.clear();
        for (keys, _) in self.pages.clone().take(self.visible.div_ceil(LANES)) {
            let products = add_weighted([0.0; LANES], self.query, keys);
            self.scores.extend(products.iter().map(|product| product * self.scale));
        }
        let weights = Softmax::new_mut(&mut self.scores[..self.visible]).eval(isa);
        for (weights, (_, values)) in weights.chunks(LANES).zip(self.pages) {
            for (sums, rows) in self.output.as_chunks_mut().0.iter_mut().zip(values.chunks(LANES)) {
                *sums = add_weighted(*sums, weights, rows);
            }
        }
    }
}

#[inline(always)]
fn add_weighted(mut sums: Row, weights: &[f32], rows: &[Row]) -> Row {
    for (weight, row) in weights.iter().zip(rows) {
        for lane in 0..LANES {
            sums[lane] += weight * row[lane];
        }
    }
    sums
}
