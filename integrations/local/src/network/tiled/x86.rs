//! Kernels for AVX2 and for AVX-512.

use std::arch::x86_64::*;
use std::array;

use bytemuck::{cast, cast_ref};

use super::{BLOCK, Block, Kernel, TILE, TileBlock};

const CACHE_LINE: usize = 64;

/// Those that this processor can run, with the fastest last.
#[expect(unsafe_code, reason = "the instruction set is detected at run time")]
pub(super) fn kernels() -> Vec<Kernel> {
    let mut kernels: Vec<Kernel> = Vec::new();
    if is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("fma")
        && is_x86_feature_detected!("f16c")
    {
        // SAFETY: the processor has its features.
        kernels.push(|tile, tokens, output| unsafe { with_avx2(tile, tokens, output) });
    }
    if is_x86_feature_detected!("avx512bw") && is_x86_feature_detected!("avx512vnni") {
        // SAFETY: the processor has its features.
        kernels.push(|tile, tokens, output| unsafe { with_avx512(tile, tokens, output) });
    }
    kernels
}

/// Takes as many tokens at once as fit in the registers.
#[target_feature(enable = "avx2,fma,f16c")]
fn with_avx2(tile: &[TileBlock], tokens: &[&[Block]], output: &mut [[f32; TILE]]) {
    for (tokens, output) in tokens.chunks(4).zip(output.chunks_mut(4)) {
        match tokens.len() {
            1 => tile_with_avx2::<1>(tile, tokens, output),
            2 => tile_with_avx2::<2>(tile, tokens, output),
            3 => tile_with_avx2::<3>(tile, tokens, output),
            _ => tile_with_avx2::<4>(tile, tokens, output),
        }
    }
}

#[target_feature(enable = "avx512bw,avx512vnni")]
fn with_avx512(tile: &[TileBlock], tokens: &[&[Block]], output: &mut [[f32; TILE]]) {
    for (tokens, output) in tokens.chunks(8).zip(output.chunks_mut(8)) {
        match tokens.len() {
            1 => tile_with_avx512::<1>(tile, tokens, output),
            2 => tile_with_avx512::<2>(tile, tokens, output),
            3 | 4 => tile_with_avx512::<4>(tile, tokens, output),
            _ => tile_with_avx512::<8>(tile, tokens, output),
        }
    }
}

/// The tokens' blocks, with the last token repeated to fill the array.
#[inline(always)]
fn filled<'a, const TOKENS: usize>(tokens: &[&'a [Block]], len: usize) -> [&'a [Block]; TOKENS] {
    array::from_fn(|token| &tokens[token.min(tokens.len() - 1)][..len])
}

/// Two neighbouring values, as the instructions that multiply pairs take them.
#[inline(always)]
fn pair_of(block: &Block, pair: usize) -> i32 {
    cast(cast_ref::<_, [[i16; 2]; BLOCK / 2]>(&block.values)[pair])
}

/// Has the cache fetch the same block of the next tile, which would otherwise be waited for.
#[target_feature(enable = "avx2")]
fn fetch_ahead(block: &TileBlock, blocks_per_row: usize) {
    let ahead = std::ptr::from_ref(block).wrapping_add(blocks_per_row).cast::<i8>();
    for offset in (0..size_of::<TileBlock>()).step_by(CACHE_LINE) {
        _mm_prefetch::<_MM_HINT_T1>(ahead.wrapping_add(offset));
    }
}

/// Multiplies a tile, in two registers, by up to `TOKENS` tokens.
#[target_feature(enable = "avx2,fma,f16c")]
fn tile_with_avx2<const TOKENS: usize>(
    tile: &[TileBlock],
    tokens: &[&[Block]],
    output: &mut [[f32; TILE]],
) {
    let tokens = filled::<TOKENS>(tokens, tile.len());
    let mut totals = [[_mm256_setzero_ps(); 2]; TOKENS];
    for (index, block) in tile.iter().enumerate() {
        fetch_ahead(block, tile.len());
        let mut sums = [[_mm256_setzero_si256(); 2]; TOKENS];
        for (pair, weights) in block.pairs.iter().enumerate() {
            let [low, high]: [__m128i; 2] = cast(*weights);
            let weights = [_mm256_cvtepi8_epi16(low), _mm256_cvtepi8_epi16(high)];
            for token in 0..TOKENS {
                let input = _mm256_set1_epi32(pair_of(&tokens[token][index], pair));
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
}

/// The same with a whole tile in one register, and with multiplying and adding in one instruction.
#[target_feature(enable = "avx512bw,avx512vnni")]
fn tile_with_avx512<const TOKENS: usize>(
    tile: &[TileBlock],
    tokens: &[&[Block]],
    output: &mut [[f32; TILE]],
) {
    let tokens = filled::<TOKENS>(tokens, tile.len());
    let mut totals = [_mm512_setzero_ps(); TOKENS];
    for (index, block) in tile.iter().enumerate() {
        fetch_ahead(block, tile.len());
        let mut sums = [_mm512_setzero_si512(); TOKENS];
        for (pair, weights) in block.pairs.iter().enumerate() {
            let weights = _mm512_cvtepi8_epi16(cast(*weights));
            for token in 0..TOKENS {
                let input = _mm512_set1_epi32(pair_of(&tokens[token][index], pair));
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
}
