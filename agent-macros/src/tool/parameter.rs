//! A parameter that the model fills in.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Attribute, Ident, Meta, Pat, PatType, Type};

use super::docs::Docs;
use crate::emit::blame;
use crate::keys::comma_separated;
use crate::syntax::{argument_of, bare_type, cfgs, mentions, named};

/// Attributes that belong on a field of the arguments struct, and that rustc refuses on a parameter.
const FIELD_ATTRIBUTES: [&str; 4] = ["serde", "schemars", "validate", "garde"];
const NEUTRAL_KEYS: [&str; 9] =
    ["rename", "alias", "range", "length", "regex", "pattern", "email", "url", "description"];

pub struct Parameter {
    pub ident: Ident,
    pub description: Option<TokenStream>,
    /// The type that is decoded, which the function may only borrow.
    pub owned: TokenStream,
    pub field_attributes: Vec<Attribute>,
    pub cfgs: Vec<Attribute>,
    passing: Passing,
}

enum Passing {
    Value,
    Reference,
    OptionalSlice,
    OptionalReference,
}

impl Parameter {
    pub fn read(parameter: &PatType) -> syn::Result<Self> {
        let ident = plain_name(parameter, "the model sends arguments by name")?;
        let (owned, passing) = decoded_type(&parameter.ty)?;
        Ok(Self {
            ident,
            description: Docs::of(&parameter.attrs).text(),
            owned,
            field_attributes: parameter.attrs.iter().filter(|a| is_for_field(a)).cloned().collect(),
            cfgs: cfgs(&parameter.attrs),
            passing,
        })
    }

    pub fn name(&self) -> String {
        self.ident.unraw().to_string()
    }

    pub fn has_attributes(&self) -> bool {
        !self.field_attributes.is_empty() || !self.cfgs.is_empty()
    }

    /// Whether an attribute, such as `default`, may depend on the field's type or remove the field.
    pub fn needs_concrete_field(&self) -> bool {
        let is_neutral = |attribute: &Attribute| {
            let keys = attribute.parse_args_with(comma_separated::<Meta>);
            keys.is_ok_and(|keys| keys.iter().all(|key| NEUTRAL_KEYS.iter().any(|name| key.path().is_ident(name))))
        };
        !self.cfgs.is_empty() || !self.field_attributes.iter().all(is_neutral)
    }

    /// Passes the decoded `value` as the function takes it.
    pub fn argument(&self, value: &Ident) -> TokenStream {
        let cfgs = &self.cfgs;
        match self.passing {
            Passing::Value => quote!(#(#cfgs)* #value),
            Passing::Reference => quote!(#(#cfgs)* &#value),
            Passing::OptionalSlice => quote!(#(#cfgs)* #value.as_deref()),
            Passing::OptionalReference => quote!(#(#cfgs)* #value.as_ref()),
        }
    }

    /// Lends the decoded `value` to an approval rule.
    pub fn borrowed_argument(&self, value: &Ident) -> TokenStream {
        let cfgs = &self.cfgs;
        match self.passing {
            Passing::Value => quote!(#(#cfgs)* &#value),
            _ => self.argument(value),
        }
    }
}

/// Removes what the macro has consumed, and the compiler would refuse.
pub fn strip_attributes(parameter: &mut PatType) {
    parameter.attrs.retain(|attribute| !attribute.path().is_ident("doc") && !is_for_field(attribute));
}

fn is_for_field(attribute: &Attribute) -> bool {
    let path = attribute.path();
    FIELD_ATTRIBUTES.iter().any(|name| path.is_ident(name) || path.is_ident("cfg_attr") && mentions(attribute, name))
}

pub fn plain_name(parameter: &PatType, reason: &str) -> syn::Result<Ident> {
    match &*parameter.pat {
        Pat::Ident(pattern) if pattern.subpat.is_none() => Ok(pattern.ident.clone()),
        pattern => {
            let message = format!("{reason}, so write a name here and not a pattern");
            Err(syn::Error::new_spanned(pattern, message))
        }
    }
}

fn decoded_type(ty: &Type) -> syn::Result<(TokenStream, Passing)> {
    let refuse = |message| Err(syn::Error::new_spanned(ty, message));
    if mentions(ty, "impl") {
        return refuse("`impl Trait` has no schema for the model to follow; name a concrete type");
    }
    let optional = argument_of(ty, "Option");
    let (owned, passing) = match bare_type(optional.unwrap_or(ty)) {
        Type::Reference(reference) if reference.mutability.is_some() => {
            return refuse("a tool cannot change its caller's arguments; take the value, not `&mut`");
        }
        Type::Reference(reference) if reference.lifetime.as_ref().is_some_and(|l| l.ident == "static") => {
            return refuse("an argument lives only as long as the call; remove `'static`");
        }
        Type::Reference(reference) => {
            let target = &reference.elem;
            let container = container_of(target);
            let passing = match (optional, &container) {
                (None, _) => Passing::Reference,
                (Some(_), Some(_)) => Passing::OptionalSlice,
                (Some(_), None) => Passing::OptionalReference,
            };
            let owned = container.unwrap_or_else(|| quote!(#target));
            match optional {
                Some(_) => (quote_spanned!(blame(ty)=> ::core::option::Option<#owned>), passing),
                None => (owned, passing),
            }
        }
        _ => (quote!(#ty), Passing::Value),
    };
    if mentions(&owned, "&") || mentions(&owned, "'") && !mentions(&owned, "static") {
        return refuse(
            "a borrow inside an argument has nothing to borrow from; use an owned type, such as `String` for `&str`",
        );
    }
    Ok((owned, passing))
}

/// The owner of an unsized type.
fn container_of(target: &Type) -> Option<TokenStream> {
    let at = blame(target);
    if let Type::Slice(slice) = bare_type(target) {
        let element = &slice.elem;
        return Some(quote_spanned!(at=> ::std::vec::Vec<#element>));
    }
    if named(target, "str").is_some() {
        return Some(quote_spanned!(at=> ::std::string::String));
    }
    // A box suits both the standard `Path` and a sized type of the user's with that name.
    named(target, "Path").map(|_| quote_spanned!(at=> ::std::boxed::Box<#target>))
}
