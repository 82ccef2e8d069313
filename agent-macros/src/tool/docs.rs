//! Turns doc comments into descriptions for the model.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Attribute, Expr, Meta};

use crate::syntax::string_literal;

#[derive(Default)]
pub struct Docs {
    lines: Vec<Line>,
}

enum Line {
    Text(String, Attribute),
    /// Such as `include_str!(...)`, whose text only the compiler knows.
    Computed(Expr),
}

/// One entry of an `# Arguments` section.
pub struct ArgumentDoc {
    pub name: String,
    pub text: String,
    pub source: Attribute,
}

impl Docs {
    pub fn of(attributes: &[Attribute]) -> Self {
        let mut lines = Vec::new();
        for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("doc")) {
            let Meta::NameValue(doc) = &attribute.meta else { continue };
            match string_literal(&doc.value) {
                Some(text) => lines.extend(text.value().split('\n').map(|line| {
                    let line = line.strip_prefix(' ').unwrap_or(line).trim_end();
                    Line::Text(line.to_owned(), attribute.clone())
                })),
                None => lines.push(Line::Computed(doc.value.clone())),
            }
        }
        Self { lines }
    }

    /// Removes the `# Arguments` section, and returns its entries.
    pub fn take_arguments(&mut self) -> Vec<ArgumentDoc> {
        let mut entries: Vec<ArgumentDoc> = Vec::new();
        let mut inside = false;
        self.lines.retain(|line| {
            let Line::Text(text, source) = line else { return true };
            if text.starts_with('#') {
                inside = matches!(text.trim_start_matches('#').trim(), "Arguments" | "Parameters");
                return !inside;
            }
            if !inside || text.is_empty() {
                return !inside;
            }
            if let Some((name, text)) = list_entry(text) {
                entries.push(ArgumentDoc { name, text, source: source.clone() });
            } else if let Some(entry) = entries.last_mut().filter(|_| text.starts_with(' ')) {
                entry.text = format!("{} {}", entry.text, text.trim());
            } else {
                return true;
            }
            false
        });
        entries
    }

    /// An expression for the text, unless there is none.
    pub fn text(&self) -> Option<TokenStream> {
        let has_content = |line: &Line| !matches!(line, Line::Text(text, _) if text.is_empty());
        let first = self.lines.iter().position(has_content)?;
        let last = self.lines.iter().rposition(has_content)?;
        let mut pieces = Vec::new();
        let mut pending = String::new();
        for (index, line) in self.lines[first..=last].iter().enumerate() {
            if index > 0 {
                pending.push('\n');
            }
            match line {
                Line::Text(text, _) => pending.push_str(text),
                Line::Computed(expr) => {
                    let before = std::mem::take(&mut pending);
                    pieces.push(quote!(#before, #expr));
                }
            }
        }
        Some(if pieces.is_empty() { quote!(#pending) } else { quote!(::core::concat!(#(#pieces,)* #pending)) })
    }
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
