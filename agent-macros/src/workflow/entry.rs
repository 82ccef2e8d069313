//! What makes a type an entry of `steps = [...]`: an agent, a code step or another workflow.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Ident, Type};

use super::inherit;
use crate::emit::{Runtime, local};
use crate::generics::Parameters;

pub struct Entry<'a> {
    pub owner: &'a TokenStream,
    pub generics: &'a Parameters,
    /// What it takes to run the entry, beyond the bounds of `generics`.
    pub bounds: Vec<TokenStream>,
    /// The function that builds it: `__step`, or `__step_with` for a generic `#[step]`.
    pub method: Ident,
    pub state: &'a Type,
    pub needs: Option<&'a Type>,
    /// A constant expression of type `Shape`.
    pub shape: TokenStream,
    /// An expression of type `Node<state, needs>`.
    pub node: TokenStream,
}

impl Entry<'_> {
    pub fn generate(&self, runtime: &Runtime) -> TokenStream {
        let Self { owner, generics, bounds, method, state, needs, shape, node } = self;
        let (private, parts) = (runtime.private(), local("parts"));
        let needs = needs.map_or_else(|| quote!(()), |needs| quote!(#needs));
        let shaped = quote!(const SHAPE: &'static #private::Shape = &#shape;);
        let shaped = generics.implement(&quote!(#private::Shaped for #owner), &shaped);
        let step = quote! {
            #[doc(hidden)]
            pub fn #method(#parts: &#private::Parts) -> #private::Built<#state, #needs, Self> where #(#bounds),* {
                ::core::result::Result::Ok(#private::Entry(#node, #private::PhantomData))
            }
        };
        let step = generics.implement(owner, &step);
        let inheritable = generics.is_empty().then(|| inherit::offer_plain(self, runtime));
        quote!(#[doc(hidden)] #shaped #step #inheritable)
    }
}

/// Stands in after an error, so that workflows that list the owner report nothing more.
pub fn stub(owner: &TokenStream, generics: &Parameters, runtime: &Runtime) -> TokenStream {
    let private = runtime.private();
    let step = quote! {
        #[doc(hidden)]
        pub fn __step<__State, __Deps>(_: &#private::Parts) -> #private::Built<__State, __Deps, #private::Invalid> {
            ::core::unreachable!()
        }
    };
    generics.implement(owner, &step)
}
