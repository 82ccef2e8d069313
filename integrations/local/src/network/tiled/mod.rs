//! Q8_0 matrices, laid out so that each weight that is loaded serves several tokens, and no sum runs
//! across a register. Every kernel gives the same bits.

#[cfg(target_arch = "x86_64")]
mod x86;

use std::array;

use anyhow::Result;
use half::f16;
use rayon::prelude::*;
use rten_simd::{Isa, SimdOp};

use super::Matrix;

/// The columns that share a scale.
pub(crate) const BLOCK: usize = 32;
/// The rows that are computed together.
const TILE: usize = 16;

/// Part of a row: whole numbers, to be multiplied by a scale.
#[derive(Clone, Copy)]
pub(crate) struct Block {
    pub scale: f32,
    pub values: [i16; BLOCK],
}

impl Block {
    /// Rounds weights to 8 bits.
    pub(crate) fn of_weights(values: &[f32]) -> Vec<Self> {
        Rounding { values, limit: i8::MAX.into() }.dispatch()
    }

    /// Rounds a layer's input to 16 bits, since a few of its values are far above the rest.
    fn of_input(values: &[f32]) -> Vec<Self> {
        Rounding { values, limit: i16::MAX }.dispatch()
    }
}

/// `SimdOp` compiles it for each instruction set.
struct Rounding<'a> {
    values: &'a [f32],
    limit: i16,
}

impl SimdOp for Rounding<'_> {
    type Output = Vec<Block>;

    #[inline(always)]
    fn eval<I: Isa>(self, _: I) -> Vec<Block> {
        /// A sum with this has the nearest whole number in its low bits. Casts do not vectorise.
        const ROUNDER: f32 = (3 << 22) as f32;

        let mut blocks = Vec::with_capacity(self.values.len() / BLOCK);
        for values in self.values.as_chunks::<BLOCK>().0 {
            // Without the sign bit, floats order as their bits do, and integer maxima vectorise.
            let largest = values.iter().fold(0, |most, value| value.abs().to_bits().max(most));
            let scale = (f32::from_bits(largest) / f32::from(self.limit)).max(f32::MIN_POSITIVE);
            let inverse = scale.recip();
            let values = values.map(|value| (value * inverse + ROUNDER).to_bits() as i16);
            blocks.push(Block { scale, values });
        }
        blocks
    }
}

/// One block of each row of a tile.
#[derive(Clone, Default)]
struct TileBlock {
    /// The bits of `f16` values.
    scales: [u16; TILE],
    /// For each pair of columns, the two weights of each row.
    pairs: [[[i8; 2]; TILE]; BLOCK / 2],
}

/// Multiplies a tile by each token's blocks.
type Kernel = fn(&[TileBlock], &[&[Block]], &mut [[f32; TILE]]);

/// The kernels that this processor can run, with the fastest last.
fn kernels() -> Vec<Kernel> {
    #[cfg(target_arch = "x86_64")]
    return [vec![plain_kernel as Kernel], x86::kernels()].concat();
    #[cfg(not(target_arch = "x86_64"))]
    vec![plain_kernel]
}

pub(crate) struct TiledMatrix {
    /// The last tile is filled up with zeros.
    blocks: Vec<TileBlock>,
    rows: usize,
    blocks_per_row: usize,
    kernel: Kernel,
}

impl TiledMatrix {
    /// `row` gives each row's blocks of 8-bit weights.
    pub(crate) fn new(
        rows: usize,
        columns: usize,
        row: impl Fn(usize) -> Vec<Block> + Sync,
    ) -> Self {
        let blocks_per_row = columns / BLOCK;
        let count = rows.div_ceil(TILE) * blocks_per_row;
        let mut blocks: Vec<_> = rayon::iter::repeat_n(TileBlock::default(), count).collect();
        blocks.par_chunks_mut(blocks_per_row).enumerate().for_each(|(number, tile)| {
            for (place, index) in (number * TILE..rows).take(TILE).enumerate() {
                for (target, Block { scale, values }) in tile.iter_mut().zip(row(index)) {
                    target.scales[place] = f16::from_f32(scale).to_bits();
                    let values = values.map(|value| value as i8);
                    for (pair, values) in target.pairs.iter_mut().zip(values.as_chunks().0) {
                        pair[place] = *values;
                    }
                }
            }
        });
        Self { blocks, rows, blocks_per_row, kernel: kernels().pop().unwrap_or(plain_kernel) }
    }

