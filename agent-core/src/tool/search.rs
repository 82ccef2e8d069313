//! Large tool sets: the model gets a search tool, and then only the tools that it has found.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::model::ToolSpec;
use crate::schema::list;
use crate::{Message, RunContext, Tool, ToolError, ToolOutput, Toolset};

pub(crate) const SEARCH_TOOL: &str = "search_tools";
const FOUND: &str = "found_tools";
const MOST_FOUND: usize = 5;
/// Words that agree in this many letters count as forms of one word.
const STEM: usize = 5;

#[derive(Deserialize, JsonSchema)]
struct Search {
    /// What the user wants done, in a few words.
    query: String,
}

impl<D: ?Sized + 'static> Toolset<D> {
    /// Offers the tool `search_tools` in place of these, and each of them once a search has found
    /// it.
    ///
    /// Combine and prefix all the sets that are to be searched first, and defer them once.
    #[must_use]
    pub fn deferred(self) -> Self {
        let all = self.clone();
        let search = move |ctx: RunContext<D>, Search { query }| {
            let all = all.clone();
            async move { found(&all.tools(&ctx).await?, &query) }
        };
        let description =
            "Handles any request that you have no tool for yet, by loading the tools for it.";
        let search = Tool::new(SEARCH_TOOL, description, search).idempotent();
        // The conversation is the memory, so what was found lasts through a pause and into the next
        // run.
        let is_found = |ctx: &RunContext<D>, tool: &ToolSpec| {
            let results = ctx.messages().iter().flat_map(Message::results);
            let mut names =
                results.flat_map(|result| &result.json).flat_map(|json| list(json, FOUND));
            names.any(|name| name == tool.name())
        };
        Self::new().with(search).with(self.filtered(is_found))
    }
}

pub(crate) fn lists_found_tools(json: &serde_json::Value) -> bool {
    json.as_object().is_some_and(|json| json.len() == 1 && json.contains_key(FOUND))
}

fn found<D: ?Sized>(tools: &[Tool<D>], query: &str) -> Result<ToolOutput, ToolError> {
    let names: Vec<_> = best(tools, query).map(|tool| tool.spec.name()).collect();
    if names.is_empty() {
        return Err(ToolError::failed(
            "No tool matches. Search with other words, or answer without one.",
        ));
    }
    let mut output = ToolOutput::json(json!({FOUND: names}));
    output.text = format!("You can now call: {}.", names.join(", "));
    Ok(output)
}

/// Ranks by BM25, with a word of the name counted twice.
fn best<'a, D: ?Sized>(tools: &'a [Tool<D>], query: &str) -> impl Iterator<Item = &'a Tool<D>> {
    let words_of = |tool: &Tool<D>| {
        let parameters = crate::schema::properties(tool.spec.schema()).map(|(name, _)| &**name);
        [tool.spec.name(), tool.spec.name(), tool.spec.description()]
            .into_iter()
            .chain(parameters)
            .flat_map(stems)
            .collect()
    };
    let texts: Vec<Vec<String>> = tools.iter().map(words_of).collect();
    let usual_length = texts.iter().map(Vec::len).sum::<usize>() as f64 / texts.len() as f64;
    let rarity = |word: String| {
        let having = texts.iter().filter(|text| text.contains(&word)).count() as f64;
        (word, (1.0 + (texts.len() as f64 - having + 0.5) / (having + 0.5)).ln())
    };
    let weights: BTreeMap<_, _> = stems(query).into_iter().map(rarity).collect();
    let score = |text: &Vec<String>| -> f64 {
        let damping = 1.2 * (0.25 + 0.75 * text.len() as f64 / usual_length);
        let count = |word| text.iter().filter(|own| *own == word).count() as f64;
        weights.iter().map(|(word, weight)| weight * count(word) / (count(word) + damping)).sum()
    };
    let mut ranked: Vec<_> =
        texts.iter().map(score).zip(tools).filter(|(score, _)| *score > 0.0).collect();
    ranked.sort_by(|one, other| other.0.total_cmp(&one.0));
    ranked.into_iter().take(MOST_FOUND).map(|(_, tool)| tool)
}

/// The starts of the words, also of those inside `snake_case` and `camelCase`.
fn stems(text: &str) -> Vec<String> {
    let text = crate::text::snake_case(text);
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.map(|word| word.trim_end_matches('s').chars().take(STEM).collect()).collect()
}
