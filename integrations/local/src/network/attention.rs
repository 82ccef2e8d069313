//! Causal attention with grouped queries.

use std::array;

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
    // Heads that share their keys go together, so that each row is loaded once for several sums.
    match config.heads / config.key_heads {
        group if group.is_multiple_of(4) => attend_in_groups::<4>(config, layer, places, queries),
        group if group.is_multiple_of(3) => attend_in_groups::<3>(config, layer, places, queries),
        group if group.is_multiple_of(2) => attend_in_groups::<2>(config, layer, places, queries),
        _ => attend_in_groups::<1>(config, layer, places, queries),
    }
}

fn attend_in_groups<const HEADS: usize>(
    config: &Config,
    layer: usize,
    places: &[(&Sequence, usize)],
    queries: &[f32],
) -> Vec<f32> {
    let mut output = vec![0.0; queries.len()];
    let width = HEADS * config.head_width;
    let groups = output.par_chunks_mut(width).zip(queries.par_chunks(width)).enumerate();
    let no_scores = || [const { Vec::new() }; HEADS];
    groups.for_each_init(no_scores, |scores, (index, (output, queries))| {
        let (sequence, position) = places[index * HEADS / config.heads];
        let key_head = index * HEADS % config.heads / (config.heads / config.key_heads);
        let pages = sequence.head(config, layer, key_head);
        let scale = config.multipliers.attention;
        Group { queries, scale, pages, visible: position + 1, scores, output }.dispatch();
    });
    output
}

/// The work of some heads for one token. `SimdOp` compiles it for each instruction set.
struct Group<'a, Pages, const HEADS: usize> {
    queries: &'a [f32],
    scale: f32,
    pages: Pages,
    visible: usize,
    scores: &'a mut [Vec<f32>; HEADS],
    output: &'a mut [f32],
}

impl<'a, Pages, const HEADS: usize> SimdOp for Group<'a, Pages, HEADS>
where
    Pages: Iterator<Item = (&'a [Row], &'a [Row])> + Clone,
{
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let Self { queries, scale, pages, visible, scores, output } = self;
        let width = queries.len() / HEADS;
        let queries = array::from_fn(|head| &queries[head * width..][..width]);
        let pages = pages.take(visible.div_ceil(LANES));
        scores.iter_mut().for_each(Vec::clear);
        for (keys, _) in pages.clone() {
            let products = add_weighted([[0.0; LANES]; HEADS], queries, keys);
            for (scores, products) in scores.iter_mut().zip(products) {
                scores.extend_from_slice(&products.map(|product| product * scale));
            }
        }
        for scores in scores.iter_mut() {
            scores.truncate(visible);
            Softmax::new_mut(scores).eval(isa);
        }
        for start in (0..width).step_by(LANES) {
            let mut sums = [[0.0; LANES]; HEADS];
            for (page, (_, values)) in pages.clone().enumerate() {
                let count = LANES.min(visible - page * LANES);
                let weights = array::from_fn(|head| &scores[head][page * LANES..][..count]);
                sums = add_weighted(sums, weights, &values[start..][..count]);
            }
            for (head, sums) in sums.iter().enumerate() {
                output[head * width + start..][..LANES].copy_from_slice(sums);
            }
        }
    }
}

#[inline(always)]
fn add_weighted<const HEADS: usize>(
    mut sums: [Row; HEADS],
    weights: [&[f32]; HEADS],
    rows: &[Row],
) -> [Row; HEADS] {
    for (index, row) in rows.iter().enumerate() {
        for head in 0..HEADS {
            let weight = weights[head][index];
            for lane in 0..LANES {
                sums[head][lane] += weight * row[lane];
            }
        }
    }
    sums
}
