//! `#[derive(Provides)]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, Member, Meta, Type};

use crate::emit::Runtime;
use crate::errors::Errors;
use crate::generics::Parameters;
use crate::keys::{comma_separated, read_helper};
use crate::syntax::{argument_of, bare_type, named, spelling};

/// A type that a field provides.
struct Part<'a> {
    ty: Type,
    field: &'a Type,
    member: Member,
}

pub fn expand(input: &DeriveInput) -> TokenStream {
    let mut errors = Errors::default();
    let mut runtime = Runtime::default();
    read_helper(&input.attrs, "provides", &["crate"], &mut errors, |_, key| runtime.read(key));
    let Data::Struct(data) = &input.data else {
        errors.at(&input.ident, "`Provides` is derived for a struct of deps");
        return quote!(#errors);
    };
    let mut parts: Vec<Part> = Vec::new();
    let mut contents = Vec::new();
    let generics = Parameters::of(&input.generics);
    for (field, member) in data.fields.iter().zip(data.fields.members()) {
        let part = |ty: &Type| Part { ty: ty.clone(), field: &field.ty, member: member.clone() };
        for marker in field.attrs.iter().filter(|attribute| attribute.path().is_ident("provides")) {
            let types = match &marker.meta {
                Meta::Path(_) => {
                    // An impl for a bare parameter would overlap with those of the other fields.
                    let content = argument_of(&field.ty, "Arc").or(argument_of(&field.ty, "Box"));
                    contents.extend(
                        content.filter(|content| generics.bare(content).is_none()).map(part),
                    );
                    vec![field.ty.clone()]
                }
                _ => {
                    errors.keep(marker.parse_args_with(comma_separated::<Type>)).unwrap_or_default()
                }
            };
            for ty in types {
                if is_among(&ty, &parts) {
                    let advice = "tools find deps by type, so wrap one in a type of its own";
                    errors.at(&ty, format!("another field already provides this type; {advice}"));
                } else {
                    parts.push(part(&ty));
                }
            }
        }
    }
    // A pointer provides its content too, unless a field says that it does.
    for content in contents {
        if !is_among(&content.ty, &parts) {
            parts.push(content);
        }
    }
    if parts.is_empty() && errors.is_empty() {
        errors.at(
            &input.ident,
            "no field is provided; put `#[provides]` on each field that tools may ask for",
        );
    }
    let impls = parts.iter().map(|part| implement(part, input, &runtime));
    quote!(#errors #(#impls)*)
}

fn is_among(ty: &Type, parts: &[Part]) -> bool {
    parts.iter().any(|part| spelling(&part.ty) == spelling(ty))
}

fn implement(
    Part { ty, field, member }: &Part,
    input: &DeriveInput,
    runtime: &Runtime,
) -> TokenStream {
    let (name, private) = (&input.ident, runtime.private());
    let mut generics = Parameters::of(&input.generics);
    generics.predicates.extend(generics.type_names().iter().map(|name| quote!(#name: 'static)));
    let arguments = generics.arguments();
    let through_pointer = needs_deref(field, ty).then(|| quote!(*));
    let provide = quote! {
        fn provide(&self) -> &#private::Same<#ty> {
            &#through_pointer self.#member
        }
    };
    let provides =
        generics.implement(&quote!(#runtime::Provides<#ty> for #name<#arguments>), &provide);
    let has_part =
        generics.implement(&quote!(#private::HasPart<#ty> for #name<#arguments>), &quote!());
    quote!(#provides #[doc(hidden)] #has_part)
}

/// Left to itself, rustc would try to make the pointer the trait object, and not what it points to.
fn needs_deref(field: &Type, provided: &Type) -> bool {
    let is_pointer = matches!(bare_type(field), Type::Reference(_))
        || named(field, "Arc").or(named(field, "Box")).is_some();
    is_pointer && matches!(bare_type(provided), Type::TraitObject(_))
}
