//! Has the compiler check that each constraint of a parameter applies to its type.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::Ident;

use super::parameter::Parameter;
use crate::emit::{Runtime, blame};

/// Attributes that make the schema another than that of the parameter's type.
const CONVERSIONS: [&str; 3] = ["with", "schema_with", "deserialize_with"];

pub struct Constraint<'a> {
    parameter: &'a Parameter,
    /// `range`, `length`, `pattern` or `inner`, placed at the user's key.
    kind: Ident,
    cfgs: TokenStream,
}

pub fn constraints_of(parameter: &Parameter) -> Vec<Constraint<'_>> {
    let mut constraints = Vec::new();
    for attribute in &parameter.field_attributes {
        for key in attribute.keys().iter().flatten().filter_map(|key| key.path().get_ident()) {
            let name = key.to_string();
            let kind = match name.as_str() {
                "range" | "length" | "inner" => &name,
                "regex" | "pattern" | "email" | "url" => "pattern",
                name if CONVERSIONS.contains(&name) => return Vec::new(),
                _ => continue,
            };
            let (cfgs, conditions) = (&parameter.cfgs, &attribute.conditions);
            let cfgs = quote!(#(#cfgs)* #[cfg(all(#(#conditions),*))]);
            constraints.push(Constraint {
                parameter,
                kind: format_ident!("{kind}", span = blame(key)),
                cfgs,
            });
        }
    }
    constraints
}

impl Constraint<'_> {
    /// A statement that does not compile for a standard type of the wrong kind.
    pub fn check(&self, runtime: &Runtime) -> TokenStream {
        let Self { parameter: Parameter { owned, .. }, kind, cfgs } = self;
        let private = runtime.private();
        let constrained =
            quote!(#private::Constrained::<#owned>(#private::PhantomData).classified());
        quote_spanned!(kind.span()=> #cfgs #constrained.#kind();)
    }

    /// An element of the list by which `build()` checks all other types.
    pub fn listed(&self) -> Option<TokenStream> {
        let (key, kind, cfgs) =
            (self.parameter.keys().into_iter().next()?, self.kind.to_string(), &self.cfgs);
        Some(quote!(#cfgs (#key, #kind)))
    }
}
