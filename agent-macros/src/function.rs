//! What tools and steps have in common: a function that generated code calls.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{FnArg, Ident, Pat, PatType, ReturnType, Signature, Type, TypeParamBound};

use crate::context::Context;
use crate::emit::{Runtime, blame, local};
use crate::errors::Errors;
use crate::generics::{Parameters, name_anonymous};
use crate::source::is_in_impl_block;
use crate::syntax::{argument_of, bare_type, mentions, named};

pub struct Function {
    pub signature: Signature,
    pub context: Option<Context>,
    pub generics: Parameters,
    /// The generic arguments of a call.
    pub turbofish: TokenStream,
}

impl Function {
    pub fn read(signature: &Signature, errors: &mut Errors) -> Self {
        let mut generics = Parameters::of_function(&signature.generics);
        let arguments = generics.arguments();
        let turbofish = if generics.is_empty() { quote!() } else { quote!(::<#arguments>) };
        let mut context = None;
        for (index, parameter) in typed(signature).enumerate() {
            if Context::is_meant(parameter) {
                Context::read(parameter, index == 0, &mut context, errors);
            }
        }
        if let Some(Context { needs: Some(needs), .. }) = &mut context {
            name_anonymous(needs, &mut generics);
        }
        Self { signature: signature.clone(), context, generics, turbofish }
    }

    pub fn needs(&self) -> Option<&Type> {
        self.context.as_ref()?.needs.as_ref()
    }

    /// The parameters besides `self` and the context.
    pub fn parameters(&self) -> impl Iterator<Item = &PatType> {
        typed(&self.signature).filter(|parameter| !Context::is_meant(parameter))
    }

    /// Whether it is spelt as async. A future under another name is awaited too, but on a blocking
    /// thread.
    pub fn is_async(&self) -> bool {
        self.signature.asyncness.is_some()
            || matches!(&self.signature.output, ReturnType::Type(_, ty) if is_future(ty))
    }

    /// Makes a closure's parameters and body of `statements`, which may use what `settled` gives.
    pub fn closure(
        &self,
        inputs: &TokenStream,
        before: &TokenStream,
        body: &TokenStream,
        runtime: &Runtime,
    ) -> TokenStream {
        let name = &self.signature.ident;
        if self.is_async() {
            let private = runtime.private_at(name);
            let future = quote_spanned!(blame(name)=> #private::Box::pin(async move { #body }));
            quote!(move |#inputs| { #before #future })
        } else {
            let caller = local("caller");
            quote!(move |#inputs, #caller| { #body })
        }
    }

    /// Awaits `call` if it has to, and turns a plain value or any `Result` into the runtime's
    /// `Settled`.
    pub fn settled(&self, call: &TokenStream, runtime: &Runtime) -> TokenStream {
        let (at, caller) = (self.return_span(), local("caller"));
        let private = runtime.private_at(&at);
        if self.is_async() {
            quote_spanned!(at=> #private::Returned(#call.await).settle())
        } else {
            quote_spanned!(at=> #private::Returned(#call).awaited(#caller)?.settle())
        }
    }

    pub fn return_span(&self) -> Span {
        match &self.signature.output {
            ReturnType::Type(_, ty) => blame(ty),
            ReturnType::Default => blame(&self.signature.ident),
        }
    }
}

fn typed(signature: &Signature) -> impl Iterator<Item = &PatType> {
    signature.inputs.iter().filter_map(|input| match input {
        FnArg::Typed(parameter) => Some(parameter),
        FnArg::Receiver(_) => None,
    })
}

fn is_future(ty: &Type) -> bool {
    let is_the_trait = |bound: &TypeParamBound| matches!(bound, TypeParamBound::Trait(bound) if bound.path.segments.last().is_some_and(|last| last.ident == "Future"));
    match bare_type(ty) {
        Type::ImplTrait(opaque) => opaque.bounds.iter().any(is_the_trait),
        Type::TraitObject(object) => object.bounds.iter().any(is_the_trait),
        ty => {
            named(ty, "BoxFuture").is_some()
                || argument_of(ty, "Pin").or(argument_of(ty, "Box")).is_some_and(is_future)
        }
    }
}

/// Whether the function belongs to an `impl` block, where the items that the macros add cannot
/// stand.
pub fn is_associated(signature: &Signature) -> bool {
    signature.receiver().is_some()
        || mentions(signature, "Self")
        || is_in_impl_block(&signature.ident)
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
