//! Turns a flow into its two forms: the constant that is checked, and the tree that runs.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::{Ident, Path, Type};

use super::flow::{Flow, Map, rule_name};
use super::state::{Read, Write, field, name_of, read_shape, required};
use crate::declaration::Declaration;
use crate::emit::{Runtime, blame, local, located, only_type_of};
use crate::syntax::{has_arguments, is_lowercase};

pub struct Tree<'a> {
    pub runtime: &'a Runtime,
    pub workflow: &'a Declaration,
    pub state: &'a Type,
    pub deps: TokenStream,
    /// Whether the workflow takes over the bounds of its steps.
    pub inherits: bool,
    pub found: Found,
}

/// What a walk gathers.
#[derive(Default)]
pub struct Found {
    /// The tokens to blame for a mistake at each position of the shape.
    pub positions: Vec<TokenStream>,
    /// One function for each entry. Its return type tells a constant the entry's shape.
    pub functions: TokenStream,
    /// The bounds that the workflow takes over.
    pub inherited: Vec<TokenStream>,
}

pub struct Forms {
    pub shape: TokenStream,
    pub node: TokenStream,
}

impl Tree<'_> {
    pub fn forms(&mut self, flow: &Flow) -> Forms {
        let (private, state) = (self.runtime.private(), self.state);
        let (shape, node) = match flow {
            Flow::Entry(path) => self.entry(path, None),
            Flow::On { field, step } => self.entry(step, Some(field)),
            Flow::Sequence(flows) => self.group(&quote!(Sequence), flows),
            Flow::Parallel(flows) => self.group(&quote!(Parallel), flows),
            Flow::Repeat { name, max, body } => {
                let Forms { shape, node } = self.forms(body);
                // The shape is checked before the workflow's parameters are known.
                let generics = &self.workflow.generics;
                let label = if generics.occur_in(name) { quote!("repeat") } else { quote!(#name) };
                let passes = if generics.occur_in(max) { quote!(None) } else { quote!(Some(#max)) };
                (
                    quote!(#private::Shape::Repeat { name: #label, max: ::core::option::Option::#passes, body: &#shape }),
                    quote!(#private::Node::Repeat { name: #name, max: #max, body: #private::Box::new(#node) }),
                )
            }
            Flow::Branch { rule, then, otherwise } => {
                let name = rule_name(rule).unwrap_or_else(|| "branch".to_owned());
                let Forms { shape: then_shape, node: then } = self.forms(then);
                let Forms { shape: other_shape, node: otherwise } = self.forms(otherwise);
                (
                    quote!(#private::Shape::Branch { name: #name, then: &#then_shape, otherwise: &#other_shape }),
                    quote!(#private::Node::<#state, _>::Branch { name: #name, rule: #rule, arms: #private::Box::new([#then, #otherwise]) }),
                )
            }
            Flow::Map(map) => self.map(map),
        };
        Forms { shape, node }
    }

    /// The aliases that `entry` uses.
    pub fn aliases(&self) -> TokenStream {
        let state = self.workflow.alias(&format_ident!("__WorkflowState"), self.state);
        let deps = self.workflow.alias(&format_ident!("__WorkflowDeps"), &self.deps);
        quote!(#state #deps)
    }

    /// An entry on the whole state, or on one field of it.
    fn entry(&mut self, path: &Path, on: Option<&Ident>) -> (TokenStream, TokenStream) {
        let (private, parts, at) = (self.runtime.private(), local("parts"), blame(path));
        let state = self.workflow.at_entry(&format_ident!("__WorkflowState"), self.state, path);
        let deps = self.workflow.at_entry(&format_ident!("__WorkflowDeps"), &self.deps, path);
        let body = if self.inherits && !has_arguments(path) && on.is_none() {
            self.found.inherited.push(quote!(#path: #private::StepOn<#state, #deps>));
            quote_spanned!(at=> #private::inherited::<#path, #state, #deps>(#parts))
        } else {
            let is_function = path.segments.last().is_some_and(|last| is_lowercase(&last.ident));
            let function = match (is_function, has_arguments(path)) {
                (true, true) => quote_spanned!(at=> <#path>::__step_with),
                // Only outside angle brackets are the types that a struct's path leaves out
                // inferred.
                (false, false) => quote_spanned!(at=> #path::__step),
                _ => quote_spanned!(at=> <#path>::__step),
            };
            let on_field = on.map(|key| self.on_field(key, at));
            let entry = quote_spanned!(at=> #function(#parts)? #on_field .in_workflow::<#state, #deps>().with_deps());
            quote!(::core::result::Result::Ok(#entry))
        };
        let function = format_ident!("__step{}", self.found.positions.len());
        let (state, deps, captured) = (self.state, &self.deps, self.workflow.generics.arguments());
        self.found.functions.extend(quote! {
            fn #function(#parts: &#private::Parts) -> #private::Built<#state, #deps, impl #private::Shaped + use<#captured>> {
                #body
            }
        });
        let entry = only_type_of(&quote!(Self::#function));
        let shape = quote!(#private::shape_of(#entry));
        let shape = match on {
            None => self.positioned(path, &quote!(*#shape)),
            Some(key) => {
                let read = Read { key: key.clone(), optional: false };
                let read = read_shape(&read, self.state, self.runtime);
                self.positioned(key, &quote!(#private::Shape::Part { field: #read, body: #shape }))
            }
        };
        (shape, quote!(Self::#function(#parts)?.0))
    }

    fn on_field(&self, key: &Ident, at: Span) -> TokenStream {
        let (private, state, state_type) = (self.runtime.private(), local("state"), self.state);
        let handle = Write { key: key.clone(), optional: false }.key(state_type, self.runtime);
        let (value, found) = (required(&quote!(#state), key), field(&quote!(#state), key));
        let read = quote_spanned! {at=>
            |#state: &#state_type| ::core::result::Result::Ok((#private::copy_of(#value), #found.content()))
        };
        quote_spanned!(at=> .on_field(#handle, #read)?)
    }

    fn positioned(&mut self, tokens: &impl ToTokens, shape: &TokenStream) -> TokenStream {
        let (private, position) = (self.runtime.private(), self.found.positions.len());
        self.found.positions.push(tokens.to_token_stream());
        quote!(#private::Shape::At(#position, &#shape))
    }

    fn group(&mut self, variant: &TokenStream, flows: &[Flow]) -> (TokenStream, TokenStream) {
        let private = self.runtime.private();
        let (shapes, nodes): (Vec<_>, Vec<_>) = flows
            .iter()
            .map(|flow| self.forms(flow))
            .map(|forms| (forms.shape, forms.node))
            .unzip();
        (
            quote!(#private::Shape::#variant(&[#(#shapes),*])),
            quote!(#private::Node::#variant(::std::vec![#(#nodes),*])),
        )
    }

    fn map(
        &mut self,
        Map { over, item, result, into, limit, body }: &Map,
    ) -> (TokenStream, TokenStream) {
        let (runtime, private, state) = (self.runtime, self.runtime.private(), local("state"));
        let Forms { shape, node } = self.forms(body);
        let [over_read, result_read] = [over, result].map(|key| {
            read_shape(&Read { key: key.clone(), optional: false }, self.state, runtime)
        });
        let (item_name, into_name) = (name_of(item), name_of(into));
        let shape = quote! {
            #private::Shape::Map(#private::MapShape {
                over: #over_read, item: #item_name, result: #result_read, into: #into_name, body: &#shape,
            })
        };
        let [item_key, into_key] = [item, into]
            .map(|key| Write { key: key.clone(), optional: false }.key(self.state, runtime));
        let [list, value] = [over, result].map(|key| required(&quote!(#state), key));
        let [item_field, into_field] = [item, into].map(|key| field(&quote!(#state), key));
        let (the_list, the_value) = (located("list", blame(item)), located("value", blame(into)));
        let items = quote!({ let #the_list = #list; ::core::result::Result::Ok(#private::items_of(#item_field.content(), #the_list)) });
        let result = quote!({ let #the_value = #value; ::core::result::Result::Ok(#private::result_of(#into_field.content(), #the_value)) });
        let (state_type, results) = (self.state, local("results"));
        let node = quote! {
            #private::Node::Map(#private::Mapping::<#state_type> {
                items: |#state| #items,
                item: #item_key,
                result: |#state| #result,
                collect: |#state, #results| #private::collected(#into_field.content(), #results),
                into: #into_key,
                limit: #limit,
            }, #private::Box::new(#node))
        };
        (self.positioned(over, &shape), node)
    }
}
