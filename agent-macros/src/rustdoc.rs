//! Adds to an item's documentation what its attribute knows and rustdoc would not show.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Attribute, Meta, Path, parse_quote};

use crate::attributes::condition;
use crate::syntax::{is_lowercase, plain_path};

/// A part of the docs under a heading of its own.
pub struct Section(Vec<Attribute>);

impl Section {
    pub fn new(heading: &str) -> Self {
        let mut section = Self(Vec::new());
        for line in ["", &format!("# {heading}"), ""] {
            section.line(line);
        }
        section
    }

    pub fn line(&mut self, text: &str) {
        self.line_if(&[], text);
    }

    pub fn line_if(&mut self, cfgs: &[Attribute], text: &str) {
        // The space is the one that follows `///`.
        let text = format!(" {text}");
        let condition = condition(cfgs);
        self.0.push(if cfgs.is_empty() {
            parse_quote!(#[doc = #text])
        } else {
            parse_quote!(#[cfg_attr(#condition, doc = #text)])
        });
    }

    /// An item with no docs gets none, so that `missing_docs` still finds it.
    pub fn append_to(self, attributes: &mut Vec<Attribute>) {
        let is_text = |attribute: &Attribute| matches!(&attribute.meta, Meta::NameValue(doc) if doc.path.is_ident("doc"));
        if attributes.iter().any(is_text) {
            attributes.extend(self.0);
        }
    }
}

/// A link to a function or a type, which its case tells apart.
pub fn link(path: &Path) -> String {
    let Some(last) = path.segments.last() else { return String::new() };
    let (name, target) = (&last.ident, plain_path(path));
    let call = if is_lowercase(name) { "()" } else { "" };
    format!("[`{name}`]({}{call})", target.replace("r#", ""))
}

/// Links that the macros write may lead to private items, or nowhere. They are then plain text.
pub fn allow_loose_links() -> TokenStream {
    quote!(#[allow(rustdoc::private_intra_doc_links, rustdoc::broken_intra_doc_links, rustdoc::redundant_explicit_links)])
        .into_token_stream()
}
