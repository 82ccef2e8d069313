//! Gathers independent mistakes, so that one build reports them all.

use std::fmt::Display;

use proc_macro2::TokenStream;
use quote::ToTokens;

#[derive(Default)]
pub struct Errors(Vec<syn::Error>);

impl Errors {
    /// Reports a mistake at the tokens that the user has to change.
    pub fn at(&mut self, tokens: impl ToTokens, message: impl Display) {
        self.0.push(syn::Error::new_spanned(tokens, message));
    }

    pub fn keep<T>(&mut self, result: syn::Result<T>) -> Option<T> {
        result.map_err(|error| self.0.push(error)).ok()
    }

    pub fn into_result(self) -> syn::Result<()> {
        let combine = |mut all: syn::Error, next| {
            all.combine(next);
            all
        };
        self.0.into_iter().reduce(combine).map_or(Ok(()), Err)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl ToTokens for Errors {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(self.0.iter().map(syn::Error::to_compile_error));
    }
}

/// Says that `word` is not a known `kind`, and offers the nearest choice or else all of them.
pub fn unknown(kind: &str, word: &str, choices: &[&str]) -> String {
    let nearest = choices
        .iter()
        .map(|choice| (edit_distance(&word.to_lowercase(), choice), choice))
        .filter(|(distance, choice)| *distance <= choice.len().div_ceil(3))
        .min_by_key(|(distance, _)| *distance);
    match nearest {
        Some((_, choice)) => format!("unknown {kind} `{word}`; did you mean `{choice}`?"),
        None if choices.is_empty() => format!("unknown {kind} `{word}`; there are none"),
        None => format!("unknown {kind} `{word}`; use one of `{}`", choices.join("`, `")),
    }
}

fn edit_distance(from: &str, to: &str) -> usize {
    let mut row: Vec<usize> = (0..=to.chars().count()).collect();
    for (i, old) in from.chars().enumerate() {
        let mut diagonal = std::mem::replace(&mut row[0], i + 1);
        for (j, new) in to.chars().enumerate() {
            let replaced = diagonal + usize::from(old != new);
            diagonal = row[j + 1];
            row[j + 1] = replaced.min(diagonal + 1).min(row[j] + 1);
        }
    }
    row[row.len() - 1]
}
