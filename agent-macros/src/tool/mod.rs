//! `#[tool]` and `#[toolset]`.

mod approval;
mod arguments;
mod constraints;
mod construction;
mod definition;
pub mod docs;
mod markdown;
mod name;
mod options;
mod parameter;
mod registration;
pub mod set;

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ItemFn;
use syn::ext::IdentExt;

use self::definition::Definition;
use self::options::Options;
use self::registration::{Kind, Registration};
use crate::function::is_associated;
use crate::generics::Parameters;
use crate::item;

pub fn expand(keys: TokenStream, tokens: TokenStream) -> TokenStream {
    let advice = "`#[tool]` goes on a function; for the methods of a type, put `#[toolset]` on its `impl` block";
    item::expand_on(tokens, advice, item::function, |mut function, errors| {
        let options = Options::read(keys, errors);
        let runtime = options.runtime.clone();
        let tool = Definition::read(options, None, &mut function.attrs, &mut function.sig, errors);
        if let Some(receiver) = function.sig.receiver() {
            errors.at(
                receiver,
                "a method is a tool only in a toolset; put `#[toolset]` on this `impl` block",
            );
            return quote!(#function);
        }
        if is_associated(&function.sig) {
            let advice =
                "make it a free function, or give it `&self` and put `#[toolset]` on the block";
            errors.at(
                &function.sig.ident,
                format!("a function in an `impl` block cannot be a tool; {advice}"),
            );
            return quote!(#function);
        }
        // After an error nothing would tell a user of the stub what its parameters are.
        let generics =
            if errors.is_empty() { tool.function.generics.clone() } else { Parameters::default() };
        let own_deps =
            tool.function.needs().filter(|needs| generics.bare(needs).is_some()).cloned();
        let (twin, owner) = twin_of(&function, &generics);
        let tools = &Vec::from_iter(errors.is_empty().then_some(tool));
        let registration = Registration {
            owner,
            kind: Kind::Function,
            generics,
            own_deps,
            tools,
            runtime: &runtime,
        };
        let registration = registration.generate();
        let function = item::with_angle_brackets(&function);
        quote!(#function #twin #registration)
    })
}

/// Declares what `name {}` is, and gives its type.
fn twin_of(function: &ItemFn, generics: &Parameters) -> (TokenStream, TokenStream) {
    let (attributes, visibility, name) =
        (item::twin_attributes(), &function.vis, &function.sig.ident);
    if generics.is_empty() {
        return (quote!(#attributes #visibility struct #name {}), quote!(#name));
    }
    // A generic struct needs a field. A variant does not, so both `name {}` and `name::<T> {}`
    // work. The line keeps the enum apart from that of a namesake that `use super::*` brings in.
    let holder = format_ident!("__{}_at_{}", name.unraw(), name.span().unwrap().line());
    let (declaration, arguments, marker) =
        (generics.unbounded(None), generics.arguments(), generics.marker());
    let items = quote! {
        #attributes
        #visibility enum #holder<#declaration> { #name {}, __Generics(#marker, ::core::convert::Infallible) }
        #[doc(hidden)]
        #[allow(unused_imports)]
        #visibility use #holder::#name;
    };
    (items, quote!(#holder<#arguments>))
}
