//! Turns a `provider:name` string into a model or an embedder.

use crate::embedding::{AnyEmbedder, Embedder, Purpose};
use crate::providers::HttpModel;
use crate::{AnyModel, Error};

impl From<String> for AnyModel {
    fn from(name: String) -> Self {
        Self::named(name, |name| HttpModel::builder(name).build())
    }
}

impl From<&str> for AnyModel {
    fn from(name: &str) -> Self {
        name.to_owned().into()
    }
}

impl From<&String> for AnyModel {
    fn from(name: &String) -> Self {
        name.clone().into()
    }
}

/// A mistake in the string is the error of the embedder's first use.
impl From<&str> for AnyEmbedder {
    fn from(name: &str) -> Self {
        let built = HttpModel::builder(name).build_embedder();
        built.unwrap_or_else(|error| {
            Unusable { name: name.to_owned(), reason: error.to_string() }.into()
        })
    }
}

impl From<String> for AnyEmbedder {
    fn from(name: String) -> Self {
        name.as_str().into()
    }
}

struct Unusable {
    name: String,
    reason: String,
}

impl Embedder for Unusable {
    fn name(&self) -> &str {
        &self.name
    }

    async fn embed(&self, _: &[String], _: Purpose) -> Result<Vec<Vec<f32>>, Error> {
        Err(Error::config(&self.reason))
    }
}
