//! `#[toolset]`: the marked methods of an `impl` block.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Attribute, ImplItem, ImplItemFn, Item, ItemImpl, LitStr, Meta, ReceiverKind};

use super::definition::Definition;
use super::expand::registration;
use super::options::{Options, name_problem};
use crate::emit::Runtime;
use crate::errors::Errors;
use crate::item;
use crate::keys::read_keys;

pub fn expand(keys: TokenStream, tokens: TokenStream) -> TokenStream {
    let select = |item| match item {
        Item::Impl(block) => Some(block),
        _ => None,
    };
    item::expand_on(tokens, "`#[toolset]` goes on an `impl` block", select, |block, errors| {
        expand_block(keys, block, errors)
    })
}

fn expand_block(keys: TokenStream, mut block: ItemImpl, errors: &mut Errors) -> TokenStream {
    let (mut prefix, mut runtime) = (String::new(), Runtime::default());
    read_keys(keys, &["prefix", "crate"], errors, |name, key| {
        if name == "crate" {
            return runtime.read(key);
        }
        let literal: LitStr = key.value("\"files\"")?;
        if let Some(problem) = name_problem(&literal.value()) {
            return Err(syn::Error::new(literal.span(), problem));
        }
        prefix = format!("{}_", literal.value());
        Ok(())
    });
    if let Some((path, _)) = &block.trait_ {
        errors.at(path, "`#[toolset]` goes on a type's own `impl` block, not on that of a trait");
    }

    let mut tools: Vec<Definition> = Vec::new();
    for item in &mut block.items {
        let ImplItem::Fn(method) = item else { continue };
        let Some(keys) = take_marker(&mut method.attrs) else { continue };
        let options = Options { runtime: runtime.clone(), ..Options::read(keys, errors) };
        let tool = Definition::read(options, &prefix, &method.attrs, &mut method.sig, errors);
        require_shared_self(method, errors);
        // Methods under `#[cfg]` may be alternatives; the agent compares those that remain.
        if tool.cfgs.is_empty() && tools.iter().any(|other| other.name == tool.name && other.cfgs.is_empty()) {
            errors.at(tool.name_source(), format!("this toolset already has a tool named `{}`; rename one", tool.name));
        }
        tools.push(tool);
    }
    if tools.is_empty() {
        errors.at(&block.self_ty, "this toolset has no tools; put `#[tool]` on each method that the model may call");
    }
    if !errors.is_empty() {
        tools.clear();
    }
    let owner = &block.self_ty;
    let registration = registration(&quote!(#owner), &block.generics, &tools, &runtime);
    quote!(#block #registration)
}

/// Removes `#[tool(...)]`, and returns its keys.
fn take_marker(attributes: &mut Vec<Attribute>) -> Option<TokenStream> {
    let is_marker = |attribute: &Attribute| attribute.path().segments.last().is_some_and(|last| last.ident == "tool");
    Some(match attributes.remove(attributes.iter().position(is_marker)?).meta {
        Meta::List(list) => list.tokens,
        _ => TokenStream::new(),
    })
}

fn require_shared_self(method: &ImplItemFn, errors: &mut Errors) {
    match method.sig.receiver() {
        Some(receiver) if matches!(receiver.kind, ReceiverKind::Reference(_, _, None)) => {}
        Some(receiver) => errors.at(
            receiver,
            "the tools of a set run concurrently, so they take `&self`; keep what changes in a `Mutex` or an atomic",
        ),
        None => errors.at(&method.sig.ident, "a tool of a toolset takes `&self` first; add it"),
    }
}
