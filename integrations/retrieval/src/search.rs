//! An index as an agent's tool.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use typed_agent::{ErrorKind, IntoToolset, ModelRetry, RunContext, Tool, Toolset};

use crate::Index;

pub(crate) const TOOL_NAME: &str = "search_documents";
const DEFAULT_DESCRIPTION: &str =
    "Searches the documents. Gives the passages that fit best, each with its source.";
const DEFAULT_LIMIT: usize = 5;

/// A toolset with one tool, `search_documents`, for an agent with any deps.
#[derive(Debug)]
#[must_use]
pub struct Search<I> {
    index: I,
    description: String,
    limit: usize,
}

impl<I: Index> Search<I> {
    /// The tool for this index.
    pub fn new(index: I) -> Self {
        Self { index, description: DEFAULT_DESCRIPTION.into(), limit: DEFAULT_LIMIT }
    }

    /// What the model is told about the tool. Say what the documents cover.
    pub fn description(self, description: impl Into<String>) -> Self {
        Self { description: description.into(), ..self }
    }

    /// The most passages that one search gives; 5 if unset.
    pub fn limit(self, limit: usize) -> Self {
        Self { limit, ..self }
    }
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// A question, or the words to look for.
    query: String,
}

impl<D: Send + Sync + 'static, I: Index> IntoToolset<D> for Search<I> {
    fn into_toolset(self) -> Toolset<D> {
        let Self { index, description, limit } = self;
        let index = Arc::new(index);
        let search = move |_: RunContext<D>, Arguments { query }| {
            let index = index.clone();
            async move {
                match index.search(&query, limit).await {
                    Err(error) if error.kind() == ErrorKind::TooLarge => {
                        Err(ModelRetry::new(error.to_string()).into())
                    }
                    hits => Ok(hits?),
                }
            }
        };
        Tool::new(TOOL_NAME, description, search).idempotent().into_toolset()
    }
}
