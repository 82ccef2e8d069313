//! Generates the code that registers tools.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Generics, ReturnType, Signature, parse_quote};

use super::arguments::Arguments;
use super::definition::Definition;
use crate::emit::{Runtime, blame, hidden, local, replace, shareable};

/// Makes `owner` usable wherever tools are listed. `tools` is empty after an error, which leaves a
/// stub, so that agents that list the owner report nothing more.
pub fn registration(owner: &TokenStream, generics: &Generics, tools: &[Definition], runtime: &Runtime) -> TokenStream {
    let (private, hidden, shareable) = (runtime.private(), hidden(), shareable());
    let (set, this) = (local("set"), local("this"));
    let mut bounds = Vec::<&TokenStream>::new();
    for bound in tools.iter().filter(|tool| tool.cfgs.is_empty()).flat_map(|tool| &tool.bounds) {
        if !bounds.iter().any(|known| known.to_string() == bound.to_string()) {
            bounds.push(bound);
        }
    }
    let conditional = tools.iter().filter(|tool| !tool.cfgs.is_empty() && !tool.bounds.is_empty());
    let (conditional_traits, conditional_bounds): (Vec<_>, Vec<_>) =
        conditional.enumerate().map(|(index, tool)| conditional_bound(index, tool)).unzip();
    let has_state = tools.iter().any(|tool| tool.signature.receiver().is_some());
    let share = has_state.then(|| quote!(let #this = ::std::sync::Arc::new(self);));
    let owner_bound = (!generics.params.is_empty()).then(|| quote!(Self: #shareable,));
    let bounds = quote!(#owner_bound #(#bounds,)* #(#conditional_bounds,)*);
    let names = tools.iter().map(|Definition { name, cfgs, .. }| quote!(#(#cfgs)* #name));
    let additions = tools.iter().map(|tool| {
        let (cfgs, tool) = (&tool.cfgs, construction(tool));
        quote!(#(#cfgs)* let #set = #set.with(#tool);)
    });

    let (impl_generics, _, where_clause) = generics.split_for_impl();
    let predicates = where_clause.iter().flat_map(|clause| &clause.predicates);
    let mut with_deps = generics.clone();
    with_deps.params.push(parse_quote!(__Deps: #shareable));
    let (with_deps, _, _) = with_deps.split_for_impl();
    let located = runtime.private_at(owner);
    let method = quote!(fn into_toolset(self) -> #runtime::Toolset<__Deps> { self.__tools().tools });
    // On the user's own span, rustc's notes about this impl are shorter.
    let into_toolset = quote_spanned! {owner.span()=>
        impl #with_deps #located::IntoToolset<__Deps> for #owner where #(#predicates,)* #bounds { #method }
    };
    let impls = quote! {
        impl #impl_generics #owner #where_clause {
            #hidden
            pub fn __tools<__Deps: #shareable>(self) -> #private::Listed<__Deps, Self> where #bounds {
                #share
                let #set = #private::Listed::empty();
                #(#additions)*
                #set
            }
        }
        impl #impl_generics #private::ToolNames for #owner #where_clause {
            const NAMES: &'static [&'static ::core::primitive::str] = &[#(#names),*];
        }
        #into_toolset
    };
    if conditional_traits.is_empty() { impls } else { quote!(const _: () = { #(#conditional_traits)* #impls };) }
}

/// A `where` clause takes no `#[cfg]`, so a trait carries the bounds of a method that may be absent.
fn conditional_bound(index: usize, tool: &Definition) -> (TokenStream, TokenStream) {
    let name = quote::format_ident!("__Needs{index}");
    let conditions = tool.cfgs.iter().filter_map(|cfg| cfg.meta.require_list().ok()).map(|list| &list.tokens);
    let condition = quote!(all(#(#conditions),*));
    let bounds = &tool.bounds;
    let on_self = replace(quote!(#(#bounds),*), "__Deps", &quote!(Self));
    let items = quote! {
        #[cfg(#condition)] #[allow(private_bounds)] pub trait #name where #on_self {}
        #[cfg(#condition)] impl<__Deps> #name for __Deps where #(#bounds),* {}
        #[cfg(not(#condition))] pub trait #name {}
        #[cfg(not(#condition))] impl<__Deps> #name for __Deps {}
    };
    (items, quote!(__Deps: #name))
}

/// An expression of type `Tool<__Deps>`.
fn construction(tool: &Definition) -> TokenStream {
    let Definition { name, description, options, signature, .. } = tool;
    let (runtime, settings) = (&options.runtime, &options.settings);
    let arguments = Arguments::of(&tool.parameters, runtime);
    let body = call(tool, &arguments);
    let Arguments { items, signature: decoder, pattern, .. } = &arguments;
    let (context, this) = (local("context"), local("this"));
    let share = signature.receiver().map(|_| quote!(let #this = ::std::sync::Arc::clone(&#this);));
    let (private, at) = (runtime.private_at(&signature.ident), blame(&signature.ident));
    let (constructor, body) = match signature.asyncness {
        Some(_) => (quote!(async_tool), quote_spanned!(at=> { #share #private::Box::pin(async move { #body }) })),
        None => (quote!(sync_tool), quote!({ #body })),
    };
    let fallback = runtime.private();
    quote! {{
        use #fallback::fallbacks::*;
        #items
        #share
        #private::#constructor::<__Deps, _>(#name, #description, #decoder, move |#context, #pattern| #body)
            #settings
    }}
}

/// Statements that call the function and render what it returns.
fn call(tool: &Definition, arguments: &Arguments) -> TokenStream {
    let Definition { options, signature, context, parameters, .. } = tool;
    let (whole, own, this) = (local("context"), local("own_context"), local("this"));
    let name = &signature.ident;
    let (function, receiver) = match signature.receiver() {
        Some(_) => (quote!(Self::#name), Some(quote!(&#this,))),
        None => (quote!(#name), None),
    };
    let values = || parameters.iter().zip(&arguments.values);
    let bind_context = context.as_ref().map(|context| context.bind(&options.runtime));
    let approval = options.approval_rule.as_ref().map(|rule| {
        let context = context.as_ref().map(|_| quote!(&#own,));
        let values = values().map(|(parameter, value)| parameter.borrowed_argument(value));
        quote_spanned!(blame(rule)=> if #rule(#receiver #context #(#values),*) { #whole.require_approval()?; })
    });
    let context = context.iter().map(|context| context.argument());
    let values = values().map(|(parameter, value)| parameter.argument(value));
    let result = settled(signature, &quote!(#function(#receiver #(#context,)* #(#values),*)), &options.runtime);
    quote_spanned! {return_span(signature)=>
        #bind_context
        #approval
        #result.tool_result()
    }
}

/// Awaits `call` if it has to, and turns a plain value or any `Result` into the runtime's `Settled`.
pub fn settled(signature: &Signature, call: &TokenStream, runtime: &Runtime) -> TokenStream {
    let wait = signature.asyncness.map(|_| quote!(.await));
    let at = return_span(signature);
    let private = runtime.private_at(&at);
    quote_spanned!(at=> #private::Returned(#call #wait).settle())
}

pub fn return_span(signature: &Signature) -> proc_macro2::Span {
    match &signature.output {
        ReturnType::Type(_, ty) => blame(ty),
        ReturnType::Default => blame(&signature.ident),
    }
}
