//! `#[workflow]` and `#[step]`.

pub mod entry;
mod flow;
mod inherit;
mod outline;
pub mod state;
pub mod step;
mod tree;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Ident, ItemStruct, Type};

use self::entry::{Entry, stub};
use self::flow::Flow;
use self::state::{Read, comparison, name_of, read_shape, required};
use self::tree::{Forms, Found, Tree};
use crate::declaration::{Declaration, owned_deps};
use crate::emit::{Runtime, fail_with, local, shareable};
use crate::errors::Errors;
use crate::generics::{Parameters, determines, is_about};
use crate::keys::read_keys;
use crate::syntax::{is_unit, mentions};
use crate::{item, rustdoc};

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
    item::expand_on(tokens, advice, item::structure, |mut item, errors| {
        let options = Options::read(keys, errors);
        let (runtime, deps, state) = (&options.runtime, options.deps(), &options.state);
        let mut workflow = Declaration::read(&item, "a workflow", &quote!(#deps #state), errors);
        let Some(state) = state else { return quote!(#item) };
        workflow.require(&deps, &shareable());
        workflow.require(state, &quote!(#runtime::workflow::State));
        for name in data_parameters(&workflow.generics, state, &deps) {
            workflow.require(&name, &quote!(#runtime::workflow::State));
        }
        let (wiring, body) = match &options.steps {
            Some(steps) if errors.is_empty() => {
                outline::section(steps).append_to(&mut item.attrs);
                options.wiring(&mut workflow, state, steps, inherit::applies(&item.generics, &deps))
            }
            _ => (stub(&workflow.ty, &workflow.generics, runtime), quote!(::core::unreachable!())),
        };
        let constructors = workflow.implement(&options.constructors(&item, state, &body));
        let (links, unbuilt) =
            (rustdoc::allow_loose_links(), workflow.unbuilt(&quote!(UnbuiltWorkflow), runtime));
        quote! {
            #links
            #item
            const _: () = {
                use #runtime::__private::fallbacks::*;
                #wiring #constructors #unbuilt
            };
        }
    })
}

/// The parameters that stand for data in the state, which steps may write. One that has a bound
/// of the user's own, or a part in the deps, may be a mere marker there.
fn data_parameters(generics: &Parameters, state: &Type, deps: &TokenStream) -> Vec<Ident> {
    const DATA_TRAITS: [&str; 12] = [
        "Clone",
        "Copy",
        "Debug",
        "Default",
        "DeserializeOwned",
        "Display",
        "JsonSchema",
        "PartialEq",
        "Send",
        "Serialize",
        "Sync",
        "static",
    ];
    let is_data = |name: &Ident| {
        let mut bounds = generics.predicates.iter().filter(|predicate| is_about(predicate, name));
        bounds.all(|bound| DATA_TRAITS.iter().any(|known| mentions(bound, known)))
    };
    let names = generics.type_names().into_iter();
    names
        .filter(|name| {
            determines(state, name) && !mentions(deps, &name.to_string()) && is_data(name)
        })
        .collect()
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
            errors.at(
                TokenStream::new(),
                "a workflow needs both `state = MyState` and `steps = [...]`",
            );
        }
        options.deps = options.deps.map(|deps| owned_deps(deps, errors));
        options
    }

    fn deps(&self) -> TokenStream {
        self.deps.as_ref().map_or_else(|| quote!(()), ToTokens::to_token_stream)
    }

    /// The checks and the tree, and the body of `builder()`.
    fn wiring(
        &self,
        workflow: &mut Declaration,
        state: &Type,
        steps: &Flow,
        inherits: bool,
    ) -> (TokenStream, TokenStream) {
        let (runtime, private, deps) = (&self.runtime, self.runtime.private(), self.deps());
        let mut tree =
            Tree { runtime, workflow, state, deps: self.deps(), inherits, found: Found::default() };
        let Forms { shape, node } = tree.forms(steps);
        let (aliases, Found { positions, functions, inherited }) = (tree.aliases(), tree.found);
        workflow.generics.predicates.extend(inherited);

        let (name, owner) = (name_of(&workflow.name), &workflow.ty);
        let given = self
            .given
            .iter()
            .map(|key| read_shape(&Read { key: key.clone(), optional: false }, state, runtime));
        let entry = Entry {
            owner,
            generics: &workflow.generics,
            bounds: Vec::new(),
            method: quote::format_ident!("__step"),
            state,
            needs: self.deps.as_ref().filter(|deps| !is_unit(deps)),
            shape: quote!(#private::Shape::Workflow { name: #name, given: &[#(#given),*], body: &#shape }),
            node: self.checking_given(state, node),
        };
        let (entry, functions) = (entry.generate(runtime), workflow.implement(&functions));

        let (shape, problem) = (quote!(<#owner as #private::Shaped>::SHAPE), local("problem"));
        let reports = positions
            .iter()
            .enumerate()
            .map(|(index, tokens)| fail_with(&quote!(#problem.at(#index)), tokens));
        let checks =
            workflow.check(&quote!(let #problem = #private::check_wiring(#shape); #(#reports)*));

        let (parts, comparison) = (local("parts"), comparison(runtime));
        let body = quote! {
            #private::workflow_builder::<#state, #deps>(
                #shape,
                |#parts| ::core::result::Result::Ok(Self::__step(#parts)?.0),
                #comparison,
            )
        };
        (quote!(#aliases #functions #entry #checks), body)
    }

    fn checking_given(&self, state: &Type, node: TokenStream) -> TokenStream {
        if self.given.is_empty() {
            return node;
        }
        let (private, value) = (self.runtime.private(), local("state"));
        let given = self.given.iter().map(|key| required(&quote!(#value), key));
        let check = quote! {
            |#value: &#state| {
                #(let _ = #given;)*
                ::core::result::Result::Ok(())
            }
        };
        quote!(#private::Node::Given(#check, #private::Box::new(#node)))
    }

    fn constructors(&self, item: &ItemStruct, state: &Type, body: &TokenStream) -> TokenStream {
        let (visibility, runtime, deps) = (&item.vis, &self.runtime, self.deps());
        quote! {
            /// Starts from the workflow as it is declared, to set its model or change its agents.
            #visibility fn builder() -> #runtime::workflow::WorkflowBuilder<#state, #deps> {
                #body
            }

            /// Builds the workflow as it is declared.
            ///
            /// # Errors
            ///
            /// Fails if one of its agents cannot be built.
            #visibility fn build() -> ::core::result::Result<#runtime::workflow::Workflow<#state, #deps>, #runtime::Error> {
                Self::builder().build()
            }
        }
    }
}
