//! Embeddings: texts as vectors, which lie close together when the texts mean much the same.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use crate::{Error, ErrorKind};

/// Anything that turns texts into vectors.
///
/// ```
/// use typed_agent::Error;
/// use typed_agent::embedding::{Embedder, Purpose};
///
/// struct Lengths;
///
/// impl Embedder for Lengths {
///     fn name(&self) -> &str {
///         "test:lengths"
///     }
///
///     async fn embed(&self, texts: &[String], _: Purpose) -> Result<Vec<Vec<f32>>, Error> {
///         Ok(texts.iter().map(|text| vec![1.0, text.len() as f32]).collect())
///     }
/// }
/// ```
pub trait Embedder: Send + Sync + 'static {
    /// By convention `provider:name`. Only vectors that were made under one name can be compared.
    fn name(&self) -> &str;

    /// One vector for each of any number of texts, in their order.
    fn embed(
        &self,
        texts: &[String],
        purpose: Purpose,
    ) -> impl Future<Output = Result<Vec<Vec<f32>>, Error>> + Send;
}

/// What a text is for. Some models embed a question differently from the text that answers it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// To be searched with.
    Query,
    /// To be found.
    Document,
}

trait DynEmbedder: Send + Sync {
    fn name(&self) -> &str;
    fn embed<'a>(
        &'a self,
        texts: &'a [String],
        purpose: Purpose,
    ) -> BoxFuture<'a, Result<Vec<Vec<f32>>, Error>>;
}

impl<E: Embedder> DynEmbedder for E {
    fn name(&self) -> &str {
        Embedder::name(self)
    }

    fn embed<'a>(
        &'a self,
        texts: &'a [String],
        purpose: Purpose,
    ) -> BoxFuture<'a, Result<Vec<Vec<f32>>, Error>> {
        Box::pin(Embedder::embed(self, texts, purpose))
    }
}

/// Any embedder or `provider:name` string, with its answers checked. Clones share it.
#[derive(Clone)]
pub struct AnyEmbedder(Arc<dyn DynEmbedder>);

impl AnyEmbedder {
    /// The embedder's name.
    pub fn name(&self) -> &str {
        self.0.name()
    }

    /// One vector for each text, in their order. The vectors are of one length, and their numbers
    /// are finite.
    pub async fn embed(&self, texts: &[String], purpose: Purpose) -> Result<Vec<Vec<f32>>, Error> {
        let vectors = self.0.embed(texts, purpose).await?;
        let fault = if vectors.len() != texts.len() {
            format!("{} vectors for {} texts", vectors.len(), texts.len())
        } else if vectors.iter().any(|vector| vector.is_empty() || vector.len() != vectors[0].len())
        {
            "vectors that are empty or differ in length".into()
        } else if !vectors.iter().flatten().all(|number| number.is_finite()) {
            "a number that is not finite".into()
        } else {
            return Ok(vectors);
        };
        Err(Error::new(ErrorKind::Protocol, format!("{} gave {fault}", self.name())))
    }
}

impl<E: Embedder> From<E> for AnyEmbedder {
    fn from(embedder: E) -> Self {
        Self(Arc::new(embedder))
    }
}

impl std::fmt::Debug for AnyEmbedder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("AnyEmbedder").field(&self.name()).finish()
    }
}
