//! Generates the one value that gives both a tool's schema and its decoder.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::Ident;

use super::parameter::Parameter;
use crate::emit::{Runtime, local};

pub struct Arguments {
    /// An expression of the runtime's `Signature` trait, after the items that it needs.
    pub items: TokenStream,
    pub signature: TokenStream,
    /// Binds each decoded argument to its entry of `values`.
    pub pattern: TokenStream,
    pub values: Vec<Ident>,
}

impl Arguments {
    pub fn of(parameters: &[Parameter], runtime: &Runtime) -> Self {
        let values = (0..parameters.len()).map(|index| local(&format!("argument{index}"))).collect();
        // The derives are most of a tool's compile time, so only attributes call for them.
        if parameters.iter().any(Parameter::has_attributes) {
            Self::derived(parameters, values, runtime)
        } else {
            Self::listed(parameters, values, runtime)
        }
    }

    fn listed(parameters: &[Parameter], values: Vec<Ident>, runtime: &Runtime) -> Self {
        let private = runtime.private();
        let names = parameters.iter().map(Parameter::name);
        let descriptions = parameters.iter().map(|p| p.description.clone().unwrap_or_else(|| quote!("")));
        let items = quote! {
            struct __Parameters;
            impl #private::Parameters for __Parameters {
                const NAMES: &'static [&'static ::core::primitive::str] = &[#(#names),*];
                const DESCRIPTIONS: &'static [&'static ::core::primitive::str] = &[#(#descriptions),*];
            }
        };
        let list = parameters.iter().rfold(quote!(()), |rest, parameter| {
            let checked = check(parameter, runtime);
            quote!((#checked, #rest))
        });
        let pattern = values.iter().rfold(quote!(()), |rest, value| quote!((#value, #rest)));
        Self { items, signature: quote!(#private::listed(__Parameters, #list)), pattern, values }
    }

    /// Fields are generic where they can be, so that a bad type is one error, and not one in each derive.
    fn derived(parameters: &[Parameter], values: Vec<Ident>, runtime: &Runtime) -> Self {
        let private = runtime.private();
        let (mut generics, mut types, mut fields, mut bindings) = (vec![], vec![], vec![], vec![]);
        for (parameter, value) in parameters.iter().zip(&values) {
            let Parameter { ident, owned, field_attributes, cfgs, .. } = parameter;
            let ty = if parameter.needs_concrete_field() {
                owned.clone()
            } else {
                let generic = format_ident!("__T{}", generics.len());
                generics.push(generic.clone());
                types.push(owned);
                quote!(#generic)
            };
            let description = parameter.description.iter();
            fields.push(quote!(#(#cfgs)* #(#[doc = #description])* #(#field_attributes)* #ident: #ty));
            bindings.push(quote!(#(#cfgs)* #ident: #value));
        }
        let checks = parameters.iter().filter(|p| !p.needs_concrete_field()).map(|p| check(p, runtime));
        let serde = quote!(#private::serde).to_string();
        let schemars = quote!(#private::schemars).to_string();
        let items = quote! {
            #[derive(#private::serde::Deserialize, #private::schemars::JsonSchema)]
            #[serde(crate = #serde)]
            #[schemars(crate = #schemars, rename = "Arguments")]
            struct __Arguments<#(#generics),*> { #(#fields),* }
            #(#checks;)*
        };
        Self {
            items,
            signature: quote!(#private::Argument::<__Arguments<#(#types),*>>::derived()),
            pattern: quote!(__Arguments { #(#bindings),* }),
            values,
        }
    }
}

fn check(Parameter { owned, .. }: &Parameter, runtime: &Runtime) -> TokenStream {
    let private = runtime.private();
    quote!(#private::Argument::<#owned>::check::<#owned>())
}
