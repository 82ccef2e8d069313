//! The name that the model knows a tool by.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{Expr, Ident};

use crate::emit::Runtime;
use crate::errors::Errors;
use crate::syntax::{bare_expr, string_literal};

const LONGEST_NAME: usize = 64;

pub struct Name {
    prefix: Option<Expr>,
    own: Expr,
    /// The tokens to change for another name.
    pub source: TokenStream,
}

impl Name {
    pub fn read(
        prefix: Option<&Expr>,
        key: Option<&Expr>,
        function: &Ident,
        errors: &mut Errors,
    ) -> Self {
        let default = function.unraw().to_string();
        let (own, source, advice) = match key {
            Some(name) => (name.clone(), name.to_token_stream(), ""),
            None => {
                let advice = "\nrename the function, or set `#[tool(name = \"...\")]`";
                (syn::parse_quote!(#default), function.to_token_stream(), advice)
            }
        };
        let name = Self { prefix: prefix.cloned(), own, source };
        if is_bare_word(&name.own) {
            errors.at(&name.source, "write this as `name = \"tool_name\"`, or give a constant");
        } else if let Some(problem) = name.text().as_deref().and_then(name_problem) {
            errors.at(&name.source, format!("{problem}{advice}"));
        }
        name
    }

    /// The whole name, unless a constant has a part in it. `build()` checks such a name.
    pub fn text(&self) -> Option<String> {
        let pieces =
            self.prefix.iter().chain([&self.own]).map(|piece| Some(string_literal(piece)?.value()));
        Some(pieces.collect::<Option<Vec<_>>>()?.join("_"))
    }

    /// A constant expression.
    pub fn expression(&self, runtime: &Runtime) -> TokenStream {
        let (private, own) = (runtime.private(), &self.own);
        match (self.text(), &self.prefix) {
            (Some(text), _) => quote!(#text),
            (None, Some(prefix)) => {
                quote!(const { &#private::Message::of(&[#prefix, "_", #own]) }.text())
            }
            (None, None) => quote!(#own),
        }
    }
}

/// A name that lacks its quotes, or a literal that is no text.
pub fn is_bare_word(value: &Expr) -> bool {
    match bare_expr(value) {
        Expr::Path(_) => !crate::syntax::is_constant(value),
        Expr::Lit(_) => string_literal(value).is_none(),
        _ => false,
    }
}

/// Why a provider would refuse this tool name, if one would.
pub fn name_problem(name: &str) -> Option<String> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    if let Some(bad) = name.chars().find(|c| !allowed(*c)) {
        Some(format!(
            "providers refuse {bad:?} in a tool name, which holds only ASCII letters, digits, `_` and `-`"
        ))
    } else if !name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
        Some("a tool name must start with a letter or `_`".to_owned())
    } else if name.len() > LONGEST_NAME {
        Some(format!(
            "providers refuse a tool name of {} characters; the most is {LONGEST_NAME}",
            name.len()
        ))
    } else if name == "final_result" || name.starts_with("final_result_") {
        Some(format!("`{name}` is reserved for the tool that carries the agent's output"))
    } else {
        None
    }
}
