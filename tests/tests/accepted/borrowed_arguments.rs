#![expect(clippy::too_many_arguments, reason = "users write it so")]
use std::path::Path;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Filter {
    words: Vec<String>,
}

/// Borrows in every way that works.
#[typed_agent::tool]
async fn search(
    text: &str,
    pages: &[u32],
    filter: &Filter,
    folder: &Path,
    language: Option<&str>,
    skipped: Option<&[u32]>,
    fallback: Option<&Filter>,
    mut limit: usize,
) -> usize {
    limit += text.len() + pages.len() + filter.words.len() + folder.iter().count();
    limit + usize::from(language.is_some() || skipped.is_some() || fallback.is_some())
}
