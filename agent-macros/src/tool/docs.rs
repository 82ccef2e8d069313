//! Turns doc comments into descriptions for the model, without what only a Rust programmer needs.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Attribute, Expr, Meta};

use super::markdown::{Kind, classify, without_links};
use crate::attributes::applied;
use crate::source::text_of;
use crate::syntax::string_literal;

const RUST_SECTIONS: [&str; 7] =
    ["errors", "error", "panics", "examples", "example", "safety", "aborts"];
const ARGUMENT_SECTIONS: [&str; 2] = ["arguments", "parameters"];

#[derive(Default)]
pub struct Docs {
    lines: Vec<Line>,
    /// The `# Arguments` section.
    pub arguments: Vec<ArgumentDoc>,
    /// Expressions that read files, which the compiler has to see to notice a change.
    includes: Vec<Expr>,
}

enum Line {
    Text(String),
    /// Such as `stringify!(...)`, whose text only the compiler knows.
    Computed(Expr),
}

/// One entry of an `# Arguments` section.
pub struct ArgumentDoc {
    pub name: String,
    pub text: String,
    pub source: Expr,
}

impl Docs {
    pub fn of(attributes: &[Attribute]) -> Self {
        let mut docs = Self::default();
        let mut written: Vec<(Option<String>, Expr)> = Vec::new();
        for attribute in applied(attributes).into_iter().filter(|attribute| attribute.is("doc")) {
            let Meta::NameValue(doc) = attribute.meta else { continue };
            match text_of(&doc.value) {
                Some(text) => {
                    written.extend(
                        lines_of(&text).map(|line| (Some(line.to_owned()), doc.value.clone())),
                    );
                    docs.includes.extend(string_literal(&doc.value).is_none().then_some(doc.value));
                }
                None => written.push((None, doc.value)),
            }
        }
        docs.sort_out(written);
        docs
    }

    pub fn from_text(text: String) -> Self {
        Self { lines: vec![Line::Text(text)], ..Self::default() }
    }

    fn sort_out(&mut self, written: Vec<(Option<String>, Expr)>) {
        let kinds = classify(written.iter().map(|(text, _)| text.as_deref().unwrap_or("text")));
        // The level of the heading whose section is being left out.
        let mut skipped_level = None;
        let mut in_arguments = false;
        for ((text, source), kind) in written.into_iter().zip(kinds) {
            if let Kind::Heading { level, title } = &kind {
                skipped_level = skipped_level.filter(|skipped| skipped < level);
                skipped_level =
                    skipped_level.or(RUST_SECTIONS.contains(&title.as_str()).then_some(*level));
                in_arguments = ARGUMENT_SECTIONS.contains(&title.as_str());
            }
            let line = match (text, kind) {
                _ if skipped_level.is_some() => continue,
                (None, _) => Line::Computed(source),
                (_, Kind::Doctest | Kind::LinkTarget) => continue,
                (Some(text), Kind::Code) => Line::Text(text),
                (_, Kind::Heading { .. }) if in_arguments => continue,
                (Some(text), _)
                    if in_arguments && self.read_argument(&without_links(&text), &source) =>
                {
                    continue;
                }
                (Some(text), _)
                    if text.is_empty() && self.lines.last().is_none_or(Line::is_blank) =>
                {
                    continue;
                }
                (Some(text), _) => Line::Text(without_links(&text)),
            };
            self.lines.push(line);
        }
        self.lines.pop_if(|last| last.is_blank());
    }

    /// Takes a line of the `# Arguments` section, unless it is prose.
    fn read_argument(&mut self, line: &str, source: &Expr) -> bool {
        if let Some((name, text)) = list_entry(line) {
            self.arguments.push(ArgumentDoc { name, text, source: source.clone() });
        } else if let Some(entry) = self.arguments.last_mut().filter(|_| line.starts_with(' ')) {
            entry.text = format!("{} {}", entry.text, line.trim());
        } else {
            return line.is_empty();
        }
        true
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    /// An expression for the text, unless there is none.
    pub fn for_model(&self) -> Option<TokenStream> {
        let mut pieces = Vec::new();
        let mut pending = String::new();
        for (index, line) in self.lines.iter().enumerate() {
            if index > 0 {
                pending.push('\n');
            }
            match line {
                Line::Text(text) => pending.push_str(text),
                Line::Computed(expr) => {
                    let before = std::mem::take(&mut pending);
                    pieces.push(quote!(#before, #expr));
                }
            }
        }
        let text = if pieces.is_empty() {
            quote!(#pending)
        } else {
            quote!(::core::concat!(#(#pieces,)* #pending))
        };
        (!self.is_empty()).then_some(text)
    }

    /// The text on one line, for a list in rustdoc.
    pub fn summary(&self) -> String {
        let texts = self.lines.iter().filter_map(|line| match line {
            Line::Text(text) if !text.is_empty() => Some(text.trim()),
            _ => None,
        });
        Vec::from_iter(texts).join(" ")
    }

    /// Items that make the compiler read the same files.
    pub fn track_files(&self) -> TokenStream {
        let includes = &self.includes;
        quote!(#(const _: &::core::primitive::str = #includes;)*)
    }
}

impl Line {
    fn is_blank(&self) -> bool {
        matches!(self, Self::Text(text) if text.is_empty())
    }
}

/// The lines of one doc attribute, without the space after `///`, or the margin of a `/** */`.
fn lines_of(text: &str) -> impl Iterator<Item = &str> {
    let filled = || text.lines().filter(|line| !line.trim().is_empty());
    let is_block = text.starts_with('\n');
    let has_stars = is_block && filled().all(|line| line.trim_start().starts_with('*'));
    let indentation = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let margin = if is_block { filled().map(indentation).min().unwrap_or(0) } else { 0 };
    text.split('\n').map(move |line| {
        let line = line.get(margin..).unwrap_or("");
        let line = if has_stars { line.strip_prefix('*').unwrap_or(line) } else { line };
        line.strip_prefix(' ').unwrap_or(line).trim_end()
    })
}

/// Reads ``* `name` - text`` and `- name: text`.
fn list_entry(line: &str) -> Option<(String, String)> {
    let entry = line.strip_prefix("* ").or_else(|| line.strip_prefix("- "))?.trim_start();
    let entry = entry.trim_start_matches(['`', '*']);
    let entry = entry.strip_prefix("r#").unwrap_or(entry);
    let end = entry.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(entry.len());
    let (name, rest) = entry.split_at(end);
    let text = rest.trim_start_matches(['`', '*']).trim_start();
    let text = text.strip_prefix(['-', ':', '–', '—']).unwrap_or(text).trim_start();
    Some((name.to_owned(), text.to_owned()))
}
