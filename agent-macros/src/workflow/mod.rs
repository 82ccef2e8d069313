//! `#[workflow]` and `#[step]`.

pub mod entry;
mod flow;
pub mod state;
pub mod step;
mod tree;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Ident, ItemStruct, Type};

use self::entry::{Entry, stub};
use self::flow::Flow;
use self::state::{Read, name_of, read_shape, required};
use self::tree::{Forms, Tree};
use crate::emit::{Runtime, fail_with, local};
use crate::errors::Errors;
use crate::item;
use crate::keys::read_keys;
use crate::syntax::is_unit;

#[derive(Default)]
struct Options {
    runtime: Runtime,
    state: Option<Type>,
    deps: Option<Type>,
    given: Vec<Ident>,
    steps: Option<Flow>,
}

pub fn expand(keys: TokenStream, tokens: TokenStream) -> TokenStream {
    let advice = "`#[workflow]` goes on a unit struct, such as `struct PlanTrip;`";
    item::expand_on(tokens, advice, item::structure, |item, errors| {
        item::require_unit(&item, "a workflow", errors);
        let options = Options::read(keys, errors);
        let Some(state) = options.state.as_ref().filter(|_| item.generics.params.is_empty()) else {
            return quote!(#item);
        };
        let (wiring, body) = match &options.steps {
            Some(steps) if errors.is_empty() => options.wiring(&item.ident, state, steps),
            _ => (stub(&item.ident, &options.runtime), quote!(::core::unreachable!())),
        };
        let constructors = options.constructors(&item, state, &body);
        quote!(#item const _: () = { #wiring #constructors };)
    })
}

impl Options {
    fn read(keys: TokenStream, errors: &mut Errors) -> Self {
        let mut options = Self::default();
        read_keys(keys, &["state", "deps", "given", "steps", "crate"], errors, |name, key| {
            match name {
                "state" => options.state = Some(key.value("MyState")?),
                "deps" => options.deps = Some(key.value("MyDeps")?),
                "given" => options.given = key.list("field_name")?,
                "steps" => options.steps = Some(key.nested("[first, second]")?),
                _ => options.runtime.read(key)?,
            }
            Ok(())
        });
        if errors.is_empty() && (options.state.is_none() || options.steps.is_none()) {
            errors.at(TokenStream::new(), "a workflow needs both `state = MyState` and `steps = [...]`");
        }
        options
    }

    fn deps(&self) -> TokenStream {
        self.deps.as_ref().map_or_else(|| quote!(()), ToTokens::to_token_stream)
    }

    /// The checks and the tree, and the body of `builder()`.
    fn wiring(&self, owner: &Ident, state: &Type, steps: &Flow) -> (TokenStream, TokenStream) {
        let (runtime, private, deps) = (&self.runtime, self.runtime.private(), self.deps());
        let (name, problem, value) = (name_of(owner), local("problem"), local("state"));
        let mut tree = Tree { runtime, state, positions: Vec::new() };
        let Forms { shape, node } = tree.forms(steps);
        let given =
            self.given.iter().map(|key| read_shape(&Read { key: key.clone(), optional: false }, state, runtime));
        let entry = Entry {
            owner,
            state,
            needs: self.deps.as_ref().filter(|deps| !is_unit(deps)),
            shape: quote!(#private::Shape::Workflow { name: #name, given: &[#(#given),*], body: &#shape }),
            node: quote!(::core::convert::identity::<#private::Node<#state, #deps>>(#node)),
        };
        let entry = entry.generate(runtime);
        let reports = tree
            .positions
            .iter()
            .enumerate()
            .map(|(position, tokens)| fail_with(&quote!(#problem.at(#position)), tokens));
        let wiring = quote! {
            type __WorkflowState = #state;
            type __WorkflowDeps = #deps;
            #entry
            const _: () = {
                let #problem = #private::check_wiring(&#owner::__SHAPE);
                #(#reports)*
            };
        };
        let given = self.given.iter().map(|key| required(&quote!(#value), key));
        let body = quote! {
            use #private::fallbacks::*;
            #private::workflow_builder::<#state, #deps>(&Self::__SHAPE, Self::__step, |#value| {
                #(let _ = #given;)*
                ::core::result::Result::Ok(())
            })
        };
        (wiring, body)
    }

    fn constructors(&self, item: &ItemStruct, state: &Type, body: &TokenStream) -> TokenStream {
        let (ItemStruct { vis, ident, .. }, runtime, deps) = (item, &self.runtime, self.deps());
        quote! {
            #[allow(private_interfaces)]
            impl #ident {
                /// Starts from the workflow as it is declared, to set its model or change its agents.
                #vis fn builder() -> #runtime::workflow::WorkflowBuilder<#state, #deps> {
                    #body
                }

                /// Builds the workflow as it is declared.
                ///
                /// # Errors
                ///
                /// Fails if one of its agents cannot be built.
                #vis fn build() -> ::core::result::Result<#runtime::workflow::Workflow<#state, #deps>, #runtime::Error> {
                    Self::builder().build()
                }
            }
        }
    }
}
