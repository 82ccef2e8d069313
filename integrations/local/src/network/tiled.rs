//! Multiplies Q8_0 matrices with AVX2, or with AVX-512 where the processor has it. Both give the
//! same bits.
//!
//! On AVX2, candle takes one dot product at a time, so a prompt gains little from being a batch.
//! Here each weight that is loaded serves several tokens, and no sum runs across a register.

use std::arch::x86_64::*;
use std::array;

use anyhow::Result;
use bytemuck::cast;
use candle_core::quantized::{GgmlDType, QTensor};
use half::f16;
use rayon::prelude::*;

/// The columns that share a scale in Q8_0.
const BLOCK: usize = 32;
/// A stored block is an `f16` scale and then the weights.
const BLOCK_BYTES: usize = 2 + BLOCK;
/// The rows that are computed together, in two registers.
const TILE: usize = 16;
const CACHE_LINE: usize = 64;

/// One block of each row of a tile.
struct WeightBlock {
    scales: [u16; TILE],
    /// For each pair of columns, the two weights of each row.
    pairs: [[[u8; 2]; TILE]; BLOCK / 2],
}

struct InputBlock {
    scale: f32,
    /// Two `i16` values in each.
    pairs: [i32; BLOCK / 2],
}

/// Exists only on a processor that has AVX2, FMA and F16C.
pub(super) struct TiledMatrix {
    blocks: Vec<WeightBlock>,
    blocks_per_row: usize,
    has_avx512: bool,
}

impl TiledMatrix {
    /// Returns `None` if the processor or the tensor does not suit this kernel.
    pub(super) fn new(tensor: &QTensor) -> Result<Option<Self>> {
        let (rows, columns) = tensor.shape().dims2()?;
        let suitable = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("f16c")
            && tensor.dtype() == GgmlDType::Q8_0
            && rows.is_multiple_of(TILE);
        if !suitable {
            return Ok(None);
        }
        let blocks_per_row = columns / BLOCK;
        let data = tensor.data()?;
        let stored = data.as_chunks::<BLOCK_BYTES>().0;
        let gather = |index: usize| {
            let (tile, column) = (index / blocks_per_row, index % blocks_per_row);
            let rows: [_; TILE] =
                array::from_fn(|row| &stored[(tile * TILE + row) * blocks_per_row + column]);
            WeightBlock {
                scales: rows.map(|row| u16::from_le_bytes([row[0], row[1]])),
                pairs: array::from_fn(|pair| rows.map(|row| row.as_chunks().0[1 + pair])),
            }
        };
        let blocks = (0..stored.len() / TILE).into_par_iter().map(gather).collect();
        let has_avx512 =
            is_x86_feature_detected!("avx512bw") && is_x86_feature_detected!("avx512vnni");
        Ok(Some(Self { blocks, blocks_per_row, has_avx512 }))
    }

    pub(super) fn row(&self, index: usize) -> impl Iterator<Item = f32> {
        let (tile, row) = (index / TILE, index % TILE);
        let blocks = &self.blocks[tile * self.blocks_per_row..][..self.blocks_per_row];
        blocks.iter().flat_map(move |block| {
            let scale = f16::from_bits(block.scales[row]).to_f32();
            let weights = block.pairs.iter().flat_map(move |pair| pair[row]);
            weights.map(move |weight| scale * f32::from(weight.cast_signed()))
        })
    }

    #[expect(unsafe_code, reason = "the instruction set is detected at run time")]
    pub(super) fn multiply(&self, input: &[f32]) -> Vec<f32> {
        // SAFETY: `new` is the only constructor, and it found all three features.
        unsafe { self.multiply_with_avx2(input) }
    }

    #[expect(unsafe_code, reason = "the instruction set is detected at run time")]
    #[target_feature(enable = "avx2,fma,f16c")]
    fn multiply_with_avx2(&self, input: &[f32]) -> Vec<f32> {
        let mut quantised = Vec::with_capacity(input.len() / BLOCK);
        for block in input.as_chunks().0 {
            quantised.push(quantise(block));
        }
        let tokens: Vec<_> = quantised.chunks(self.blocks_per_row).collect();
        let tiles = self.blocks.len() / self.blocks_per_row;

        let mut by_tile = vec![[0.0; TILE]; tiles * tokens.len()];
        by_tile
            .par_chunks_mut(tokens.len())
            .zip(self.blocks.par_chunks(self.blocks_per_row))
            .for_each(|(output, tile)| {
                let mut done = 0;
                while done < tokens.len() {
                    let (tokens, output) = (&tokens[done..], &mut output[done..]);
                    // As many tokens at once as fit in the registers.
                    done += match (self.has_avx512, tokens.len()) {
                        // SAFETY: `new` found the features.
                        (true, _) => unsafe { most_with_avx512(tile, tokens, output) },
                        (_, 1) => tile_with_avx2::<1>(tile, tokens, output),
                        (_, 2) => tile_with_avx2::<2>(tile, tokens, output),
                        (_, 3) => tile_with_avx2::<3>(tile, tokens, output),
                        _ => tile_with_avx2::<4>(tile, tokens, output),
                    };
                }
            });

        let mut by_token = Vec::with_capacity(by_tile.len());
        for token in 0..tokens.len() {
            by_token.extend(by_tile[token..].iter().step_by(tokens.len()));
        }
        by_token.into_flattened()
    }
}

