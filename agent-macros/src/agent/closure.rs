//! Gives a closure the types that it leaves out. Its key takes several forms of function, so rustc
//! cannot infer them.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Expr, ExprClosure, Pat, ReturnType};

use super::options::Options;
use crate::syntax::bare_expr;

/// `output` is the type of a validator's last parameter. Anything but a closure stays as it is.
pub fn typed(value: &Expr, output: Option<TokenStream>, options: &Options) -> TokenStream {
    let Expr::Closure(closure) = bare_expr(value) else { return quote!(#value) };
    let ExprClosure { asyncness, capture, inputs, body, output: returns, .. } = closure;
    let (runtime, private, deps) = (&options.runtime, options.runtime.private(), options.deps());
    let gives_future = matches!(bare_expr(body), Expr::Async(_));

    // As on the builder, an async closure owns its context.
    let borrow = (asyncness.is_none() && !gives_future).then(|| quote!(&));
    let takes_context = inputs.len() > usize::from(output.is_some());
    let mut types = takes_context
        .then(|| quote!(#borrow #runtime::RunContext<#deps>))
        .into_iter()
        .chain(output);
    let inputs = inputs.iter().map(|pattern| match (pattern, types.next()) {
        (Pat::Type(_), _) | (_, None) => quote!(#pattern),
        (_, Some(ty)) => quote!(#pattern: #ty),
    });
    let inputs = quote!(#capture |#(#inputs),*|);

    // The body is wrapped so that a `return` or a `?` in it comes through here too.
    let known = |result: TokenStream| quote!(#private::Returned(#result).with_known_error());
    if let ReturnType::Type(..) = returns {
        quote!(#asyncness #inputs #returns #body)
    } else if borrow.is_some() {
        let body = known(quote!((|| #body)()));
        quote!(#inputs #body)
    } else {
        let future = if gives_future { quote!(#body) } else { quote!(async move { #body }) };
        let body = known(quote!(#future.await));
        quote!(async #inputs #body)
    }
}
