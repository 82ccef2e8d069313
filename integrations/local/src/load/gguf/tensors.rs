//! Reads the tensors of a GGUF file, in the quantisation that they have.

use std::array;
use std::fs::File;
use std::io::BufReader;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use candle_core::quantized::gguf_file::Content;
use candle_core::quantized::{GgmlDType, QMatMul, QTensor};
use candle_core::{Device, Module, Tensor};
use half::f16;

use crate::network::{BLOCK, Block, Matrix, TiledMatrix, Weights};

/// A stored block of Q8_0 is an `f16` scale and then the weights.
const BLOCK_BYTES: usize = 2 + BLOCK;

pub(super) struct GgufFile {
    pub header: Content,
    file: File,
}

impl GgufFile {
    pub(super) fn open(path: &Path) -> Result<Self> {
        let file = File::open(path)?;
        let header = Content::read(&mut BufReader::new(&file))
            .with_context(|| format!("{} is not a readable GGUF file", path.display()))?;
        Ok(Self { header, file })
    }

    fn tensor(&self, name: &str) -> Result<QTensor> {
        Ok(self.header.tensor(&mut &self.file, name, &Device::Cpu)?)
    }
}

impl Weights for GgufFile {
    fn shape(&self, name: &str) -> Option<&[usize]> {
        Some(self.header.tensor_infos.get(name)?.shape.dims())
    }

    fn read_floats(&self, name: &str) -> Result<Vec<f32>> {
        Ok(self.tensor(name)?.dequantize(&Device::Cpu)?.to_vec1()?)
    }

    fn read_matrix(&self, name: &str, rows: usize, columns: usize) -> Result<Box<dyn Matrix>> {
        matrix(self.tensor(name)?, rows, columns)
    }
}

fn matrix(tensor: QTensor, rows: usize, columns: usize) -> Result<Box<dyn Matrix>> {
    if tensor.dtype() != GgmlDType::Q8_0 {
        let weights = QMatMul::from_arc(Arc::new(tensor))?;
        return Ok(Box::new(CandleMatrix { weights, columns }));
    }
    let data = tensor.data()?;
    let stored_rows = Vec::from_iter(data.as_chunks::<BLOCK_BYTES>().0.chunks(columns / BLOCK));
    let block = |bytes: &[u8; BLOCK_BYTES]| Block {
        scale: f16::from_le_bytes([bytes[0], bytes[1]]).to_f32(),
        values: array::from_fn(|column| bytes[2 + column].cast_signed().into()),
    };
    let row = |index: usize| stored_rows[index].iter().map(block).collect();
    Ok(Box::new(TiledMatrix::new(rows, columns, row)))
}

/// A matrix in any other quantisation.
struct CandleMatrix {
    weights: QMatMul,
    columns: usize,
}

impl Matrix for CandleMatrix {
    fn multiply(&self, input: &[f32]) -> Result<Vec<f32>> {
        // Its kernels for several vectors round differently, so a reply would depend on what ran
        // beside it.
        let mut output = Vec::new();
        for vector in input.chunks(self.columns) {
            let vector = Tensor::from_slice(vector, (1, self.columns), &Device::Cpu)?;
            output.extend(self.weights.forward(&vector)?.flatten_all()?.to_vec1::<f32>()?);
        }
        Ok(output)
    }

    fn rows(&self, indices: &[u32]) -> Result<Vec<f32>> {
        let indices = Tensor::new(indices, &Device::Cpu)?;
        Ok(self.weights.embedding(&indices)?.flatten_all()?.to_vec1()?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_quantisation_agrees_with_float_arithmetic() -> Result<()> {
        let mut random = fastrand::Rng::with_seed(1);
        let mut noise = |rows| {
            let values = (0..rows * 96).map(|_| random.f32() - 0.5).collect();
            Tensor::from_vec(values, (rows, 96), &Device::Cpu)
        };
        let flat = |tensor: Tensor| tensor.flatten_all()?.to_vec1::<f32>();
        for format in [GgmlDType::Q8_0, GgmlDType::Q4_0, GgmlDType::F16] {
            let tensor = QTensor::quantize(&noise(40)?, format)?;
            let exact = tensor.dequantize(&Device::Cpu)?;
            let matrix = matrix(tensor, 40, 96)?;
            assert_eq!(matrix.rows(&[37])?, flat(exact.get(37)?)?);

            let input = noise(5)?;
            let expected = flat(input.matmul(&exact.t()?)?)?;
            let actual = matrix.multiply(&flat(input)?)?;
            assert_eq!(actual.len(), expected.len());
            assert!(actual.iter().zip(expected).all(|(a, b)| (a - b).abs() < 0.02));
        }
        Ok(())
    }
}
