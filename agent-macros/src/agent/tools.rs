//! Generates an agent's tools, and the check of their names.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::{Expr, Ident};

use super::options::Options;
use crate::emit::{blame, fail_with, local};
use crate::keys::Conditional;
use crate::syntax::bare_expr;

fn entry_function(index: usize) -> Ident {
    format_ident!("__tools{index}")
}

/// Each entry is a function of its own: its expression then occurs once, so a mistake in it is one
/// error, and its return type tells a constant which names it holds.
pub fn items(options: &Options) -> TokenStream {
    if options.tools.is_empty() && options.required_tools.is_empty() {
        return TokenStream::new();
    }
    let (private, deps, names) = (options.runtime.private(), options.deps(), local("names"));
    let mut functions = TokenStream::new();
    let mut checks = TokenStream::new();
    for (index, Conditional { cfgs, value }) in options.tools.iter().enumerate() {
        let function = entry_function(index);
        let entry = match bare_expr(value) {
            Expr::Path(path) => quote_spanned!(blame(value)=> (#path {})),
            _ => quote_spanned!(blame(value)=> (#value)),
        };
        // The alias keeps an error about the deps on this entry, and off the `deps` key.
        let listed = quote_spanned!(blame(value)=> #entry.__tools::<__AgentDeps>());
        functions.extend(quote! {
            #(#cfgs)*
            fn #function() -> #private::Listed<__AgentDeps, impl #private::ToolNames> { #listed }
        });
        let check = fail_with(&quote!(#names.add(#function)), value);
        checks.extend(quote!(#(#cfgs)* #check));
    }
    for tool in &options.required_tools {
        let name = required_name(tool, options);
        checks.extend(fail_with(&quote!(#names.require(#name)), tool));
    }
    quote! {
        use #private::fallbacks::*;
        type __AgentDeps = #deps;
        #functions
        const _: () = {
            let mut #names = #private::NameCheck::empty();
            #checks
        };
    }
}

/// Statements that add the tools to `builder`.
pub fn additions(builder: &Ident, options: &Options) -> TokenStream {
    let tools = options.tools.iter().enumerate().map(|(index, Conditional { cfgs, .. })| {
        let function = entry_function(index);
        quote!(#(#cfgs)* let #builder = #builder.tool(#function().tools);)
    });
    let required = options.required_tools.iter().map(|tool| required_name(tool, options));
    quote!(#(#tools)* #(let #builder = #builder.require_tool(#required);)*)
}

fn required_name(tool: &Expr, options: &Options) -> TokenStream {
    let private = options.runtime.private();
    match bare_expr(tool) {
        Expr::Path(path) => quote!(<#path as #private::ToolNames>::NAMES[0]),
        name => quote!(#name),
    }
}
