//! Converts safetensors to Q8_0, and keeps the result.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use candle_core::quantized::{GgmlDType, QTensor, gguf_file};
use candle_core::safetensors::MmapedSafetensors;
use candle_core::{Device, Tensor};
use rayon::prelude::*;
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use crate::progress;

/// The parts of a tensor's name on the hub, and what GGUF calls them.
const RENAMES: [(&str, &str); 16] = [
    ("model.embed_tokens", "token_embd"),
    ("model.norm", "output_norm"),
    ("lm_head", "output"),
    ("model.layers", "blk"),
    ("input_layernorm", "attn_norm"),
    ("self_attn.q_proj", "attn_q"),
    ("self_attn.k_proj", "attn_k"),
    ("self_attn.v_proj", "attn_v"),
    ("self_attn.o_proj", "attn_output"),
    ("self_attn.q_norm", "attn_q_norm"),
    ("self_attn.k_norm", "attn_k_norm"),
    ("post_attention_layernorm", "ffn_norm"),
    ("mlp.gate_proj", "ffn_gate"),
    ("mlp.up_proj", "ffn_up"),
    ("mlp.down_proj", "ffn_down"),
    ("shared_mlp.output_linear", "ffn_down"),
];
/// Granite 4 stacks the gate's rows on top of the up projection's.
const FUSED_GATE: &str = "shared_mlp.input_linear";

/// Returns a GGUF file in `dir` with the tensors of `sources`, writing it if there is none.
pub(super) fn cached(sources: &[PathBuf], dir: &Path) -> Result<PathBuf> {
    let target = dir.join(format!("{}.q8_0", fingerprint(sources)?));
    if !target.exists() {
        let tensors = quantise(sources)?;
        write(&tensors, dir, &target)
            .with_context(|| format!("could not write {}", target.display()))?;
    }
    Ok(target)
}

fn fingerprint(sources: &[PathBuf]) -> Result<String> {
    let mut hash = Sha256::new();
    for source in sources {
        let metadata =
            fs::metadata(source).with_context(|| format!("could not read {}", source.display()))?;
        let modified =
            metadata.modified()?.duration_since(std::time::UNIX_EPOCH).unwrap_or_default();
        hash.update(source.canonicalize()?.as_os_str().as_encoded_bytes());
        hash.update(metadata.len().to_le_bytes());
        hash.update(modified.as_nanos().to_le_bytes());
    }
    Ok(format!("{:.32x}", hash.finalize()))
}

fn quantise(sources: &[PathBuf]) -> Result<Vec<(String, QTensor)>> {
    #[expect(unsafe_code, reason = "mapping saves holding gigabytes of source weights in memory")]
    // SAFETY: the files must not change while they are mapped, which is for this function only.
    // Downloads arrive by rename, so this crate never writes to a file under one of these names.
    let files =
        unsafe { MmapedSafetensors::multi(sources) }.context("the safetensors are damaged")?;
    let names: Vec<_> = files.tensors().into_iter().map(|(name, _)| name).collect();
    let bar = progress::steps("Quantising", names.len());
    let convert = |name: String| {
        let pieces = in_gguf_layout(&name, files.load(&name, &Device::Cpu)?)?.into_iter().map(
            |(name, tensor)| {
                let format = if tensor.rank() == 2 { GgmlDType::Q8_0 } else { GgmlDType::F32 };
                let quantised = QTensor::quantize(&tensor, format)
                    .with_context(|| format!("could not quantise {name}"))?;
                Ok((name, quantised))
            },
        );
        bar.inc(1);
        pieces.collect::<Result<Vec<_>>>()
    };
    let converted: Vec<_> = names.into_par_iter().map(convert).collect::<Result<_>>()?;
    Ok(converted.into_iter().flatten().collect())
}

/// The tensors that a GGUF file has for one of the hub's.
pub(crate) fn in_gguf_layout(name: &str, tensor: Tensor) -> Result<Vec<(String, Tensor)>> {
    let name = RENAMES.iter().fold(name.to_owned(), |name, (hub, gguf)| name.replace(hub, gguf));
    if !name.contains(FUSED_GATE) {
        return Ok(vec![(name, tensor)]);
    }
    let names = ["ffn_gate", "ffn_up"].map(|half| name.replace(FUSED_GATE, half));
    // The quantiser reads a tensor's whole storage, so each half needs its own.
    let halves = tensor.chunk(2, 0)?.into_iter().map(|half| half.force_contiguous());
    names.into_iter().zip(halves).map(|(name, half)| Ok((name, half?))).collect()
}

fn write(tensors: &[(String, QTensor)], dir: &Path, target: &Path) -> Result<()> {
    fs::create_dir_all(dir)?;
    let file = NamedTempFile::new_in(dir)?;
    let tensors: Vec<_> = tensors.iter().map(|(name, tensor)| (name.as_str(), tensor)).collect();
    let mut writer = BufWriter::<&File>::new(file.as_file());
    gguf_file::write(&mut writer, &[], &tensors)?;
    writer.flush()?;
    drop(writer);
    file.as_file().sync_all()?;
    file.persist(target)?;
    Ok(())
}
