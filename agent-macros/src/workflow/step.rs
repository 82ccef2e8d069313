//! `#[step]`: a plain function as a step of a workflow.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{FnArg, ItemFn, PatType, Signature, Type};

use super::entry::{Entry, stub};
use super::state::{Read, Write, field, required, step_shape};
use crate::context::Context;
use crate::emit::{Runtime, blame, local, located};
use crate::errors::Errors;
use crate::item;
use crate::keys::read_keys;
use crate::syntax::{argument_of, bare_type, mentions, named};
use crate::tool::{plain_name, return_span, settled};

#[derive(Default)]
struct Step {
    runtime: Runtime,
    state: Option<Type>,
    writes: Vec<Write>,
    context: Option<Context>,
    reads: Vec<Read>,
    /// One expression for each read, in the form that the function takes.
    arguments: Vec<TokenStream>,
}

pub fn expand(keys: TokenStream, tokens: TokenStream) -> TokenStream {
    item::expand_on(tokens, "`#[step]` goes on a function", item::function, |function, errors| {
        if let Some(receiver) = function.sig.receiver() {
            errors.at(receiver, "a step is a free function; put what it needs in the deps");
            return quote!(#function);
        }
        let step = Step::read(keys, &function.sig, errors);
        let entry = match &step.state {
            Some(state) if errors.is_empty() => step.generate(&function, state),
            _ => stub(&function.sig.ident, &step.runtime),
        };
        let twin = item::twin_of(&function);
        quote!(#function #twin #entry)
    })
}

impl Step {
    fn read(keys: TokenStream, signature: &Signature, errors: &mut Errors) -> Self {
        let mut step = Self::default();
        read_keys(keys, &["state", "writes", "crate"], errors, |name, key| {
            match name {
                "state" => step.state = Some(key.value("MyState")?),
                "writes" => step.writes = key.list("field_name")?,
                _ => step.runtime.read(key)?,
            }
            Ok(())
        });
        if step.state.is_none() && errors.is_empty() {
            errors.at(TokenStream::new(), "name the state that this step works on: `#[step(state = MyState)]`");
        }
        for (index, write) in step.writes.iter().enumerate() {
            if step.writes[..index].iter().any(|earlier| earlier.key == write.key) {
                errors.at(&write.key, "this key is written twice; remove one");
            }
        }
        if let Some(generic) = signature.generics.type_params().next() {
            errors.at(generic, "a step cannot be generic; name a concrete type");
        }
        for (index, input) in signature.inputs.iter().enumerate() {
            let FnArg::Typed(parameter) = input else { continue };
            if Context::is_meant(parameter) {
                Context::read(parameter, index == 0, &mut step.context, errors);
            } else {
                errors.keep(step.read_parameter(parameter));
            }
        }
        step
    }

    fn read_parameter(&mut self, parameter: &PatType) -> syn::Result<()> {
        let key = plain_name(parameter, "a step's parameters name the fields of the state that it reads")?;
        let (state, private, at) = (local("state"), self.runtime.private(), blame(&parameter.ty));
        let (ty, by_reference) = match bare_type(&parameter.ty) {
            Type::Reference(reference) if reference.mutability.is_some() => {
                let message =
                    format!("a step does not change the state in place; return the new value, with `writes = [{key}]`");
                return Err(syn::Error::new_spanned(&parameter.ty, message));
            }
            Type::Reference(reference) => (&*reference.elem, true),
            ty => (ty, false),
        };
        let optional = named(ty, "Option").is_some();
        let found = field(&quote!(#state), &key);
        let borrows_content = argument_of(ty, "Option").is_some_and(|ty| matches!(bare_type(ty), Type::Reference(_)));
        let reference = if optional { quote_spanned!(at=> #found.0) } else { required(&quote!(#state), &key) };
        let value = located("value", at);
        self.arguments.push(if borrows_content {
            quote_spanned!(at=> match #found.optional() {
                ::core::option::Option::Some(#value) => ::core::option::Option::Some(#value),
                ::core::option::Option::None => ::core::option::Option::None,
            })
        } else if by_reference {
            // Through a variable, a wrong type is reported without talk of the `?` above.
            quote_spanned!(at=> { let #value = #reference; #value })
        } else {
            quote_spanned!(at=> #private::copy_of(#reference))
        });
        self.reads.push(Read { key, optional });
        Ok(())
    }

    fn generate(&self, function: &ItemFn, state: &Type) -> TokenStream {
        let Self { runtime, writes, context, arguments, .. } = self;
        let (signature, name, private) = (&function.sig, &function.sig.ident, runtime.private());
        let (own, state_value) = (local("own_context"), local("state"));
        let context_argument = context.iter().map(Context::argument);
        let result = settled(signature, &quote!(#name(#(#context_argument,)* #(#arguments),*)), runtime);
        let values: Vec<_> = (0..writes.len()).map(|index| local(&format!("value{index}"))).collect();
        let encoded = writes.iter().zip(&values).map(|(write, value)| write.encode(value));
        let body = quote_spanned! {return_span(signature)=>
            #private::Returned(#result.0?).outcome().__encode(|(#(#values),*)| {
                ::core::result::Result::Ok(::std::vec![#(#encoded),*])
            })
        };
        let located = runtime.private_at(name);
        let (constructor, body) = match signature.asyncness {
            Some(_) => (quote!(async_step), quote_spanned!(blame(name)=> #located::Box::pin(async move { #body }))),
            None => (quote!(sync_step), quote!({ #body })),
        };
        let needs = context.as_ref().and_then(|context| context.needs.as_ref());
        let deps = needs.map_or_else(|| quote!(()), |needs| quote!(#needs));
        let keys = writes.iter().map(|write| write.key(runtime));
        let may_exit = mentions(&signature.output, "Outcome");
        let entry = Entry {
            owner: name,
            state,
            needs,
            shape: step_shape(name, &self.reads, writes, may_exit, state, runtime),
            node: quote! {
                #private::#constructor::<#state, #deps>(&Self::__SHAPE, ::std::vec![#(#keys),*], |#own, #state_value| #body)
            },
        };
        entry.generate(runtime)
    }
}
