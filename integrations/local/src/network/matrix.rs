use std::sync::Arc;

use anyhow::Result;
use candle_core::quantized::{QMatMul, QTensor};
use candle_core::{Device, Module, Tensor};

/// A weight matrix, in the form that this processor multiplies fastest.
pub(super) enum Matrix {
    #[cfg(target_arch = "x86_64")]
    Tiled(super::tiled::TiledMatrix),
    Candle {
        weights: QMatMul,
        columns: usize,
    },
}

impl Matrix {
    pub(super) fn new(tensor: QTensor) -> Result<Self> {
        #[cfg(target_arch = "x86_64")]
        if let Some(tiled) = super::tiled::TiledMatrix::new(&tensor)? {
            return Ok(Self::Tiled(tiled));
        }
        Self::candle(tensor)
    }

    fn candle(tensor: QTensor) -> Result<Self> {
        Ok(Self::Candle {
            columns: tensor.shape().dims2()?.1,
            weights: QMatMul::from_arc(Arc::new(tensor))?,
        })
    }

    /// Multiplies each of the vectors that lie end to end in `input`.
    pub(super) fn multiply(&self, input: &[f32]) -> Result<Vec<f32>> {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Tiled(tiled) => Ok(tiled.multiply(input)),
            Self::Candle { weights, columns } => {
                // Its kernels for several vectors round differently, so a reply would depend on
                // what ran beside it.
                let mut output = Vec::new();
                for vector in input.chunks(*columns) {
                    let vector = Tensor::from_slice(vector, (1, *columns), &Device::Cpu)?;
                    output.extend(weights.forward(&vector)?.flatten_all()?.to_vec1::<f32>()?);
                }
                Ok(output)
            }
        }
    }

    /// The chosen rows, end to end.
    pub(super) fn rows(&self, indices: &[u32]) -> Result<Vec<f32>> {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Tiled(tiled) => {
                Ok(indices.iter().flat_map(|&index| tiled.row(index as usize)).collect())
            }
            Self::Candle { weights, .. } => {
                let indices = Tensor::new(indices, &Device::Cpu)?;
                Ok(weights.embedding(&indices)?.flatten_all()?.to_vec1()?)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use candle_core::quantized::GgmlDType;

    use super::*;

    #[test]
    fn every_kernel_agrees_with_float_arithmetic() -> Result<()> {
        let mut random = fastrand::Rng::with_seed(1);
        let mut noise = |rows, columns| {
            let values = (0..rows * columns).map(|_| random.f32() - 0.5).collect();
            Tensor::from_vec(values, (rows, columns), &Device::Cpu)
        };
        let flat = |tensor: Tensor| tensor.flatten_all()?.to_vec1::<f32>();
        // 40 rows do not fill whole tiles, and the batches leave every remainder.
        for (rows, format) in [
            (48, GgmlDType::Q8_0),
            (40, GgmlDType::Q8_0),
            (48, GgmlDType::Q4_0),
            (48, GgmlDType::F16),
        ] {
            let source = noise(rows, 96)?;
            let quantised = || QTensor::quantize(&source, format);
            let exact = quantised()?.dequantize(&Device::Cpu)?;
            for matrix in [Matrix::new(quantised()?)?, Matrix::candle(quantised()?)?] {
                assert_eq!(matrix.rows(&[37])?, flat(exact.get(37)?)?);
                for batch in 1..=17 {
                    let input = noise(batch, 96)?;
                    let expected = flat(input.matmul(&exact.t()?)?)?;
                    let actual = matrix.multiply(&flat(input)?)?;
                    assert_eq!(actual.len(), expected.len());
                    assert!(actual.iter().zip(expected).all(|(a, b)| (a - b).abs() < 0.02));
                }
                assert_eq!(matrix.multiply(&[0.0; 96])?, vec![0.0; rows]);
            }
        }
        Ok(())
    }
}
