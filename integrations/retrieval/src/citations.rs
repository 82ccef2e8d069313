//! Holds an answer to the sources that its conversation retrieved.

use std::collections::BTreeSet;

use typed_agent::{Message, ModelRetry, RunContext, ToolError};

use crate::Hit;
use crate::search::TOOL_NAME;

/// An output that names its sources.
pub trait Cites {
    /// Each as a [`Hit::source`] spells it.
    fn citations(&self) -> impl IntoIterator<Item = impl AsRef<str>>;
}

/// A validator. It sends an answer back if it cites a source that no [`Search`](crate::Search) in
/// this conversation gave.
///
/// An answer that cites nothing passes, so that the model can say that it found nothing.
pub fn cites_only_retrieved<D: 'static, O: Cites>(
    ctx: &RunContext<D>,
    answer: O,
) -> Result<O, ToolError> {
    let retrieved = retrieved_sources(ctx.messages());
    let cited = answer.citations().into_iter().map(|source| source.as_ref().to_owned());
    let unknown: Vec<_> = cited.filter(|source| !retrieved.contains(source)).collect();
    if unknown.is_empty() {
        return Ok(answer);
    }
    let advice = match Vec::from_iter(retrieved) {
        sources if sources.is_empty() => {
            "Nothing has been found so far, so there is nothing to cite.".into()
        }
        sources => format!("The sources that were found are {sources:?}."),
    };
    Err(ModelRetry::new(format!("No search gave the sources {unknown:?}. {advice}")).into())
}

/// The conversation is the only record, so this holds for resumed runs, and no run sees another's
/// hits.
fn retrieved_sources(messages: &[Message]) -> BTreeSet<String> {
    let results = messages.iter().flat_map(Message::results);
    // The toolset may have been given a prefix.
    let searches = results.filter(|result| result.name.ends_with(TOOL_NAME) && !result.is_error);
    let hits = searches
        .flat_map(|result| serde_json::from_str::<Vec<Hit>>(&result.content).unwrap_or_default());
    hits.map(|hit| hit.source).collect()
}
