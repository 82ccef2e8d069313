//! Lets `struct Report<B>` list a step that needs `B: Backend`, and take that bound over.
//!
//! The workflow's macro cannot see a step's bounds. It can only write
//! `where step: StepOn<State, Deps>`, which every entry implements under its own. Such a bound
//! hides the entry's wiring from constants, so `ShapeOn<State>` gives that separately.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Generics, Ident, Type, WherePredicate};

use super::entry::Entry;
use crate::context::provides;
use crate::emit::{Runtime, local};
use crate::generics::{Parameters, determines};
use crate::syntax::mentions;

/// Whether a workflow takes over the bounds of its steps: its deps have a parameter with none of
/// its own.
pub fn applies(generics: &Generics, deps: &TokenStream) -> bool {
    let predicates = || generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    generics.type_params().any(|parameter| {
        let name = parameter.ident.to_string();
        let bounds_it = |predicate: &WherePredicate| mentions(predicate, &name);
        mentions(deps, &name) && parameter.bounds.is_empty() && !predicates().any(bounds_it)
    })
}

/// For an entry with no parameters.
pub fn offer_plain(entry: &Entry, runtime: &Runtime) -> TokenStream {
    let Entry { owner, state, .. } = entry;
    let shape = quote!(<Self as #runtime::__private::Shaped>::SHAPE);
    let (step, shape) =
        (step_on(entry, owner, runtime), shape_on(owner, entry.generics, state, &shape, runtime));
    quote!(#step #shape)
}

/// For a generic `#[step]`, if the state and the deps tell all its parameters. `shape` may use only
/// the state's.
pub fn offer_generic(
    entry: &Entry,
    twin: &Ident,
    shape: &TokenStream,
    runtime: &Runtime,
) -> Option<TokenStream> {
    let Entry { generics, state, needs, .. } = entry;
    let is_told = |name: &Ident| match mentions(state, &name.to_string()) {
        true => determines(state, name),
        false => needs.is_some_and(|needs| determines(needs, name)),
    };
    if !generics.are_all_types() || !generics.names().iter().all(is_told) {
        return None;
    }
    let (twin, of_state) = (quote!(#twin), generics.filtered(|name| determines(state, name)));
    let (step, shape) = (
        step_on(entry, &twin, runtime),
        shape_on(&twin, &of_state, state, &quote!(&#shape), runtime),
    );
    Some(quote!(#step #shape))
}

fn step_on(entry: &Entry, named: &TokenStream, runtime: &Runtime) -> TokenStream {
    let Entry { owner, state, needs, method, .. } = entry;
    let (private, parts) = (runtime.private(), local("parts"));
    let mut generics = entry.generics.clone();
    generics.predicates.extend(entry.bounds.iter().cloned());
    let (deps, fit) = match needs {
        Some(needs) if generics.occur_in(needs) => (quote!(#needs), quote!()),
        _ => {
            generics.declare(&format_ident!("__Deps"));
            generics.predicates.push(
                needs.map_or_else(|| quote!(__Deps: 'static), |needs| provides(needs, runtime)),
            );
            let part = needs.map_or_else(
                || quote!(|_| &()),
                |needs| quote!(<__Deps as #runtime::Provides<#needs>>::provide),
            );
            (quote!(__Deps), quote!(.within(#part)))
        }
    };
    let node = quote! {
        fn node(#parts: &#private::Parts) -> ::core::result::Result<#private::Node<#state, #deps>, #runtime::Error> {
            ::core::result::Result::Ok(<#owner>::#method(#parts)?.0 #fit)
        }
    };
    let implementation =
        generics.implement(&quote!(#private::StepOn<#state, #deps> for #named), &node);
    quote!(#[doc(hidden)] #implementation)
}

fn shape_on(
    named: &TokenStream,
    generics: &Parameters,
    state: &Type,
    shape: &TokenStream,
    runtime: &Runtime,
) -> TokenStream {
    let private = runtime.private();
    let constant = quote!(const SHAPE: &'static #private::Shape = #shape;);
    let implementation =
        generics.implement(&quote!(#private::ShapeOn<#state> for #named), &constant);
    quote!(#[doc(hidden)] #implementation)
}
