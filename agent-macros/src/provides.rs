//! `#[derive(Provides)]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, Meta, Type};

use crate::emit::Runtime;
use crate::errors::Errors;
use crate::keys::{comma_separated, read_helper};
use crate::syntax::{bare_type, named};

pub fn expand(input: &DeriveInput) -> TokenStream {
    let mut errors = Errors::default();
    let mut runtime = Runtime::default();
    read_helper(&input.attrs, "provides", &["crate"], &mut errors, |_, key| runtime.read(key));
    let Data::Struct(data) = &input.data else {
        errors.at(&input.ident, "`Provides` is derived for a struct of deps");
        return quote!(#errors);
    };
    let (name, (impl_generics, type_generics, where_clause)) = (&input.ident, input.generics.split_for_impl());
    let mut provided = Vec::new();
    let mut impls = TokenStream::new();
    for (field, member) in data.fields.iter().zip(data.fields.members()) {
        for marker in field.attrs.iter().filter(|attribute| attribute.path().is_ident("provides")) {
            let types = match &marker.meta {
                Meta::Path(_) => vec![field.ty.clone()],
                _ => errors.keep(marker.parse_args_with(comma_separated::<Type>)).unwrap_or_default(),
            };
            for ty in types {
                let spelling = quote!(#ty).to_string();
                if provided.contains(&spelling) {
                    let advice = "tools find deps by type, so wrap one in a type of its own";
                    errors.at(&ty, format!("another field already provides this type; {advice}"));
                    continue;
                }
                provided.push(spelling);
                let through_pointer = needs_deref(&field.ty, &ty).then(|| quote!(*));
                impls.extend(quote! {
                    impl #impl_generics #runtime::Provides<#ty> for #name #type_generics #where_clause {
                        fn provide(&self) -> &#runtime::__private::Same<#ty> {
                            &#through_pointer self.#member
                        }
                    }
                });
            }
        }
    }
    if provided.is_empty() && errors.is_empty() {
        errors.at(name, "no field is provided; put `#[provides]` on each field that tools may ask for");
    }
    quote!(#errors #impls)
}

/// Left to itself, rustc would try to make the pointer the trait object, and not what it points to.
fn needs_deref(field: &Type, provided: &Type) -> bool {
    let is_pointer =
        matches!(bare_type(field), Type::Reference(_)) || named(field, "Arc").or(named(field, "Box")).is_some();
    is_pointer && matches!(bare_type(provided), Type::TraitObject(_))
}
