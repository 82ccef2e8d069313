//! What makes a type an entry of `steps = [...]`: an agent, a code step or another workflow.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{Ident, Type};

use crate::context::provides;
use crate::emit::{Runtime, blame, hidden, local, shareable};

pub struct Entry<'a> {
    pub owner: &'a Ident,
    pub state: &'a Type,
    pub needs: Option<&'a Type>,
    /// A constant expression of type `Shape`.
    pub shape: TokenStream,
    /// An expression of type `Node<state, needs>`.
    pub node: TokenStream,
}

impl Entry<'_> {
    pub fn generate(&self, runtime: &Runtime) -> TokenStream {
        let Self { owner, state, needs, shape, node } = self;
        let private = runtime.private();
        let located = runtime.private_at(state);
        let same_state = quote_spanned!(blame(state)=> __State: #located::SameState<#state>);
        let provided = needs.map(|needs| provides(needs, runtime));
        let narrow = match needs {
            Some(needs) => quote!(<__Deps as #runtime::Provides<#needs>>::narrow),
            None => quote!(#private::without_deps),
        };
        let body = quote! {
            use #private::fallbacks::*;
            ::core::result::Result::Ok(__State::same(#node.within(#narrow)))
        };
        let shape = quote!({ use #private::fallbacks::*; #shape });
        members(owner, &shape, &quote!(#same_state, #provided), &body, runtime)
    }
}

/// Stands in after an error, so that workflows that list the owner report nothing more.
pub fn stub(owner: &Ident, runtime: &Runtime) -> TokenStream {
    let private = runtime.private();
    members(owner, &quote!(#private::Shape::Invalid), &quote!(), &quote!(::core::unreachable!()), runtime)
}

fn members(
    owner: &Ident,
    shape: &TokenStream,
    bounds: &TokenStream,
    body: &TokenStream,
    runtime: &Runtime,
) -> TokenStream {
    let (private, hidden, shareable, parts) = (runtime.private(), hidden(), shareable(), local("parts"));
    quote! {
        impl #owner {
            #hidden
            pub const __SHAPE: #private::Shape = #shape;

            #hidden
            pub fn __step<__State, __Deps: #shareable>(
                #parts: &#private::Parts,
            ) -> ::core::result::Result<#private::Node<__State, __Deps>, #runtime::Error>
            where #bounds
            {
                #body
            }
        }
    }
}
