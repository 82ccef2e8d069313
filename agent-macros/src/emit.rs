//! Paths, names and spans for generated code.

use proc_macro2::{Group, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Ident, Path};

use crate::keys::Key;

/// The path of the `typed-agent` crate, which `crate = path` overrides.
#[derive(Clone, Default)]
pub struct Runtime(pub Option<Path>);

impl Runtime {
    pub fn read(&mut self, key: &Key) -> syn::Result<()> {
        self.0 = Some(key.value("path::to::typed_agent")?);
        Ok(())
    }

    pub fn private(&self) -> TokenStream {
        quote!(#self::__private)
    }

    /// The same path, placed so that an error in code that starts with it points at `tokens`.
    pub fn private_at(&self, tokens: &impl Spanned) -> TokenStream {
        let at = tokens.span();
        match &self.0 {
            Some(path) => quote_spanned!(at=> #path::__private),
            None => quote_spanned!(at=> ::typed_agent::__private),
        }
    }
}

impl ToTokens for Runtime {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        match &self.0 {
            Some(path) => path.to_tokens(tokens),
            None => tokens.extend(quote!(::typed_agent)),
        }
    }
}

/// A span that points at the user's tokens, but that lints and rustc's rewrites treat as generated.
pub fn blame(tokens: &impl ToTokens) -> Span {
    Span::call_site().located_at(tokens.span())
}

/// A variable that the user's code can neither see nor shadow.
pub fn local(name: &str) -> Ident {
    located(name, Span::call_site())
}

/// A mention of the same variable, where an error about it should point.
pub fn located(name: &str, at: Span) -> Ident {
    Ident::new(&format!("__{name}"), Span::mixed_site().located_at(at))
}

/// Replaces the identifier `from` wherever it occurs.
pub fn replace(tokens: TokenStream, from: &str, to: &TokenStream) -> TokenStream {
    let replace_in = |token| match token {
        TokenTree::Ident(ident) if ident == from => to.clone(),
        TokenTree::Group(group) => {
            let mut replaced = Group::new(group.delimiter(), replace(group.stream(), from, to));
            replaced.set_span(group.span());
            replaced.into_token_stream()
        }
        token => token.into(),
    };
    tokens.into_iter().flat_map(replace_in).collect()
}

/// A statement for a constant: fails the build at `tokens` if `problem` is `Some` message.
pub fn fail_with(problem: &TokenStream, tokens: &impl ToTokens) -> TokenStream {
    let message = local("message");
    let fail = quote_spanned!(tokens.span()=> ::core::panic!("{}", #message.text()));
    quote!(if let ::core::option::Option::Some(#message) = #problem { #fail })
}

/// `None`, with the type of `Some(&function)`. A constant that makes a generic function's value
/// cannot be evaluated until the type arguments are known.
pub fn only_type_of(function: &TokenStream) -> TokenStream {
    quote!(if false { ::core::option::Option::Some(&#function) } else { ::core::option::Option::None })
}

/// Moves where errors about `tokens` point, and leaves what their names mean.
pub fn placed(tokens: TokenStream, at: Span) -> TokenStream {
    let place = |mut token| {
        if let TokenTree::Group(group) = &token {
            token = Group::new(group.delimiter(), placed(group.stream(), at)).into();
        }
        token.set_span(token.span().located_at(at));
        token
    };
    tokens.into_iter().map(place).collect()
}

/// The bounds of a value that several threads use.
pub fn shareable() -> TokenStream {
    quote!(::core::marker::Send + ::core::marker::Sync + 'static)
}