    fn row(&self, index: usize) -> impl Iterator<Item = f32> {
        let (tile, row) = (index / TILE, index % TILE);
        let blocks = &self.blocks[tile * self.blocks_per_row..][..self.blocks_per_row];
        blocks.iter().flat_map(move |block| {
            let scale = f16::from_bits(block.scales[row]).to_f32();
            let weights = block.pairs.iter().flat_map(move |pair| pair[row]);
            weights.map(move |weight| scale * f32::from(weight))
        })
    }
}

impl Matrix for TiledMatrix {
    fn multiply(&self, input: &[f32]) -> Result<Vec<f32>> {
        let input = Block::of_input(input);
        let tokens: Vec<_> = input.chunks(self.blocks_per_row).collect();

        let mut by_tile = vec![[0.0; TILE]; self.rows.div_ceil(TILE) * tokens.len()];
        by_tile
            .par_chunks_mut(tokens.len())
            .zip(self.blocks.par_chunks(self.blocks_per_row))
            .for_each(|(output, tile)| (self.kernel)(tile, &tokens, output));

        let mut by_token = Vec::with_capacity(by_tile.len() * TILE);
        for token in 0..tokens.len() {
            for part in by_tile[token..].iter().step_by(tokens.len()) {
                by_token.extend_from_slice(part);
            }
            by_token.truncate((token + 1) * self.rows);
        }
        Ok(by_token)
    }

    fn rows(&self, indices: &[u32]) -> Result<Vec<f32>> {
        Ok(indices.iter().flat_map(|&index| self.row(index as usize)).collect())
    }
}

/// For any processor, in loops that the compiler vectorises.
fn plain_kernel(tile: &[TileBlock], tokens: &[&[Block]], output: &mut [[f32; TILE]]) {
    output.fill([0.0; TILE]);
    for (index, block) in tile.iter().enumerate() {
        let scales = block.scales.map(|bits| f16::from_bits(bits).to_f32());
        let columns: [[i16; TILE]; BLOCK] =
            array::from_fn(|column| block.pairs[column / 2].map(|pair| pair[column % 2].into()));
        for (token, totals) in tokens.iter().zip(&mut *output) {
            let input = &token[index];
            // A sum is at most 32 * 128 * 32768, far inside `i32`.
            let mut sums = [0; TILE];
            for (weights, value) in columns.iter().zip(input.values) {
                for row in 0..TILE {
                    sums[row] += i32::from(weights[row]) * i32::from(value);
                }
            }
            for row in 0..TILE {
                totals[row] = (sums[row] as f32).mul_add(scales[row] * input.scale, totals[row]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kernel_gives_the_same_bits_and_agrees_with_float_arithmetic() -> Result<()> {
        const COLUMNS: usize = 96;
        let mut random = fastrand::Rng::with_seed(1);
        let mut noise = |rows| Vec::from_iter((0..rows * COLUMNS).map(|_| random.f32() - 0.5));
        let is_near = |a: &[f32], b: &[f32], most: f32| {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| (a - b).abs() < most)
        };
        // 40 rows do not fill whole tiles, and the batches leave every remainder.
        for rows in [48, 40] {
            let weights = noise(rows);
            let row = |index: usize| &weights[index * COLUMNS..][..COLUMNS];
            let mut matrix = TiledMatrix::new(rows, COLUMNS, |index| Block::of_weights(row(index)));
            assert!(is_near(&matrix.rows(&[37])?, row(37), 0.003));
            assert_eq!(matrix.multiply(&[0.0; COLUMNS])?, vec![0.0; rows]);
            for batch in 1..=33 {
                let input = noise(batch);
                let products = |vector: &[f32]| -> Vec<f32> {
                    let dot = |row: &[f32]| row.iter().zip(vector).map(|(a, b)| a * b).sum();
                    weights.chunks(COLUMNS).map(dot).collect()
                };
                let expected = Vec::from_iter(input.chunks(COLUMNS).flat_map(products));
                let first = matrix.multiply(&input)?;
                assert!(is_near(&first, &expected, 0.02));
                for kernel in kernels() {
                    matrix.kernel = kernel;
                    assert_eq!(matrix.multiply(&input)?, first);
                }
            }
        }
        Ok(())
    }
}
