//! Generates an agent's tools, and the check of their names.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Expr, Ident, Path};

use super::options::Options;
use crate::declaration::Declaration;
use crate::emit::{blame, fail_with, local, only_type_of};
use crate::errors::Errors;
use crate::keys::Conditional;
use crate::rustdoc::{Section, link};
use crate::syntax::{
    bare_expr, has_arguments, is_constant, is_lowercase, plain_path, split_method, string_literal,
};

pub struct Tools<'a> {
    agent: &'a Declaration,
    options: &'a Options,
}

fn entry_function(index: usize) -> Ident {
    format_ident!("__tools{index}")
}

/// The path of a `#[tool]` function or of a unit struct.
fn as_path(entry: &Expr) -> Option<&Path> {
    match bare_expr(entry) {
        Expr::Path(path) => Some(&path.path),
        _ => None,
    }
}

impl<'a> Tools<'a> {
    pub fn read(agent: &'a Declaration, options: &'a Options, errors: &mut Errors) -> Self {
        for path in options.tools.iter().filter_map(|entry| as_path(&entry.value)) {
            if let Some((owner, _)) = split_method(path) {
                let advice = format!(
                    "list a value of `{}`, and call `remove_tool` for the others",
                    plain_path(&owner)
                );
                errors.at(
                    path,
                    format!("a toolset is listed as a whole, not by its methods; {advice}"),
                );
            }
        }
        Self { agent, options }
    }

    /// Each entry is a function of its own: its expression then occurs once, so a mistake in it is
    /// one error, and its return type tells a constant which names it holds.
    pub fn items(&self) -> TokenStream {
        let Self { agent, options } = self;
        if options.tools.is_empty() && options.required_tools.is_empty() {
            return TokenStream::new();
        }
        let (private, deps, names) = (options.runtime.private(), options.deps(), local("names"));
        let alias = format_ident!("__AgentDeps");
        let (mut functions, mut checks) = (TokenStream::new(), TokenStream::new());
        for (index, Conditional { cfgs, value }) in options.tools.iter().enumerate() {
            let (function, at, at_entry) =
                (entry_function(index), blame(value), agent.at_entry(&alias, &deps, value));
            let candidate = match as_path(value) {
                // With its types given, a tool that takes any deps may be meant for a part of
                // these.
                Some(path) if has_arguments(path) => {
                    quote_spanned!(at=> #private::AnyTools::__tools::<#at_entry>(#path {}))
                }
                Some(path) => quote_spanned!(at=> (#path {}).__tools::<#at_entry>()),
                None => quote_spanned!(at=> (#value).__tools::<#at_entry>()),
            };
            let listed = quote_spanned!(at=> #candidate.named().listed());
            functions.extend(quote! {
                #(#cfgs)*
                fn #function() -> #private::Listing<#deps, impl #private::ToolNames> { #listed }
            });
            let own_names = self.names_of_entry(index);
            let check = fail_with(&quote!(#names.add(#own_names)), value);
            checks.extend(quote!(#(#cfgs)* #check));
        }
        for tool in &options.required_tools {
            let required = self.required(tool);
            checks.extend(fail_with(&quote!(#names.require(&#required)), tool));
        }
        let (alias, functions) = (agent.alias(&alias, &deps), agent.implement(&functions));
        let checks = agent.check(&quote!(let mut #names = #private::NameCheck::empty(); #checks));
        quote!(#alias #functions #checks)
    }

    fn names_of_entry(&self, index: usize) -> TokenStream {
        let (private, agent, function) =
            (self.options.runtime.private(), &self.agent.ty, entry_function(index));
        let entry = only_type_of(&quote!(<#agent>::#function));
        quote!(#private::names_of(#entry))
    }

    /// Statements that add the tools to `builder`.
    pub fn additions(&self, builder: &Ident) -> TokenStream {
        let tools =
            self.options.tools.iter().enumerate().map(|(index, Conditional { cfgs, .. })| {
                let function = entry_function(index);
                quote!(#(#cfgs)* let #builder = #builder.tool(Self::#function()?.tools);)
            });
        let required = self.options.required_tools.iter().map(|tool| self.required(tool));
        quote!(#(#tools)* #(let #builder = #builder.require_tool(#required.name());)*)
    }

    /// An expression of the runtime's `Required`.
    fn required(&self, tool: &Expr) -> TokenStream {
        let private = self.options.runtime.private();
        let Some(path) =
            as_path(tool).filter(|_| !is_constant(tool) || self.listed(as_path(tool)).is_some())
        else {
            return quote!(#private::Required::Tool(#tool));
        };
        let (owner, method) = split_method(path)
            .map_or((path.clone(), None), |(owner, method)| (owner, Some(method)));
        // Only its entry knows the type arguments of a generic tool.
        let names = match self.listed(Some(&owner)) {
            Some(index) => self.names_of_entry(index),
            None => quote!(<#owner as #private::ToolNames>::NAMES),
        };
        let owner = plain_path(&owner);
        match method.map(|method| method.unraw().to_string()) {
            Some(method) => quote!(#private::Required::method(#owner, #names, #method)),
            None => quote!(#private::Required::only(#owner, #names)),
        }
    }

    /// The position of the entry that is this path, if it is always there.
    fn listed(&self, path: Option<&Path>) -> Option<usize> {
        let wanted = path.map(plain_path);
        self.options.tools.iter().position(|entry| {
            entry.cfgs.is_empty() && as_path(&entry.value).map(plain_path) == wanted
        })
    }

    pub fn rustdoc(&self) -> Option<Section> {
        let mut section = Section::new("Tools");
        for Conditional { cfgs, value } in &self.options.tools {
            section.line_if(
                cfgs,
                &format!(
                    "* {}",
                    label(value).as_deref().unwrap_or("Tools that are made at run time")
                ),
            );
        }
        (!self.options.tools.is_empty()).then_some(section)
    }
}

/// What rustdoc says of an entry, as far as its spelling tells.
fn label(entry: &Expr) -> Option<String> {
    match bare_expr(entry) {
        Expr::Path(path) => {
            let owner = split_method(&path.path).map_or(path.path.clone(), |(owner, _)| owner);
            let is_function = is_lowercase(&owner.segments.last()?.ident);
            Some(if is_function { link(&owner) } else { format!("The tools of {}", link(&owner)) })
        }
        Expr::Struct(literal) => {
            label(&syn::parse2(quote::ToTokens::to_token_stream(&literal.path)).ok()?)
        }
        Expr::MethodCall(call) if call.method == "as_tool" => {
            Some(format!("`{}`, which is an agent", string_literal(call.args.first()?)?.value()))
        }
        Expr::MethodCall(call) => label(&call.receiver),
        Expr::Try(fallible) => label(&fallible.expr),
        Expr::Call(call) => match plain_path(as_path(&call.func)?).rsplit("::").nth(1) {
            Some("Arc") => label(call.args.first()?),
            Some("Toolset") => None,
            Some("Tool") => Some(format!("`{}`", string_literal(call.args.first()?)?.value())),
            _ => label(&call.func).filter(|label| label.starts_with("The tools")),
        },
        _ => None,
    }
}
