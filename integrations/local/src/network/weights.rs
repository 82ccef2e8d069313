//! What the network needs from a model's files.

use anyhow::{Context, Result, ensure};

/// A weight matrix. No vector's product depends on the others that are multiplied with it.
pub(crate) trait Matrix: Send + Sync {
    /// Multiplies each of the vectors that lie end to end in `input`.
    fn multiply(&self, input: &[f32]) -> Result<Vec<f32>>;

    /// The chosen rows, end to end.
    fn rows(&self, indices: &[u32]) -> Result<Vec<f32>>;
}

/// The tensors of a model, by their names in GGUF.
pub(crate) trait Weights: Sync {
    /// `None` if there is no such tensor.
    fn shape(&self, name: &str) -> Option<&[usize]>;

    fn read_floats(&self, name: &str) -> Result<Vec<f32>>;

    fn read_matrix(&self, name: &str, rows: usize, columns: usize) -> Result<Box<dyn Matrix>>;
}

impl dyn Weights + '_ {
    /// Calls `read` if there is a tensor of this name.
    pub(crate) fn optional<'a, T>(
        &self,
        name: &'a str,
        read: impl FnOnce(&'a str) -> Result<T>,
    ) -> Result<Option<T>> {
        self.shape(name).map(|_| read(name)).transpose()
    }

    pub(crate) fn floats(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        self.checked(name, shape, || self.read_floats(name))
    }

    pub(super) fn matrix(
        &self,
        name: &str,
        rows: usize,
        columns: usize,
    ) -> Result<Box<dyn Matrix>> {
        self.checked(name, &[rows, columns], || self.read_matrix(name, rows, columns))
    }

    fn checked<T>(&self, name: &str, shape: &[usize], read: impl Fn() -> Result<T>) -> Result<T> {
        let found = self.shape(name).with_context(|| format!("there is no tensor {name}"))?;
        ensure!(
            found == shape,
            "the tensor {name} has shape {found:?}, but the configuration implies {shape:?}"
        );
        ensure!(!shape.contains(&0), "the tensor {name} is empty");
        read().with_context(|| format!("could not read the tensor {name}"))
    }
}
