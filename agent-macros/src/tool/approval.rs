//! `approval = rule`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{Expr, ExprClosure, FnArg, Pat};

use crate::emit::{blame, local, replace};
use crate::function::Function;
use crate::syntax::bare_expr;

pub enum Rule {
    /// Takes every parameter of the tool.
    Function(Expr),
    /// Takes those at these positions, where `self` counts too.
    Closure(ExprClosure, Vec<usize>),
}

impl Rule {
    pub fn read(rule: &Expr, function: &Function) -> syn::Result<Self> {
        let Expr::Closure(closure) = bare_expr(rule) else {
            return Ok(Self::Function(rule.clone()));
        };
        let inputs = &function.signature.inputs;
        let position_of = |pattern: &Pat| {
            let name = name_of(pattern)?;
            inputs
                .iter()
                .position(|input| matches!(input, FnArg::Typed(typed) if name_of(&typed.pat).as_ref() == Some(&name)))
        };
        let by_name: Option<Vec<_>> = closure.inputs.iter().map(position_of).collect();
        // In order, it may leave out `self`, or both that and the context.
        let left_out = inputs.len().checked_sub(closure.inputs.len());
        let optional = inputs.len() - function.parameters().count();
        let in_order = left_out
            .filter(|count| *count <= optional)
            .map(|first| Vec::from_iter(first..inputs.len()));
        match by_name.or(in_order) {
            Some(positions) if closure.asyncness.is_none() => {
                Ok(Self::Closure(closure.clone(), positions))
            }
            Some(_) => Err(syn::Error::new_spanned(
                closure.asyncness,
                "an approval rule cannot be `async`",
            )),
            None => {
                let message = "this closure takes some of the tool's parameters by their names, or all of them in order";
                Err(syn::Error::new_spanned(&closure.inputs, message))
            }
        }
    }

    /// An expression of type `bool`, given a reference to each parameter of the tool.
    pub fn apply(&self, arguments: &[TokenStream], is_method: bool) -> TokenStream {
        match self {
            Self::Function(rule) => quote_spanned!(blame(rule)=> #rule(#(#arguments),*)),
            // A closure that is called on the spot would not know the types of its parameters.
            Self::Closure(ExprClosure { inputs, body, .. }, positions) => {
                let (patterns, values) =
                    (inputs.iter(), positions.iter().map(|position| &arguments[*position]));
                // In a toolset, `self` is the set.
                let this = local("this");
                let body = if is_method {
                    replace(quote!(#body), "self", &quote!((&*#this)))
                } else {
                    quote!(#body)
                };
                quote!((|| -> ::core::primitive::bool { #(let #patterns = #values;)* #body })())
            }
        }
    }
}

fn name_of(pattern: &Pat) -> Option<String> {
    match pattern {
        Pat::Ident(pattern) => Some(pattern.ident.to_string().trim_start_matches('_').to_owned()),
        Pat::Type(typed) => name_of(&typed.pat),
        Pat::Reference(reference) => name_of(&reference.pat),
        _ => None,
    }
}
