//! Reads tensors from safetensors files, and rounds a language model's matrices to Q8_0 on the way.

use std::collections::HashMap;
use std::fs::File;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use half::{bf16, f16};
use memmap2::Mmap;
use safetensors::{Dtype, SafeTensors};

use super::folder::weight_files;
use crate::network::{BLOCK, Block, Matrix, TiledMatrix, Weights};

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
/// A file starts with the length of its header.
const LENGTH_BYTES: usize = 8;

/// The tensors of a folder.
#[derive(Default)]
pub(crate) struct Safetensors {
    files: Vec<Mmap>,
    places: HashMap<String, Place>,
}

struct Place {
    file: usize,
    bytes: Range<usize>,
    dtype: Dtype,
    shape: Vec<usize>,
}

impl Safetensors {
    pub(crate) fn open(folder: &Path) -> Result<Self> {
        let mut tensors = Self::default();
        for name in weight_files(folder)? {
            tensors.add(&folder.join(&name)).with_context(|| format!("could not read {name}"))?;
        }
        Ok(tensors)
    }

    fn add(&mut self, path: &Path) -> Result<()> {
        #[expect(unsafe_code, reason = "mapping saves copying gigabytes of weights")]
        // SAFETY: the file must not change while it is mapped, which is until the model has loaded.
        // Downloads arrive by rename, so this crate never writes to a file under this name.
        let map = unsafe { Mmap::map(&File::open(path)?) }?;
        let (header_len, header) =
            SafeTensors::read_metadata(&map).context("the safetensors are damaged")?;
        let start = LENGTH_BYTES + header_len;
        for (name, info) in header.tensors() {
            let bytes = start + info.data_offsets.0..start + info.data_offsets.1;
            let (file, dtype, shape) = (self.files.len(), info.dtype, info.shape.clone());
            self.places.insert(name, Place { file, bytes, dtype, shape });
        }
        self.files.push(map);
        Ok(())
    }

    /// The same tensors as a GGUF file names and divides them.
    pub(crate) fn in_gguf_layout(self) -> Self {
        let mut places = HashMap::new();
        for (name, place) in self.places {
            let name = RENAMES.iter().fold(name, |name, (hub, gguf)| name.replace(hub, gguf));
            let (true, &[rows, columns]) = (name.contains(FUSED_GATE), &place.shape[..]) else {
                places.insert(name, place);
                continue;
            };
            let Range { start, end } = place.bytes;
            let middle = start.midpoint(end);
            for (half, bytes) in [("ffn_gate", start..middle), ("ffn_up", middle..end)] {
                let shape = vec![rows / 2, columns];
                places.insert(name.replace(FUSED_GATE, half), Place { bytes, shape, ..place });
            }
        }
        Self { places, ..self }
    }

    #[cfg(test)]
    pub(crate) fn names(&self) -> impl Iterator<Item = &String> {
        self.places.keys()
    }

    /// A tensor's bytes, and the function that decodes them.
    fn encoded(&self, name: &str) -> Result<(&[u8], Decode)> {
        let place = self.places.get(name).with_context(|| format!("there is no tensor {name}"))?;
        let decode: Decode = match place.dtype {
            Dtype::BF16 => |bytes| floats(bytes, |number| bf16::from_le_bytes(number).to_f32()),
            Dtype::F16 => |bytes| floats(bytes, |number| f16::from_le_bytes(number).to_f32()),
            Dtype::F32 => |bytes| floats(bytes, f32::from_le_bytes),
            other => bail!("{name} holds {other}, but only F32, F16 and BF16 are supported"),
        };
        Ok((&self.files[place.file][place.bytes.clone()], decode))
    }
}

type Decode = fn(&[u8]) -> Vec<f32>;

fn floats<const SIZE: usize>(bytes: &[u8], decode: impl Fn([u8; SIZE]) -> f32) -> Vec<f32> {
    bytes.as_chunks().0.iter().map(|number| decode(*number)).collect()
}

impl Weights for Safetensors {
    fn shape(&self, name: &str) -> Option<&[usize]> {
        Some(&self.places.get(name)?.shape)
    }

    fn read_floats(&self, name: &str) -> Result<Vec<f32>> {
        let (bytes, decode) = self.encoded(name)?;
        Ok(decode(bytes))
    }

    fn read_matrix(&self, name: &str, rows: usize, columns: usize) -> Result<Box<dyn Matrix>> {
        ensure!(columns.is_multiple_of(BLOCK), "its width is not a multiple of {BLOCK}");
        let (bytes, decode) = self.encoded(name)?;
        let row_len = bytes.len() / rows;
        let row = |index: usize| Block::of_weights(&decode(&bytes[index * row_len..][..row_len]));
        Ok(Box::new(TiledMatrix::new(rows, columns, row)))
    }
}
