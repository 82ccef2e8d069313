//! The struct under `#[agent]` or `#[workflow]`, which is only a name: its data is in the deps.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Ident, ItemStruct, Type, parse_quote};

use crate::emit::{Runtime, blame, placed};
use crate::errors::Errors;
use crate::generics::Parameters;
use crate::syntax::{bare_type, mentions, named, spelling};

pub struct Declaration {
    pub name: Ident,
    /// The struct with its generic arguments.
    pub ty: TokenStream,
    pub generics: Parameters,
}

impl Declaration {
    /// `shared` has the types of the deps and the state.
    pub fn read(item: &ItemStruct, kind: &str, shared: &TokenStream, errors: &mut Errors) -> Self {
        let name = item.ident.clone();
        if let Some(lifetime) = item.generics.lifetimes().next() {
            errors.at(
                lifetime,
                format!(
                    "{kind} outlives any borrow; remove this lifetime, and share data in an `Arc`"
                ),
            );
        } else if item.fields.iter().any(|field| named(&field.ty, "PhantomData").is_none()) {
            let advice = if item.generics.params.is_empty() {
                format!("has no fields; write `struct {name};` and")
            } else {
                "has no fields besides a `PhantomData`;".to_owned()
            };
            errors.at(&item.fields, format!("{kind} {advice} put the data in `deps = ...`"));
        }
        let mut generics = Parameters::of(&item.generics).threadsafe(shared);
        // A lifetime has been refused above. This keeps the generated code from adding errors.
        generics.predicates.extend(
            item.generics
                .lifetimes()
                .map(|parameter| &parameter.lifetime)
                .map(|name| quote!(#name: 'static)),
        );
        let arguments = generics.arguments();
        let ty = if generics.is_empty() { quote!(#name) } else { quote!(#name<#arguments>) };
        Self { name, ty, generics }
    }

    /// Adds a bound on one of the keys' types, if that depends on a parameter. Any other type is
    /// checked where it is used.
    pub fn require(&mut self, ty: &impl ToTokens, bound: &TokenStream) {
        if self.generics.occur_in(ty) {
            self.generics.predicates.push(quote!(#ty: #bound));
        }
    }

    pub fn implement(&self, members: &TokenStream) -> TokenStream {
        self.generics.implement(&self.ty, members)
    }

    /// Declares `alias` for the type of a key, for `at_entry`.
    pub fn alias(&self, alias: &Ident, ty: &impl ToTokens) -> Option<TokenStream> {
        self.generics.is_empty().then(|| quote!(type #alias = #ty;))
    }

    /// The type of a key, written so that an error about an entry of a list stays on that entry.
    pub fn at_entry(
        &self,
        alias: &Ident,
        ty: &impl ToTokens,
        entry: &impl ToTokens,
    ) -> TokenStream {
        let ty =
            if self.generics.is_empty() { alias.to_token_stream() } else { ty.to_token_stream() };
        placed(ty, blame(entry))
    }

    /// Runs `checks` in a constant, under `cargo check` too.
    pub fn check(&self, checks: &TokenStream) -> TokenStream {
        if self.generics.is_empty() {
            return quote!(const _: () = { #checks };);
        }
        // A generic type's constant is evaluated only once the type is used, unless it is a
        // pattern.
        self.implement(&quote! {
            const __CHECKS: () = { #checks };

            #[allow(dead_code)]
            fn __evaluate_checks() {
                let Self::__CHECKS = ();
            }
        })
    }

    /// Makes `Name.run(..)` an error that says to build first.
    pub fn unbuilt(&self, target: &TokenStream, runtime: &Runtime) -> TokenStream {
        let (private, ty) = (runtime.private(), &self.ty);
        let members = quote! {
            type Target = #private::#target;

            fn deref(&self) -> &Self::Target {
                &#private::#target
            }
        };
        let implementation = self.generics.implement(&quote!(::core::ops::Deref for #ty), &members);
        quote!(#[doc(hidden)] #implementation)
    }
}

/// Refuses deps that cannot be given by value, and returns a type that can, to carry on with.
pub fn owned_deps(deps: Type, errors: &mut Errors) -> Type {
    let (content, problem) = match bare_type(&deps) {
        Type::Reference(reference) if !mentions(&reference.lifetime, "static") => {
            (&*reference.elem, "be borrowed")
        }
        ty @ (Type::TraitObject(_) | Type::Slice(_)) => (ty, "lack a size"),
        ty if named(ty, "str").is_some() => (ty, "lack a size"),
        _ => return deps,
    };
    let cure = format!("write `Arc<{}>`, which provides its content to tools", spelling(content));
    errors.at(&deps, format!("a run keeps its deps, so they cannot {problem}; {cure}"));
    parse_quote!(::std::sync::Arc<#content>)
}
