//! The `RunContext` parameter of a tool or a step.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{PatType, Type};

use crate::emit::{Runtime, local};
use crate::errors::Errors;
use crate::syntax::{argument_of, bare_type, is_unit, mentions, named};

pub struct Context {
    /// What the function needs of the deps; `None` for `()`, which any deps provide.
    pub needs: Option<Type>,
    pub by_reference: bool,
}

impl Context {
    pub fn is_meant(parameter: &PatType) -> bool {
        mentions(&parameter.ty, "RunContext")
    }

    /// Takes a parameter that mentions `RunContext` into `found`, if its form and place are right.
    pub fn read(
        parameter: &PatType,
        is_first: bool,
        found: &mut Option<Self>,
        errors: &mut Errors,
    ) {
        let (ty, by_reference) = match bare_type(&parameter.ty) {
            Type::Reference(reference) if reference.mutability.is_none() => {
                (&*reference.elem, true)
            }
            ty => (ty, false),
        };
        if named(ty, "RunContext").is_none() {
            errors.at(
                &parameter.ty,
                "write the context as `RunContext<Deps>` or `&RunContext<Deps>`",
            );
        } else if found.is_some() {
            errors.at(&parameter.ty, "the context is taken twice; remove this parameter");
        } else if !is_first {
            errors
                .at(&parameter.ty, "the context must be the first parameter; move it to the front");
        } else {
            let needs = argument_of(ty, "RunContext").filter(|deps| !is_unit(deps)).cloned();
            *found = Some(Self { needs, by_reference });
        }
    }

    /// Binds the function's own context, from the variable that holds the whole run's.
    pub fn bind(&self, is_whole: bool, runtime: &Runtime) -> TokenStream {
        let (whole, own) = (local("context"), local("own_context"));
        let whole = quote!(::core::clone::Clone::clone(&#whole));
        match &self.needs {
            Some(_) if is_whole => quote!(let #own = #whole;),
            Some(needs) => {
                quote!(let #own = <__Deps as #runtime::Provides<#needs>>::narrow(#whole);)
            }
            None => quote!(let #own = #runtime::__private::without_deps(#whole);),
        }
    }

    pub fn argument(&self) -> TokenStream {
        let own = local("own_context");
        if self.by_reference { quote!(&#own) } else { quote!(#own) }
    }
}

/// The `where` predicate that the run's deps, `__Deps`, provide `needs`.
pub fn provides(needs: &Type, runtime: &Runtime) -> TokenStream {
    let private = runtime.private_at(needs);
    quote_spanned!(needs.span()=> __Deps: #private::Provides<#needs>)
}
