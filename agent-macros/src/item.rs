//! The item under an attribute.

use proc_macro2::TokenStream;
use quote::quote;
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

/// Agents and workflows are only names: their data is in the deps.
pub fn require_unit(item: &ItemStruct, kind: &str, errors: &mut Errors) {
    let name = &item.ident;
    if !item.generics.params.is_empty() {
        errors.at(&item.generics, format!("{kind} cannot be generic; write `struct {name};`"));
    } else if !item.fields.is_empty() {
        let advice = format!("write `struct {name};` and put the data in `deps = ...`");
        errors.at(&item.fields, format!("{kind} has no fields; {advice}"));
    }
}

/// The type that shares a function's name, so that one `use` imports both.
pub fn twin_of(function: &ItemFn) -> TokenStream {
    let (visibility, name) = (&function.vis, &function.sig.ident);
    quote! {
        #[doc(hidden)]
        #[allow(non_camel_case_types, missing_debug_implementations, missing_copy_implementations)]
        #visibility struct #name {}
    }
}