#[target_feature(enable = "avx2,fma,f16c")]
fn quantise(values: &[f32; BLOCK]) -> InputBlock {
    // Without the sign bit, floats order as their bits do, and integer maxima vectorise.
    let largest = values.iter().fold(0, |largest, value| value.abs().to_bits().max(largest));
    let scale = (f32::from_bits(largest) / f32::from(i16::MAX)).max(f32::MIN_POSITIVE);
    let inverse = _mm256_set1_ps(scale.recip());
    let values: [__m256; 4] = cast(*values);
    let round = |index: usize| _mm256_cvtps_epi32(_mm256_mul_ps(values[index], inverse));
    // Packing works within each half of a register, so the middle quarters come out swapped.
    let narrow =
        |low, high| _mm256_permute4x64_epi64::<0b11_01_10_00>(_mm256_packs_epi32(low, high));
    InputBlock { scale, pairs: cast([narrow(round(0), round(1)), narrow(round(2), round(3))]) }
}

/// Has the cache fetch the same block of the next tile, which would otherwise be waited for.
#[target_feature(enable = "avx2")]
fn fetch_ahead(block: &WeightBlock, blocks_per_row: usize) {
    let ahead = std::ptr::from_ref(block).wrapping_add(blocks_per_row).cast::<i8>();
    for offset in (0..size_of::<WeightBlock>()).step_by(CACHE_LINE) {
        _mm_prefetch::<_MM_HINT_T1>(ahead.wrapping_add(offset));
    }
}

/// Multiplies a tile by the first `TOKENS` tokens, and returns that number.
#[target_feature(enable = "avx2,fma,f16c")]
fn tile_with_avx2<const TOKENS: usize>(
    tile: &[WeightBlock],
    tokens: &[&[InputBlock]],
    output: &mut [[f32; TILE]],
) -> usize {
    let tokens: [_; TOKENS] = array::from_fn(|token| &tokens[token][..tile.len()]);
    let mut totals = [[_mm256_setzero_ps(); 2]; TOKENS];
    for (index, block) in tile.iter().enumerate() {
        fetch_ahead(block, tile.len());
        // A sum is at most 32 * 128 * 32768, far inside `i32`.
        let mut sums = [[_mm256_setzero_si256(); 2]; TOKENS];
        for (pair, weights) in block.pairs.iter().enumerate() {
            let [low, high]: [__m128i; 2] = cast(*weights);
            let weights = [_mm256_cvtepi8_epi16(low), _mm256_cvtepi8_epi16(high)];
            for token in 0..TOKENS {
                let input = _mm256_set1_epi32(tokens[token][index].pairs[pair]);
                for half in 0..2 {
                    let products = _mm256_madd_epi16(weights[half], input);
                    sums[token][half] = _mm256_add_epi32(sums[token][half], products);
                }
            }
        }
        let scales: [__m128i; 2] = cast(block.scales);
        for token in 0..TOKENS {
            let input_scale = _mm256_set1_ps(tokens[token][index].scale);
            for half in 0..2 {
                let scale = _mm256_mul_ps(_mm256_cvtph_ps(scales[half]), input_scale);
                let sum = _mm256_cvtepi32_ps(sums[token][half]);
                totals[token][half] = _mm256_fmadd_ps(sum, scale, totals[token][half]);
            }
        }
    }
    for (output, total) in output.iter_mut().zip(totals) {
        *output = cast(total);
    }
    TOKENS
}

#[target_feature(enable = "avx512bw,avx512vnni")]
fn most_with_avx512(
    tile: &[WeightBlock],
    tokens: &[&[InputBlock]],
    output: &mut [[f32; TILE]],
) -> usize {
    match tokens.len() {
        1 => tile_with_avx512::<1>(tile, tokens, output),
        2 | 3 => tile_with_avx512::<2>(tile, tokens, output),
        4..8 => tile_with_avx512::<4>(tile, tokens, output),
        _ => tile_with_avx512::<8>(tile, tokens, output),
    }
}

/// The same with a whole tile in one register, and with multiplying and adding in one instruction.
#[target_feature(enable = "avx512bw,avx512vnni")]
fn tile_with_avx512<const TOKENS: usize>(
    tile: &[WeightBlock],
    tokens: &[&[InputBlock]],
    output: &mut [[f32; TILE]],
) -> usize {
    let tokens: [_; TOKENS] = array::from_fn(|token| &tokens[token][..tile.len()]);
    let mut totals = [_mm512_setzero_ps(); TOKENS];
    for (index, block) in tile.iter().enumerate() {
        fetch_ahead(block, tile.len());
        let mut sums = [_mm512_setzero_si512(); TOKENS];
        for (pair, weights) in block.pairs.iter().enumerate() {
            let weights = _mm512_cvtepi8_epi16(cast(*weights));
            for token in 0..TOKENS {
                let input = _mm512_set1_epi32(tokens[token][index].pairs[pair]);
                sums[token] = _mm512_dpwssd_epi32(sums[token], weights, input);
            }
        }
        let scales = _mm512_cvtph_ps(cast(block.scales));
        for token in 0..TOKENS {
            let scale = _mm512_mul_ps(scales, _mm512_set1_ps(tokens[token][index].scale));
            totals[token] = _mm512_fmadd_ps(_mm512_cvtepi32_ps(sums[token]), scale, totals[token]);
        }
    }
    for (output, total) in output.iter_mut().zip(totals) {
        *output = cast(total);
    }
    TOKENS
}
