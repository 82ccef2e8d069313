//! Reads the `key = value, flag` lists of attributes.

use proc_macro2::{Span, TokenStream, TokenTree};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream, Parser};
use syn::{Attribute, Ident, Token};

use crate::errors::{Errors, unknown};

/// One key of an attribute, with its value still unread.
pub struct Key<'a> {
    pub name: Ident,
    input: ParseStream<'a>,
}

impl Key<'_> {
    pub fn has_value(&self) -> bool {
        self.input.peek(Token![=])
    }

    /// Reads `= value`. The example is shown when the value is missing or has another form.
    pub fn value<T: Parse>(&self, example: &str) -> syn::Result<T> {
        self.expect_value(example)?;
        let start = self.input.span();
        self.input.parse().map_err(|_| self.advice(start, example))
    }

    /// Reads `= value`, for a value whose own errors say more than an example would.
    pub fn nested<T: Parse>(&self, example: &str) -> syn::Result<T> {
        self.expect_value(example)?;
        self.input.parse()
    }

    fn expect_value(&self, example: &str) -> syn::Result<()> {
        if self.input.parse::<Token![=]>().is_err() || self.at_end() {
            return Err(self.advice(self.name.span(), example));
        }
        Ok(())
    }

    fn advice(&self, span: Span, example: &str) -> syn::Error {
        syn::Error::new(span, format!("write this as `{} = {example}`", self.name))
    }

    /// Reads `= [a, b]`.
    pub fn list<T: Parse>(&self, example: &str) -> syn::Result<Vec<T>> {
        let Bracketed(tokens) = self.value(&format!("[{example}]"))?;
        comma_separated.parse2(tokens)
    }

    pub fn flag(&self) -> syn::Result<bool> {
        if self.at_end() {
            return Ok(true);
        }
        let message = format!("`{0}` takes no value; write `{0}` alone", self.name);
        Err(syn::Error::new(self.name.span(), message))
    }

    fn at_end(&self) -> bool {
        self.input.is_empty() || self.input.peek(Token![,])
    }
}

struct Bracketed(TokenStream);

impl Parse for Bracketed {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let content;
        syn::bracketed!(content in input);
        content.parse().map(Self)
    }
}

pub fn comma_separated<T: Parse>(input: ParseStream) -> syn::Result<Vec<T>> {
    Ok(input.parse_terminated(T::parse, Token![,])?.into_iter().collect())
}

/// A list entry that may stand under `#[cfg(...)]`.
pub struct Conditional<T> {
    pub cfgs: Vec<Attribute>,
    pub value: T,
}

impl<T: Parse> Parse for Conditional<T> {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        Ok(Self { cfgs: input.call(Attribute::parse_outer)?, value: input.parse()? })
    }
}

/// Hands each known key to `read`, and carries on after a bad one.
pub fn read_keys(
    tokens: TokenStream,
    known: &[&str],
    errors: &mut Errors,
    mut read: impl FnMut(&str, &Key) -> syn::Result<()>,
) {
    let mut seen = Vec::new();
    let mut read_one = |input: ParseStream| {
        let name = input.call(Ident::parse_any).map_err(|error| {
            let keys = known.join("`, `");
            syn::Error::new(error.span(), format!("expected one of the keys `{keys}`"))
        })?;
        let (text, span) = (name.to_string(), name.span());
        if !known.contains(&text.as_str()) {
            return Err(syn::Error::new(span, unknown("key", &text, known)));
        }
        if seen.contains(&text) {
            return Err(syn::Error::new(span, format!("`{text}` is set twice; remove one")));
        }
        seen.push(text.clone());
        read(&text, &Key { name, input })?;
        if !input.is_empty() {
            input.parse::<Token![,]>()?;
        }
        Ok(())
    };
    let read_all = |input: ParseStream| {
        while !input.is_empty() {
            if errors.keep(read_one(input)).is_none() {
                skip_to_next_key(input)?;
            }
        }
        Ok(())
    };
    let result = read_all.parse2(tokens);
    errors.keep(result);
}

/// Reads the keys of every `#[helper(...)]` among `attributes`.
pub fn read_helper(
    attributes: &[Attribute],
    helper: &str,
    known: &[&str],
    errors: &mut Errors,
    mut read: impl FnMut(&str, &Key) -> syn::Result<()>,
) {
    for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident(helper)) {
        if let Some(list) = errors.keep(attribute.meta.require_list()) {
            read_keys(list.tokens.clone(), known, errors, &mut read);
        }
    }
}

fn skip_to_next_key(input: ParseStream) -> syn::Result<()> {
    while !input.is_empty() {
        let skipped = input.parse::<TokenTree>()?;
        let is_comma = matches!(skipped, TokenTree::Punct(punct) if punct.as_char() == ',');
        if is_comma && input.peek(Ident::peek_any) && input.peek2(Token![=]) {
            break;
        }
    }
    Ok(())
}
