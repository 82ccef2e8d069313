use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use candle_core::Device;
use candle_core::quantized::QTensor;
use candle_core::quantized::gguf_file::Content;

use super::Matrix;

/// An open GGUF file.
pub(crate) struct Weights {
    pub header: Content,
    file: File,
}

impl Weights {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let file = File::open(path)?;
        let header = Content::read(&mut BufReader::new(&file))
            .with_context(|| format!("{} is not a readable GGUF file", path.display()))?;
        Ok(Self { header, file })
    }

    /// Calls `read` if there is a tensor of this name.
    pub(crate) fn optional<'a, T>(
        &self,
        name: &'a str,
        read: impl FnOnce(&'a str) -> Result<T>,
    ) -> Result<Option<T>> {
        self.header.tensor_infos.contains_key(name).then(|| read(name)).transpose()
    }

    pub(crate) fn vector(&self, name: &str, len: usize) -> Result<Vec<f32>> {
        Ok(self.tensor(name, &[len])?.dequantize(&Device::Cpu)?.to_vec1()?)
    }

    pub(super) fn matrix(&self, name: &str, rows: usize, columns: usize) -> Result<Matrix> {
        Matrix::new(self.tensor(name, &[rows, columns])?)
    }

    fn tensor(&self, name: &str, shape: &[usize]) -> Result<QTensor> {
        let tensor = (self.header.tensor(&mut &self.file, name, &Device::Cpu))
            .with_context(|| format!("could not read the tensor {name}"))?;
        let found = tensor.shape().dims();
        ensure!(
            found == shape,
            "the tensor {name} has shape {found:?}, but the configuration implies {shape:?}"
        );
        Ok(tensor)
    }
}
