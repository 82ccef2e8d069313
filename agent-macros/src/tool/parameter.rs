//! A parameter that the model fills in.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Attribute, Ident, Meta, PatType, Type, parse_quote};

use super::docs::Docs;
use crate::attributes::{Applied, applied, cfgs, take};
use crate::function::plain_name;
use crate::serde_names::Serde;
use crate::syntax::{argument_of, bare_type, mentions, named};

/// Attributes that belong on a field of the arguments struct, and that rustc refuses on a
/// parameter.
const FIELD_ATTRIBUTES: [&str; 4] = ["serde", "schemars", "validate", "garde"];
const NEUTRAL_KEYS: [&str; 9] =
    ["rename", "alias", "range", "length", "regex", "pattern", "email", "url", "description"];

pub struct Parameter {
    pub ident: Ident,
    pub docs: Docs,
    /// The type that is decoded, which the function may only borrow.
    pub owned: TokenStream,
    pub cfgs: Vec<Attribute>,
    pub field_attributes: Vec<Applied>,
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
            docs: Docs::of(&parameter.attrs),
            owned,
            cfgs: cfgs(&parameter.attrs),
            field_attributes: applied(&parameter.attrs).into_iter().filter(is_for_field).collect(),
            passing,
        })
    }

    /// The name that the model sees, unless serde renames it. A leading underscore only silences a
    /// lint.
    pub fn name(&self) -> String {
        let name = self.ident.unraw().to_string();
        let trimmed = name.trim_start_matches('_');
        if trimmed.starts_with(char::is_alphabetic) { trimmed.to_owned() } else { name }
    }

    pub fn serde(&self) -> Serde {
        let attributes =
            self.field_attributes.iter().map(|Applied { meta, .. }| parse_quote!(#[#meta]));
        Serde::of(&Vec::from_iter(attributes))
    }

    /// Every key that the model may send it under.
    pub fn keys(&self) -> Vec<String> {
        let serde = self.serde();
        if serde.skip || serde.flatten {
            return Vec::new();
        }
        [vec![serde.rename.unwrap_or_else(|| self.name())], serde.aliases].concat()
    }

    pub fn is_borrowed(&self) -> bool {
        !matches!(self.passing, Passing::Value)
    }

    pub fn has_attributes(&self) -> bool {
        !self.field_attributes.is_empty() || !self.cfgs.is_empty()
    }

    /// Whether an attribute, such as `default`, may depend on the field's type or remove the field.
    pub fn needs_concrete_field(&self) -> bool {
        let is_neutral = |key: &Meta| NEUTRAL_KEYS.iter().any(|name| key.path().is_ident(name));
        let has_neutral_keys =
            |attribute: &Applied| attribute.keys().is_some_and(|keys| keys.iter().all(is_neutral));
        !self.cfgs.is_empty() || !self.field_attributes.iter().all(has_neutral_keys)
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
    take(&mut parameter.attrs, |attribute| attribute.is("doc") || is_for_field(attribute));
}

fn is_for_field(attribute: &Applied) -> bool {
    FIELD_ATTRIBUTES.iter().any(|name| attribute.is(name))
}

fn decoded_type(ty: &Type) -> syn::Result<(TokenStream, Passing)> {
    let refuse = |message| Err(syn::Error::new_spanned(ty, message));
    if mentions(ty, "impl") {
        return refuse("`impl Trait` has no schema for the model to follow; name a concrete type");
    }
    let optional = argument_of(ty, "Option");
    let (owned, passing) = match bare_type(optional.unwrap_or(ty)) {
        Type::Reference(reference) if reference.mutability.is_some() => {
            return refuse(
                "a tool cannot change its caller's arguments; take the value, not `&mut`",
            );
        }
        Type::Reference(reference)
            if reference.lifetime.as_ref().is_some_and(|l| l.ident == "static") =>
        {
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
                Some(_) => (quote_spanned!(ty.span()=> ::core::option::Option<#owned>), passing),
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
    // With a generated span, an error about the type would point at the attribute.
    let at = target.span();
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
