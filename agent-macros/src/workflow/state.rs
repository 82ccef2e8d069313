//! Code that reads and writes the fields of a workflow's state.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::{Ident, Token, Type};

use crate::emit::{Runtime, blame, local, only_type_of};

pub struct Read {
    pub key: Ident,
    pub optional: bool,
}

/// `key`, or `key?` for a value that is an `Option` and so may leave the key unset.
pub struct Write {
    pub key: Ident,
    pub optional: bool,
}

impl Parse for Write {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        Ok(Self { key: input.parse()?, optional: input.parse::<Option<Token![?]>>()?.is_some() })
    }
}

impl Write {
    /// The runtime's handle on this field.
    pub fn key(&self, state_type: &Type, runtime: &Runtime) -> TokenStream {
        let (private, name, state) =
            (runtime.private_at(&self.key), name_of(&self.key), local("state"));
        let (place, comparison) = (place(&quote!(#state), &self.key), comparison(runtime));
        let place = quote!(|#state: &mut #state_type| &mut #place);
        quote_spanned!(blame(&self.key)=> #private::key(#name, #place, #comparison))
    }

    /// Checks `value` against the field's type, and makes it the field's new value.
    pub fn assign(&self, value: &Ident) -> TokenStream {
        let (state, at) = (local("state"), blame(&self.key));
        let field = field(&quote!(#state), &self.key);
        let mut value = value.clone();
        value.set_span(value.span().located_at(at));
        if self.optional {
            quote_spanned!(at=> #field.whole().written(#value))
        } else {
            quote_spanned!(at=> #field.content().written(#value))
        }
    }
}

/// A closure that tells whether a value came back from JSON unchanged.
pub fn comparison(runtime: &Runtime) -> TokenStream {
    let (private, left, right) = (runtime.private(), local("left"), local("right"));
    quote!(|#left, #right| (&#private::Pair(#left, #right)).is_same())
}

pub fn name_of(ident: &Ident) -> String {
    ident.unraw().to_string()
}

/// Every access has this one form, so that rustc merges its reports of an unknown key into one.
fn place(owner: &TokenStream, key: &Ident) -> TokenStream {
    quote_spanned!(blame(key)=> (*#owner).#key)
}

/// The runtime's `Field`, whose methods tell an `Option` from any other type.
pub fn field(owner: &TokenStream, key: &Ident) -> TokenStream {
    // After an unknown key a method call reports nothing more, where a function call would.
    let place = place(owner, key);
    quote_spanned!(blame(key)=> #place.__field())
}

/// A reference to the field's value, or an early return if it is unset.
pub fn required(owner: &TokenStream, key: &Ident) -> TokenStream {
    let (field, name) = (field(owner, key), name_of(key));
    quote_spanned!(blame(key)=> #field.required(#name)?)
}

/// The runtime's description of a read, for the check of the wiring.
pub fn read_shape(Read { key, optional }: &Read, state: &Type, runtime: &Runtime) -> TokenStream {
    let (private, name, value) = (runtime.private(), name_of(key), local("state"));
    let field = field(&quote!(#value), key);
    let is_option = only_type_of(&quote!(|#value: &#state| #field.is_option()));
    quote! {
        #private::Read {
            key: #name,
            needs_writer: !#optional && #private::ask(#is_option),
        }
    }
}

pub fn step_shape(
    name: &Ident,
    reads: &[Read],
    writes: &[Write],
    may_exit: &TokenStream,
    state: &Type,
    runtime: &Runtime,
) -> TokenStream {
    let (private, name) = (runtime.private(), name_of(name));
    let reads = reads.iter().map(|read| read_shape(read, state, runtime));
    let writes = writes.iter().map(|Write { key, optional }| {
        let key = name_of(key);
        quote!(#private::Write { key: #key, certain: !#optional })
    });
    quote! {
        #private::Shape::Step(#private::StepShape {
            name: #name,
            reads: &[#(#reads),*],
            writes: &[#(#writes),*],
            may_exit: #may_exit,
        })
    }
}
