//! Embeddings from a sentence-transformers model.

mod bert;
mod encoder;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use encoder::Encoder;
use tokio::task::spawn_blocking;
use typed_agent::embedding::{Embedder, Purpose};
use typed_agent::{Error, ErrorKind};

use crate::LoadError;
use crate::hub::Hub;

const LONGEST_TEXT: usize = 64 << 10;
/// The work between two chances to notice that the caller has left.
const TEXTS_AT_ONCE: usize = 16;

/// A sentence-transformers model on a BERT network, which runs on this machine's processor. Clones
/// share the weights.
///
/// Its vectors have length 1. A text that is longer than the model's window gets the mean of its
/// parts.
#[derive(Clone)]
pub struct LocalEmbedder {
    name: Arc<str>,
    encoder: Arc<Encoder>,
}

impl LocalEmbedder {
    /// Loads a model by its Hugging Face name, such as `sentence-transformers/all-MiniLM-L6-v2`.
    ///
    /// The first call downloads it into the Hugging Face cache, and later calls use no network.
    pub async fn from_hub(name: &str) -> Result<Self, LoadError> {
        Self::load(name, &Hub::from_env().fetch_as(name, &encoder::LAYOUT).await?).await
    }

    /// Loads a folder in the layout that sentence-transformers saves.
    pub async fn from_path(folder: impl AsRef<Path>) -> Result<Self, LoadError> {
        let folder = folder.as_ref();
        Self::load(&folder.file_name().unwrap_or(folder.as_os_str()).to_string_lossy(), folder)
            .await
    }

    async fn load(name: &str, folder: &Path) -> Result<Self, LoadError> {
        let source = folder.to_owned();
        let encoder = off_runtime(move || Encoder::load(&source))
            .await
            .map_err(|error| LoadError::at(folder, error))?;
        Ok(Self { name: format!("local:{name}").into(), encoder: Arc::new(encoder) })
    }
}

impl Embedder for LocalEmbedder {
    fn name(&self) -> &str {
        &self.name
    }

    async fn embed(&self, texts: &[String], _: Purpose) -> Result<Vec<Vec<f32>>, Error> {
        if texts.iter().any(|text| text.len() > LONGEST_TEXT) {
            let message = format!(
                "{} embeds texts of up to {} KiB; split this one",
                self.name,
                LONGEST_TEXT >> 10
            );
            return Err(Error::new(ErrorKind::TooLarge, message));
        }
        let mut vectors = Vec::with_capacity(texts.len());
        for batch in texts.chunks(TEXTS_AT_ONCE) {
            let encoder = self.encoder.clone();
            let batch = batch.to_vec();
            let encoded = off_runtime(move || encoder.encode_all(&batch)).await;
            vectors.extend(encoded.map_err(|error| {
                Error::new(ErrorKind::Provider, format!("{}: {error:#}", self.name))
            })?);
        }
        Ok(vectors)
    }
}

impl fmt::Debug for LocalEmbedder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("LocalEmbedder").field(&self.name).finish()
    }
}

async fn off_runtime<T: Send + 'static>(
    work: impl FnOnce() -> anyhow::Result<T> + Send + 'static,
) -> anyhow::Result<T> {
    spawn_blocking(work).await?
}
