//! The item under an attribute.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Item, ItemFn, ItemStruct};

use crate::errors::Errors;

/// Runs `expand` on the item if `select` accepts it. The item survives every error, so that
/// editors keep working and its users report nothing more.
pub fn expand_on<T>(
    tokens: TokenStream,
    advice: &str,
    select: fn(Item) -> Option<T>,
    expand: impl FnOnce(T, &mut Errors) -> TokenStream,
) -> TokenStream {
    // The compiler reports a syntax error better than we can.
    let Ok(item) = syn::parse2::<Item>(tokens.clone()) else { return tokens };
    let mut errors = Errors::default();
    let expanded = select(item).map(|item| expand(item, &mut errors)).unwrap_or_else(|| {
        errors.at(TokenStream::new(), advice);
        tokens
    });
    quote!(#errors #expanded)
}

pub fn function(item: Item) -> Option<ItemFn> {
    match item {
        Item::Fn(function) => Some(function),
        _ => None,
    }
}

pub fn structure(item: Item) -> Option<ItemStruct> {
    match item {
        Item::Struct(structure) => Some(structure),
        _ => None,
    }
}

/// Hides the type that shares a function's name, so that one `use` imports both.
pub fn twin_attributes() -> TokenStream {
    quote! {
        #[doc(hidden)]
        #[allow(non_camel_case_types, missing_debug_implementations, missing_copy_implementations, dead_code)]
    }
}

/// Gives a function or an `impl` block an empty `<>`, unless it has generics.
///
/// rustc then does not offer to make a misspelt type a parameter. Without that offer its error is
/// the same as for the type's copies in generated code, and so is shown once.
pub fn with_angle_brackets(item: &impl ToTokens) -> TokenStream {
    let mut tokens = Vec::from_iter(item.to_token_stream());
    let place = tokens.iter().enumerate().find_map(|(index, token)| match token {
        TokenTree::Ident(keyword) if keyword == "impl" => Some(index + 1),
        TokenTree::Ident(keyword) if keyword == "fn" => Some(index + 2),
        _ => None,
    });
    if let Some(place) =
        place.filter(|place| !matches!(tokens.get(*place), Some(TokenTree::Punct(_))))
    {
        tokens.splice(place..place, quote!(<>));
    }
    tokens.into_iter().collect()
}
