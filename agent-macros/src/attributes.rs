//! Reads attributes through the `cfg_attr` that may be around them.
//!
//! The compiler resolves those of an item before it calls a macro, but not those of the item's
//! methods and parameters.

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::ParseStream;
use syn::{Attribute, LitBool, Meta, Token, parse_quote};

use crate::keys::comma_separated;

/// One attribute, and the conditions under which it applies.
pub struct Applied {
    pub conditions: Vec<TokenStream>,
    pub meta: Meta,
}

impl Applied {
    pub fn is(&self, name: &str) -> bool {
        self.meta.path().is_ident(name)
    }

    pub fn to_attribute(&self) -> Attribute {
        let Self { conditions, meta } = self;
        if conditions.is_empty() {
            parse_quote!(#[#meta])
        } else {
            parse_quote!(#[cfg_attr(all(#(#conditions),*), #meta)])
        }
    }

    /// The keys of a list such as `serde(default, rename = "x")`. Its own derive reports a
    /// malformed one.
    pub fn keys(&self) -> Option<Vec<Meta>> {
        self.meta.require_list().ok()?.parse_args_with(comma_separated).ok()
    }
}

pub fn applied(attributes: &[Attribute]) -> Vec<Applied> {
    attributes.iter().flat_map(|attribute| unfold(&attribute.meta, &[])).collect()
}

/// Removes the attributes that are `wanted`, and returns them.
pub fn take(attributes: &mut Vec<Attribute>, wanted: impl Fn(&Applied) -> bool) -> Vec<Applied> {
    let mut taken = Vec::new();
    for attribute in std::mem::take(attributes) {
        let (found, others): (Vec<_>, Vec<_>) =
            unfold(&attribute.meta, &[]).into_iter().partition(&wanted);
        if found.is_empty() {
            attributes.push(attribute);
        } else {
            attributes.extend(others.iter().map(Applied::to_attribute));
            taken.extend(found);
        }
    }
    taken
}

fn unfold(meta: &Meta, outer: &[TokenStream]) -> Vec<Applied> {
    let list = meta.require_list().ok().filter(|list| list.path.is_ident("cfg_attr"));
    match list.and_then(|list| list.parse_args_with(condition_and_attributes).ok()) {
        Some((condition, inner)) => {
            let conditions = [outer, &[condition]].concat();
            inner.iter().flat_map(|meta| unfold(meta, &conditions)).collect()
        }
        None => vec![Applied { conditions: outer.to_vec(), meta: meta.clone() }],
    }
}

fn condition_and_attributes(input: ParseStream) -> syn::Result<(TokenStream, Vec<Meta>)> {
    let condition = match input.parse::<Option<LitBool>>()? {
        Some(truth) => quote!(#truth),
        None => input.parse::<Meta>().map(|meta| quote!(#meta))?,
    };
    input.parse::<Token![,]>()?;
    Ok((condition, comma_separated(input)?))
}

pub fn cfgs(attributes: &[Attribute]) -> Vec<Attribute> {
    attributes.iter().filter(|attribute| attribute.path().is_ident("cfg")).cloned().collect()
}

/// The one condition under which all of `cfgs` hold.
pub fn condition(cfgs: &[Attribute]) -> TokenStream {
    let conditions =
        cfgs.iter().filter_map(|cfg| cfg.meta.require_list().ok()).map(|list| &list.tokens);
    quote!(all(#(#conditions),*))
}
