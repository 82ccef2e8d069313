//! `#[derive(Preview)]`.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Data, DeriveInput, Field, Fields, Generics, Path, parse_quote};

use crate::emit::{Runtime, blame, local, replace};
use crate::errors::Errors;
use crate::generics::Parameters;
use crate::keys::read_helper;
use crate::serde_names::{Serde, recased};
use crate::syntax::mentions;

/// A field that the preview has too.
struct Part<'a> {
    field: &'a Field,
    serde: Serde,
    /// Its type in the preview.
    partial: TokenStream,
    /// The same type, written so that a missing preview is one error. Rustdoc shows `partial`.
    checked: Option<TokenStream>,
}

struct Derive<'a> {
    input: &'a DeriveInput,
    runtime: Runtime,
    derives: Vec<Path>,
    /// The input's, with the bounds that the preview needs.
    generics: Generics,
}

pub fn expand(input: &DeriveInput) -> TokenStream {
    let mut errors = Errors::default();
    let mut derive = Derive {
        input,
        runtime: Runtime::default(),
        derives: Vec::new(),
        generics: input.generics.clone(),
    };
    read_helper(
        &input.attrs,
        "preview",
        &["derive", "crate"],
        &mut errors,
        |name, key| match name {
            "derive" => key.list("Clone, PartialEq").map(|derives| derive.derives = derives),
            _ => derive.runtime.read(key),
        },
    );
    let generated = derive.generate(&mut errors);
    quote!(#errors #generated)
}

impl<'a> Derive<'a> {
    fn generate(&mut self, errors: &mut Errors) -> TokenStream {
        let (serde, name) = (Serde::of(&self.input.attrs), &self.input.ident);
        let type_generics = self.input.generics.split_for_impl().1;
        let (partial, items) = match &self.input.data {
            Data::Struct(data)
                if !serde.converted
                    && (matches!(data.fields, Fields::Named(_)) || data.fields.len() == 1) =>
            {
                let parts: Vec<_> =
                    data.fields.iter().filter_map(|field| self.part(field, errors)).collect();
                match &parts[..] {
                    [only] if serde.transparent || only.field.ident.is_none() => {
                        (only.checked.clone().unwrap_or(only.partial.clone()), None)
                    }
                    _ => {
                        let preview = format_ident!("{name}Preview");
                        (
                            quote!(#preview #type_generics),
                            Some(self.preview_struct(&preview, &parts, &serde)),
                        )
                    }
                }
            }
            _ => (self.whole(&quote!(#name #type_generics)), None),
        };
        let (runtime, (impl_generics, _, where_clause)) =
            (&self.runtime, self.generics.split_for_impl());
        quote! {
            #items
            impl #impl_generics #runtime::preview::Preview for #name #type_generics #where_clause {
                type Partial = #partial;
            }
        }
    }

    fn part(&mut self, field: &'a Field, errors: &mut Errors) -> Option<Part<'a>> {
        let mut is_whole = false;
        read_helper(&field.attrs, "preview", &["whole"], errors, |_, key| {
            key.flag().map(|flag| is_whole = flag)
        });
        let (serde, runtime) =
            (Some(Serde::of(&field.attrs)).filter(|serde| !serde.skip)?, self.runtime.clone());
        let (name, type_generics, ty) =
            (&self.input.ident, self.input.generics.split_for_impl().1, &field.ty);
        // In the preview struct, `Self` would be the preview.
        let ty = replace(quote!(#ty), "Self", &quote!(#name #type_generics));
        let mut checked = None;
        let partial = if serde.converted {
            quote!(#runtime::preview::Whole<#runtime::__private::serde_json::Value>)
        } else if is_whole {
            self.whole(&ty)
        } else {
            for generic in self.input.generics.type_params().map(|generic| &generic.ident) {
                if mentions(&ty, &generic.to_string()) {
                    self.generics
                        .make_where_clause()
                        .predicates
                        .push(parse_quote!(#generic: #runtime::preview::Preview + 'static));
                }
            }
            // A constant in a type cannot mention a generic parameter.
            if !Parameters::of(&self.input.generics).occur_in(&ty) {
                let private = runtime.private();
                checked = Some(
                    quote!(<#ty as #private::CheckedPreview<{ #private::has_preview::<#ty>() }>>::Partial),
                );
            }
            quote_spanned!(blame(&ty)=> <#ty as #runtime::preview::Preview>::Partial)
        };
        Some(Part { field, serde, partial, checked })
    }

    fn whole(&mut self, ty: &TokenStream) -> TokenStream {
        let runtime = &self.runtime;
        if !self.generics.params.is_empty() {
            let bound = parse_quote!(#ty: #runtime::__private::serde::de::DeserializeOwned + ::core::marker::Send + 'static);
            self.generics.make_where_clause().predicates.push(bound);
        }
        quote!(#runtime::preview::Whole<#ty>)
    }

    fn preview_struct(
        &mut self,
        preview: &syn::Ident,
        parts: &[Part],
        serde: &Serde,
    ) -> TokenStream {
        let (name, vis) = (&self.input.ident, &self.input.vis);
        let type_generics = self.input.generics.split_for_impl().1;
        let is_generic = !self.generics.params.is_empty();
        if is_generic {
            self.generics
                .make_where_clause()
                .predicates
                .push(parse_quote!(#name #type_generics: 'static));
        }
        let Self { runtime, derives, generics, .. } = &*self;
        let (impl_generics, _, where_clause) = generics.split_for_impl();
        let summary = format!(
            "A [`{}`] that is still being written. Nothing in it has been validated.",
            name.unraw()
        );
        let fields = parts.iter().map(
            |Part { field: Field { attrs, vis, ident, .. }, partial, checked, .. }| {
                let docs = attrs.iter().filter(|attribute| attribute.path().is_ident("doc"));
                let field = quote!(#(#docs)* #vis #ident);
                match checked {
                    Some(checked) => {
                        quote!(#[cfg(doc)] #field: #partial, #[cfg(not(doc))] #field: #checked)
                    }
                    None => quote!(#field: #partial),
                }
            },
        );
        let marker = is_generic
            .then(|| quote!(__generics: ::core::marker::PhantomData<fn() -> #name #type_generics>));
        let default_marker = is_generic.then(|| quote!(__generics: ::core::marker::PhantomData));
        let idents: Vec<_> = parts.iter().flat_map(|part| &part.field.ident).collect();
        let (label, labels) =
            (preview.to_string(), idents.iter().map(|ident| ident.unraw().to_string()));
        let (growth, formatter) = (self.growth(parts, serde), local("formatter"));
        quote! {
            #[doc = #summary]
            #[derive(#(#derives),*)]
            #[allow(dead_code)]
            #vis struct #preview #generics #where_clause { #(#fields,)* #marker }

            impl #impl_generics ::core::default::Default for #preview #type_generics #where_clause {
                fn default() -> Self {
                    Self { #(#idents: ::core::default::Default::default(),)* #default_marker }
                }
            }

            impl #impl_generics ::core::fmt::Debug for #preview #type_generics #where_clause {
                fn fmt(&self, #formatter: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                    use #runtime::__private::fallbacks::*;
                    #formatter.debug_struct(#label) #(.field(#labels, #runtime::__private::Debugged(&self.#idents).debugged()))* .finish()
                }
            }

            impl #impl_generics #runtime::preview::Grow for #preview #type_generics #where_clause { #growth }
        }
    }

    /// The methods of `Grow`: keys lead to their fields, and all others to the flattened ones.
    fn growth(&self, parts: &[Part], serde: &Serde) -> TokenStream {
        let (runtime, step, json) = (&self.runtime, local("step"), local("json"));
        let (flattened, named): (Vec<_>, Vec<_>) =
            parts.iter().partition(|part| part.serde.flatten);
        let flattened: Vec<_> = flattened.iter().map(|part| &part.field.ident).collect();
        let arms = named.iter().filter_map(|Part { field, serde: own, .. }| {
            let ident = field.ident.as_ref()?;
            let key = own.rename.clone().unwrap_or_else(|| recased(&ident.unraw().to_string(), serde.rename_all.as_deref()));
            let aliases = &own.aliases;
            Some(quote!(#runtime::preview::Step::Key(#key #(| #aliases)*) => ::core::option::Option::Some(&mut self.#ident),))
        });
        quote! {
            fn child(&mut self, #step: #runtime::preview::Step<'_>) -> ::core::option::Option<&mut dyn #runtime::preview::Grow> {
                match #step {
                    #(#arms)*
                    _ => ::core::option::Option::None
                        #(.or_else(|| #runtime::preview::Grow::child(&mut self.#flattened, #step)))*,
                }
            }

            fn finish(&mut self, #json: &str) {
                #(#runtime::preview::Grow::finish(&mut self.#flattened, #json);)*
            }
        }
    }
}
