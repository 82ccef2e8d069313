//! What a search needs of an index.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use typed_agent::Error;

/// Anything that finds passages. Implement it to give an agent a search engine of your own.
pub trait Index: Send + Sync + 'static {
    /// At most `limit` passages, the best first.
    ///
    /// If the query is too long, the error's kind is `TooLarge`, and a model is asked for a shorter
    /// one.
    fn search(
        &self,
        query: &str,
        limit: usize,
    ) -> impl Future<Output = Result<Vec<Hit>, Error>> + Send;
}

impl<I: Index> Index for Arc<I> {
    fn search(
        &self,
        query: &str,
        limit: usize,
    ) -> impl Future<Output = Result<Vec<Hit>, Error>> + Send {
        I::search(self, query, limit)
    }
}

/// A passage that was found. The model reads it as JSON.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Hit {
    /// The document that it is from, such as a path or a URL. An answer cites this.
    pub source: String,
    /// The headings above it, such as `Leave > Sick days`, or nothing.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub section: String,
    /// The passage.
    pub text: String,
}

impl Hit {
    /// A passage in no particular section.
    pub fn new(source: impl Into<String>, text: impl Into<String>) -> Self {
        Self { source: source.into(), section: String::new(), text: text.into() }
    }
}
