use std::error::Error;
use std::path::{Path, PathBuf};

/// Why a model could not be loaded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// The files could not be fetched. Loading again continues an interrupted download.
    #[error("could not download {model}")]
    Download {
        /// The name of the model on the hub.
        model: String,
        /// What went wrong.
        source: Box<dyn Error + Send + Sync>,
    },
    /// The model needs something that this crate does not implement. The text says what.
    #[error("{0}")]
    Unsupported(String),
    /// A file is missing or damaged.
    #[error("could not load the model at {}", path.display())]
    Files {
        /// The folder or GGUF file.
        path: PathBuf,
        /// What went wrong.
        source: Box<dyn Error + Send + Sync>,
    },
}

impl LoadError {
    /// Blames the files at `path`, unless `error` already is a `LoadError`.
    pub(crate) fn at(path: &Path, error: anyhow::Error) -> Self {
        error
            .downcast()
            .unwrap_or_else(|error| Self::Files { path: path.to_owned(), source: error.into() })
    }
}
