//! Turns a flow into its two forms: the constant that is checked, and the tree that runs.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::Type;

use super::flow::{Flow, Map};
use super::state::{Read, Write, field, name_of, read_shape, required};
use crate::emit::{Runtime, blame, local, located};

pub struct Tree<'a> {
    pub runtime: &'a Runtime,
    pub state: &'a Type,
    /// The tokens to blame for a mistake at each position of the shape.
    pub positions: Vec<TokenStream>,
}

pub struct Forms {
    pub shape: TokenStream,
    pub node: TokenStream,
}

impl Tree<'_> {
    pub fn forms(&mut self, flow: &Flow) -> Forms {
        let (private, parts) = (self.runtime.private(), local("parts"));
        let (shape, node) = match flow {
            Flow::Entry(path) => (
                self.positioned(path, &quote_spanned!(blame(path)=> <#path>::__SHAPE)),
                // The aliases keep an error on this entry, and off the `state` and `deps` keys.
                quote_spanned!(blame(path)=> <#path>::__step::<__WorkflowState, __WorkflowDeps>(#parts)?),
            ),
            Flow::Sequence(flows) => self.group(&quote!(Sequence), flows),
            Flow::Parallel(flows) => self.group(&quote!(Parallel), flows),
            Flow::Repeat { name, max, body } => {
                let Forms { shape, node } = self.forms(body);
                (
                    quote!(#private::Shape::Repeat { name: #name, max: #max, body: &#shape }),
                    quote!(#private::Node::Repeat { name: #name, max: #max, body: #private::Box::new(#node) }),
                )
            }
            Flow::Branch { rule, then, otherwise } => {
                let name = rule.segments.last().map(|segment| name_of(&segment.ident));
                let Forms { shape: then_shape, node: then } = self.forms(then);
                let Forms { shape: other_shape, node: otherwise } = self.forms(otherwise);
                (
                    quote!(#private::Shape::Branch { name: #name, then: &#then_shape, otherwise: &#other_shape }),
                    quote!(#private::Node::Branch { name: #name, rule: #rule, arms: #private::Box::new([#then, #otherwise]) }),
                )
            }
            Flow::Map(map) => self.map(map),
        };
        Forms { shape, node }
    }

    fn positioned(&mut self, tokens: &impl ToTokens, shape: &TokenStream) -> TokenStream {
        let (private, position) = (self.runtime.private(), self.positions.len());
        self.positions.push(tokens.to_token_stream());
        quote!(#private::Shape::At(#position, &#shape))
    }

    fn group(&mut self, variant: &TokenStream, flows: &[Flow]) -> (TokenStream, TokenStream) {
        let private = self.runtime.private();
        let (shapes, nodes): (Vec<_>, Vec<_>) =
            flows.iter().map(|flow| self.forms(flow)).map(|forms| (forms.shape, forms.node)).unzip();
        (quote!(#private::Shape::#variant(&[#(#shapes),*])), quote!(#private::Node::#variant(::std::vec![#(#nodes),*])))
    }

    fn map(&mut self, Map { over, item, result, into, limit, body }: &Map) -> (TokenStream, TokenStream) {
        let (runtime, private, state) = (self.runtime, self.runtime.private(), local("state"));
        let Forms { shape, node } = self.forms(body);
        let [over_read, result_read] =
            [over, result].map(|key| read_shape(&Read { key: key.clone(), optional: false }, self.state, runtime));
        let (item_name, into_name) = (name_of(item), name_of(into));
        let shape = quote! {
            #private::Shape::Map(#private::MapShape {
                over: #over_read, item: #item_name, result: #result_read, into: #into_name, body: &#shape,
            })
        };
        let [item_key, into_key] = [item, into].map(|key| Write { key: key.clone(), optional: false }.key(runtime));
        let [list, value] = [over, result].map(|key| required(&quote!(#state), key));
        let [item_field, into_field] = [item, into].map(|key| field(&quote!(#state), key));
        let (the_list, the_value) = (located("list", blame(item)), located("value", blame(into)));
        let items = quote!({ let #the_list = #list; #private::items_of(#item_field.content(), #the_list) });
        let result = quote!({ let #the_value = #value; #private::result_of(#into_field.content(), #the_value) });
        let node = quote! {
            #private::Node::Map(#private::Mapping {
                items: |#state| #items, item: #item_key, result: |#state| #result, into: #into_key, limit: #limit,
            }, #private::Box::new(#node))
        };
        (self.positioned(over, &shape), node)
    }
}
