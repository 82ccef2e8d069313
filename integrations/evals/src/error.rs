//! What stops a whole eval. The failure of one case is in its report instead.

use std::fmt;
use std::path::{Path, PathBuf};

use typed_agent::printable;

/// Why cases could not be read, an eval could not run, or reports could not be saved or compared.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum EvalError {
    /// A row of a file is wrong.
    #[error("{}, row {row}: {}", path.display(), printable(reason))]
    Row {
        /// The file.
        path: PathBuf,
        /// Counted from 1: the line of a JSON Lines file, or the row that a spreadsheet shows.
        row: usize,
        /// What is wrong with it.
        reason: String,
    },
    /// A file could not be read or written, or is wrong as a whole.
    #[error("{}: {}", path.display(), printable(reason))]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        reason: String,
    },
    /// The eval is set up wrongly, or two reports are not of the same cases.
    #[error("{}", printable(.0))]
    Invalid(String),
}

impl EvalError {
    pub(crate) fn row(path: &Path, row: usize, reason: impl ToString) -> Self {
        Self::Row { path: path.to_owned(), row, reason: reason.to_string() }
    }

    pub(crate) fn file(path: &Path, reason: impl ToString) -> Self {
        Self::File { path: path.to_owned(), reason: reason.to_string() }
    }
}

// `main` and `unwrap` print this form.
impl fmt::Debug for EvalError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
