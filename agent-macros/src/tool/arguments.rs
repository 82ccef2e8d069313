//! Generates the one value that gives both a tool's schema and its decoder.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::Ident;
use syn::ext::IdentExt;

use super::constraints::{Constraint, constraints_of};
use super::parameter::Parameter;
use crate::attributes::Applied;
use crate::emit::{Runtime, local};
use crate::generics::Parameters;

pub struct Arguments {
    /// An expression of the runtime's `Signature` trait, after the items that it needs.
    pub items: TokenStream,
    pub signature: TokenStream,
    /// Binds each decoded argument to its entry of `values`.
    pub pattern: TokenStream,
    pub values: Vec<Ident>,
}

impl Arguments {
    /// `scope` has the generic parameters that the types may mention.
    pub fn of(parameters: &[Parameter], scope: &Parameters, runtime: &Runtime) -> Self {
        let values =
            (0..parameters.len()).map(|index| local(&format!("argument{index}"))).collect();
        // The derives are most of a tool's compile time, so only attributes call for them.
        if parameters.iter().any(Parameter::has_attributes) {
            Self::derived(parameters, values, scope, runtime)
        } else {
            Self::listed(parameters, values, runtime)
        }
    }

    fn listed(parameters: &[Parameter], values: Vec<Ident>, runtime: &Runtime) -> Self {
        let private = runtime.private();
        let names = parameters.iter().map(Parameter::name);
        let descriptions =
            parameters.iter().map(|p| p.docs.for_model().unwrap_or_else(|| quote!("")));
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

    /// Fields are generic where they can be, so that a bad type is one error, and not one in each
    /// derive.
    fn derived(
        parameters: &[Parameter],
        values: Vec<Ident>,
        scope: &Parameters,
        runtime: &Runtime,
    ) -> Self {
        let private = runtime.private();
        // A concrete field may need the tool's own parameters. The struct then has those, with
        // their bounds.
        let uses_scope =
            parameters.iter().any(|p| p.needs_concrete_field() && scope.occur_in(&p.owned));
        let mut generics = if uses_scope { scope.clone() } else { Parameters::default() };
        let mut types = generics.arguments();
        let (mut fields, mut bindings, mut checks) = (vec![], vec![], vec![]);
        for (index, (parameter, value)) in parameters.iter().zip(&values).enumerate() {
            let Parameter { ident, owned, cfgs, .. } = parameter;
            let ty = if uses_scope || parameter.needs_concrete_field() {
                owned.clone()
            } else {
                let generic = format_ident!("__T{index}");
                generics.declare(&generic);
                types.extend(quote!(#owned,));
                checks.push(check(parameter, runtime));
                quote!(#generic)
            };
            let attributes = field_attributes(parameter);
            fields.push(quote!(#(#cfgs)* #attributes #ident: #ty));
            bindings.push(quote!(#(#cfgs)* #ident: #value));
        }
        let own_bounds = uses_scope.then(|| quote!(#[serde(bound = "")] #[schemars(bound = "")]));
        if uses_scope {
            let marker = scope.marker();
            fields.push(quote!(#[serde(skip)] __scope: #marker));
        }
        let (declaration, bounds) = (generics.declaration(), generics.bounds());
        let constraints = Vec::from_iter(parameters.iter().flat_map(constraints_of));
        let constraint_checks = constraints.iter().map(|constraint| constraint.check(runtime));
        let constraints = constraints.iter().filter_map(Constraint::listed);
        let serde = quote!(#private::serde).to_string();
        let schemars = quote!(#private::schemars).to_string();
        let items = quote! {
            #[derive(#private::serde::Deserialize, #private::schemars::JsonSchema)]
            #[serde(crate = #serde)]
            #[schemars(crate = #schemars, rename = "Arguments")]
            #own_bounds
            struct __Arguments<#declaration> where #bounds { #(#fields),* }
            #(#checks;)*
            #(#constraint_checks)*
        };
        Self {
            items,
            signature: quote!(#private::Argument::<__Arguments<#types>>::derived(&[#(#constraints),*])),
            pattern: quote!(__Arguments { #(#bindings,)* .. }),
            values,
        }
    }
}

fn field_attributes(parameter: &Parameter) -> TokenStream {
    let description = parameter.docs.for_model().into_iter();
    let written = parameter.field_attributes.iter().map(Applied::to_attribute);
    let name = parameter.name();
    let needs_rename = parameter.ident.unraw() != name && parameter.serde().rename.is_none();
    let rename = needs_rename.then(|| quote!(#[serde(rename = #name)]));
    quote!(#(#[doc = #description])* #(#written)* #rename)
}

fn check(Parameter { owned, .. }: &Parameter, runtime: &Runtime) -> TokenStream {
    let private = runtime.private();
    quote!(#private::Argument::<#owned>::check::<#owned>())
}
