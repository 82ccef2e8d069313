//! `#[step]`: a plain function as a step of a workflow.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::{ItemFn, PatType, ReturnType, Signature, Type};

use super::entry::{Entry, stub};
use super::inherit;
use super::state::{Read, Write, field, name_of, required, step_shape};
use crate::context::Context;
use crate::emit::{Runtime, blame, local, located, only_type_of, shareable};
use crate::errors::Errors;
use crate::function::{Function, is_associated, plain_name};
use crate::generics::{Parameters, determines};
use crate::item;
use crate::keys::read_keys;
use crate::rustdoc::Section;
use crate::syntax::{argument_of, bare_type, mentions, named, spelling};

struct Step {
    runtime: Runtime,
    state: Option<Type>,
    writes: Vec<Write>,
    function: Function,
    reads: Vec<Read>,
    /// One expression for each read, in the form that the function takes.
    arguments: Vec<TokenStream>,
}

pub fn expand(keys: TokenStream, tokens: TokenStream) -> TokenStream {
    item::expand_on(
        tokens,
        "`#[step]` goes on a function",
        item::function,
        |mut function, errors| {
            if is_associated(&function.sig) {
                let name = &function.sig.ident;
                let at = function
                    .sig
                    .receiver()
                    .map_or_else(|| quote!(#name), |receiver| quote!(#receiver));
                errors.at(at, "a step is a free function; put what it needs in the deps");
                return quote!(#function);
            }
            let step = Step::read(keys, &function.sig, errors);
            let (name, private) = (function.sig.ident.clone(), step.runtime.private());
            let (generics, entry) = match &step.state {
                Some(state) if errors.is_empty() => {
                    step.rustdoc(state).append_to(&mut function.attrs);
                    let generics = step.generics(state);
                    if generics.occur_in(state) {
                        // A parameter may be there only for the state, which the signature does not
                        // mention.
                        function.attrs.push(
                            syn::parse_quote!(#[allow(clippy::extra_unused_type_parameters)]),
                        );
                    }
                    let entry = step.generate(&generics, state);
                    (generics, entry)
                }
                _ => (
                    Parameters::default(),
                    stub(&quote!(#name), &Parameters::default(), &step.runtime),
                ),
            };
            let twin = twin_of(&function, &generics, &step.runtime);
            let function = item::with_angle_brackets(&function);
            quote! {
                #function
                #twin
                const _: () = {
                    use #private::fallbacks::*;
                    #entry
                };
            }
        },
    )
}

fn twin_of(function: &ItemFn, generics: &Parameters, runtime: &Runtime) -> TokenStream {
    let (attributes, visibility, name) =
        (item::twin_attributes(), &function.vis, &function.sig.ident);
    // A parameter with a default cannot come before a const parameter without one.
    let default = generics.are_all_types().then(|| quote!(#runtime::__private::Unnamed));
    let (declaration, marker) = (generics.unbounded(default.as_ref()), generics.marker());
    quote!(#attributes #visibility struct #name<#declaration> { generics: #marker })
}

impl Step {
    fn read(keys: TokenStream, signature: &Signature, errors: &mut Errors) -> Self {
        let mut step = Self {
            runtime: Runtime::default(),
            state: None,
            writes: Vec::new(),
            function: Function::read(signature, errors),
            reads: Vec::new(),
            arguments: Vec::new(),
        };
        read_keys(keys, &["state", "writes", "crate"], errors, |name, key| {
            match name {
                "state" => step.state = Some(key.value("MyState")?),
                "writes" => step.writes = key.list("field_name")?,
                _ => step.runtime.read(key)?,
            }
            Ok(())
        });
        if step.state.is_none() && errors.is_empty() {
            errors.at(
                TokenStream::new(),
                "name the state that this step works on: `#[step(state = MyState)]`",
            );
        }
        for (index, write) in step.writes.iter().enumerate() {
            if step.writes[..index].iter().any(|earlier| earlier.key == write.key) {
                errors.at(&write.key, "this key is written twice; remove one");
            }
        }
        for parameter in Vec::from_iter(step.function.parameters().cloned()) {
            errors.keep(step.read_parameter(&parameter));
        }
        step
    }

    fn read_parameter(&mut self, parameter: &PatType) -> syn::Result<()> {
        let key = plain_name(
            parameter,
            "a step's parameters name the fields of the state that it reads",
        )?;
        let (state, private, at) = (local("state"), self.runtime.private(), blame(&parameter.ty));
        let (ty, by_reference) = match bare_type(&parameter.ty) {
            Type::Reference(reference) if reference.mutability.is_some() => {
                let message = format!(
                    "a step does not change the state in place; return the new value, with `writes = [{key}]`"
                );
                return Err(syn::Error::new_spanned(&parameter.ty, message));
            }
            Type::Reference(reference) => (&*reference.elem, true),
            ty => (ty, false),
        };
        let optional = named(ty, "Option").is_some();
        let found = field(&quote!(#state), &key);
        let borrows_content =
            argument_of(ty, "Option").is_some_and(|ty| matches!(bare_type(ty), Type::Reference(_)));
        let reference =
            if optional { quote_spanned!(at=> #found.0) } else { required(&quote!(#state), &key) };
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

    fn generics(&self, state: &Type) -> Parameters {
        let needs = self.function.needs();
        let mut generics = self.function.generics.clone().threadsafe(&quote!(#state #needs));
        if generics.occur_in(state) {
            let shareable = shareable();
            generics.predicates.push(quote!(#state: #shareable));
        }
        if let ReturnType::Type(_, returned) = &self.function.signature.output {
            let private = self.runtime.private();
            let written = generics
                .type_names()
                .into_iter()
                .filter(|name| determines(state, name) && determines(returned, name));
            generics.predicates.extend(written.map(|name| quote!(#name: #private::Writable)));
        }
        generics
    }

    fn generate(&self, generics: &Parameters, state: &Type) -> TokenStream {
        let Self { runtime, writes, function, reads, .. } = self;
        let (name, arguments) = (&function.signature.ident, generics.arguments());
        let shape =
            |may_exit: TokenStream| step_shape(name, reads, writes, &may_exit, state, runtime);
        let entry = Entry {
            owner: &quote!(#name<#arguments>),
            generics,
            bounds: Vec::new(),
            method: if generics.is_empty() {
                format_ident!("__step")
            } else {
                format_ident!("__step_with")
            },
            state,
            needs: function.needs(),
            shape: shape(self.is_outcome(&self.call_for_its_type())),
            node: self.node(state),
        };
        let inheritable = (!generics.is_empty()).then(|| {
            inherit::offer_generic(
                &entry,
                name,
                &shape(self.may_exit_whatever_the_deps(state)),
                runtime,
            )
        });
        let (inheritable, inferred) = (inheritable.flatten(), self.inferred(&entry));
        let entry = entry.generate(runtime);
        quote!(#entry #inferred #inheritable)
    }

    /// Lets a generic step be listed without its types, which the workflow's state and deps then
    /// decide.
    fn inferred(
        &self,
        Entry { owner, generics, state, method, .. }: &Entry,
    ) -> Option<TokenStream> {
        let (name, private, parts) =
            (&self.function.signature.ident, self.runtime.private(), local("parts"));
        let (declaration, bounds, deps) = (generics.declaration(), generics.bounds(), self.deps());
        let function = quote! {
            #[doc(hidden)]
            pub fn __step<#declaration>(#parts: &#private::Parts) -> #private::Built<#state, #deps, #owner> where #bounds {
                <#owner>::#method(#parts)
            }
        };
        (!generics.is_empty() && generics.are_all_types())
            .then(|| Parameters::default().implement(&quote!(#name), &function))
    }

    fn node(&self, state: &Type) -> TokenStream {
        let Self { runtime, writes, function, arguments, .. } = self;
        let (name, turbofish, private) =
            (&function.signature.ident, &function.turbofish, runtime.private());
        let context = function.context.iter().map(Context::argument);
        let result =
            function.settled(&quote!(#name #turbofish(#(#context,)* #(#arguments),*)), runtime);
        let values: Vec<_> =
            (0..writes.len()).map(|index| local(&format!("value{index}"))).collect();
        let assigned = writes.iter().zip(&values).map(|(write, value)| write.assign(value));
        let inferred = writes.iter().map(|_| quote!(_));
        let located = runtime.private_at(&function.return_span());
        let body = quote_spanned! {function.return_span()=>
            #located::written::<(#(#inferred),*), _>(#located::Returned(#result.0?).outcome(), |(#(#values),*)| ::std::vec![#(#assigned),*])
        };
        let (own, state_value) = (local("own_context"), local("state"));
        let closure = function.closure(&quote!(#own, #state_value), &quote!(), &body, runtime);
        let constructor = if function.is_async() { quote!(async_step) } else { quote!(sync_step) };
        let keys = writes.iter().map(|write| write.key(state, runtime));
        let (name, deps) = (name_of(name), self.deps());
        quote!(#private::#constructor::<#state, #deps>(#name, ::std::vec![#(#keys),*], #closure))
    }

    fn deps(&self) -> TokenStream {
        self.function.needs().map_or_else(|| quote!(()), |needs| quote!(#needs))
    }

    /// A constant expression: whether the value that `call` gives is an `Outcome`, and so may leave
    /// a loop.
    fn is_outcome(&self, call: &TokenStream) -> TokenStream {
        let private = self.runtime.private();
        let question =
            quote!(|_: &()| #private::Returned(#call).output_type().value_type().is_outcome());
        let question = only_type_of(&question);
        quote!(#private::ask(#question))
    }

    fn call_for_its_type(&self) -> TokenStream {
        let Self { runtime, function, .. } = self;
        let (name, turbofish, private, deps) =
            (&function.signature.ident, &function.turbofish, runtime.private(), self.deps());
        let context = function.context.iter().map(|context| {
            let borrow = context.by_reference.then(|| quote!(&));
            quote!(#borrow #private::any::<#runtime::RunContext<#deps>>())
        });
        let others = function.parameters().map(|_| quote!(#private::any()));
        quote!(#name #turbofish(#(#context,)* #(#others),*))
    }

    /// The same question where the function cannot be called, since only the state's parameters are
    /// known.
    fn may_exit_whatever_the_deps(&self, state: &Type) -> TokenStream {
        let ReturnType::Type(_, returned) = &self.function.signature.output else {
            return quote!(false);
        };
        let value = argument_of(returned, "Result").unwrap_or(returned);
        let of_deps = self.function.generics.filtered(|name| !determines(state, name));
        if !of_deps.occur_in(value) && !mentions(value, "impl") && !mentions(value, "'") {
            let private = self.runtime.private();
            return self.is_outcome(&quote!(#private::any::<#value>()));
        }
        let is_plain = ["Vec", "Option"].iter().any(|name| named(value, name).is_some())
            || matches!(value, Type::Tuple(_));
        quote!(!#is_plain)
    }

    fn rustdoc(&self, state: &Type) -> Section {
        let mut section = Section::new("Step");
        section.line(&format!("A workflow whose state is `{}` can run this.", spelling(state)));
        let reads = Vec::from_iter(self.reads.iter().map(|read| name_of(&read.key)));
        let writes = Vec::from_iter(self.writes.iter().map(|write| name_of(&write.key)));
        for (verb, keys) in [("reads", reads), ("writes", writes)] {
            if !keys.is_empty() {
                section.line(&format!("It {verb} `{}`.", keys.join("`, `")));
            }
        }
        section
    }
}
