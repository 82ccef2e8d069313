//! `#[toolset]`: the marked methods of an `impl` block.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{
    Expr, ImplItem, ImplItemFn, Item, ItemImpl, Meta, Receiver, ReceiverKind, Type, parse_quote,
};

use super::definition::Definition;
use super::name::{is_bare_word, name_problem};
use super::options::Options;
use super::registration::{Kind, Registration, deps};
use crate::attributes::{Applied, take};
use crate::emit::{Runtime, replace};
use crate::errors::Errors;
use crate::generics::{Parameters, determines};
use crate::item;
use crate::keys::read_keys;
use crate::syntax::{bare_type, named, spelling, string_literal};

#[derive(Default)]
struct Keys {
    prefix: Option<Expr>,
    runtime: Runtime,
}

pub fn expand(keys: TokenStream, tokens: TokenStream) -> TokenStream {
    let select = |item| match item {
        Item::Impl(block) => Some(block),
        _ => None,
    };
    item::expand_on(tokens, "`#[toolset]` goes on an `impl` block", select, |block, errors| {
        let keys = Keys::read(keys, errors);
        expand_block(&keys, block, errors)
    })
}

impl Keys {
    fn read(tokens: TokenStream, errors: &mut Errors) -> Self {
        let mut keys = Self::default();
        read_keys(tokens, &["prefix", "crate"], errors, |name, key| {
            if name == "crate" {
                return keys.runtime.read(key);
            }
            let prefix: Expr = key.value("\"files\"")?;
            let problem = match string_literal(&prefix) {
                Some(text) => name_problem(&text.value()),
                None => is_bare_word(&prefix)
                    .then(|| "write this as `prefix = \"files\"`, or give a constant".to_owned()),
            };
            if let Some(problem) = problem {
                return Err(syn::Error::new_spanned(prefix, problem));
            }
            keys.prefix = Some(prefix);
            Ok(())
        });
        keys
    }
}

fn expand_block(keys: &Keys, mut block: ItemImpl, errors: &mut Errors) -> TokenStream {
    let owner = block.self_ty.to_token_stream();
    let qualified_self = match &block.trait_ {
        Some((path, _)) => quote!(<Self as #path>),
        None => quote!(Self),
    };
    let mut tools: Vec<Definition> = Vec::new();
    for item in &mut block.items {
        let ImplItem::Fn(method) = item else { continue };
        let Some(mut tool) = read_method(method, keys, errors) else { continue };
        let name = &method.sig.ident;
        tool.callee = quote!(#qualified_self::#name);
        for parameter in &mut tool.parameters {
            // The type may end up in a struct of its own, where `Self` would be that struct.
            let outside = block.trait_.as_ref().map(|(path, _)| quote!(<#owner as #path>));
            parameter.owned = without_self(parameter.owned.clone(), &owner, outside.as_ref());
        }
        // Methods under `#[cfg]` may be alternatives; the agent compares those that remain.
        if let Some(name) = tool.name.text().filter(|_| tool.cfgs.is_empty())
            && tools
                .iter()
                .any(|other| other.name.text().as_ref() == Some(&name) && other.cfgs.is_empty())
        {
            errors.at(
                &tool.name.source,
                format!("this toolset already has a tool named `{name}`; rename one"),
            );
        }
        tools.push(tool);
    }
    if tools.is_empty() {
        errors.at(
            &owner,
            "this toolset has no tools; put `#[tool]` on each method that the model may call",
        );
    }
    let mut own_deps = settle_generics(&mut tools, errors);
    if !errors.is_empty() {
        (tools, own_deps) = (Vec::new(), None);
    }
    let kind = if matches!(bare_type(&block.self_ty), Type::TraitObject(_)) {
        Kind::UnsizedSet
    } else {
        Kind::Set
    };
    let generics = Parameters::of(&block.generics);
    let registration =
        Registration { owner, kind, generics, own_deps, tools: &tools, runtime: &keys.runtime }
            .generate();
    let block = item::with_angle_brackets(&block);
    quote!(#block #registration)
}

/// Spells out `Self`, and in a trait's impl `Self::Item` too.
fn without_self(
    ty: TokenStream,
    owner: &TokenStream,
    as_trait: Option<&TokenStream>,
) -> TokenStream {
    let has_path = spelling(&ty).contains("Self::");
    replace(ty, "Self", as_trait.filter(|_| has_path).unwrap_or(owner))
}

/// Reads a method that has `#[tool]`, and removes that.
fn read_method(method: &mut ImplItemFn, keys: &Keys, errors: &mut Errors) -> Option<Definition> {
    let is_marker = |attribute: &Applied| {
        attribute.meta.path().segments.last().is_some_and(|last| last.ident == "tool")
    };
    let mut markers = take(&mut method.attrs, is_marker).into_iter();
    let Applied { conditions, meta } = markers.next()?;
    if let Some(second) = markers.next() {
        errors.at(
            second.meta,
            "this method is already a tool; put all its keys in one `#[tool(...)]`",
        );
    }
    let own_keys = match meta {
        Meta::List(list) => list.tokens,
        _ => TokenStream::new(),
    };
    let options = Options { runtime: keys.runtime.clone(), ..Options::read(own_keys, errors) };
    let mut tool =
        Definition::read(options, keys.prefix.as_ref(), &mut method.attrs, &mut method.sig, errors);
    tool.cfgs.extend(conditions.iter().map(|condition| parse_quote!(#[cfg(#condition)])));
    match method.sig.receiver() {
        Some(receiver) if matches!(receiver.kind, ReceiverKind::Reference(_, _, None)) || takes_arc(receiver) => {}
        Some(receiver) => errors.at(
            receiver,
            "the tools of a set run concurrently, so they take `&self`; keep what changes in a `Mutex` or an atomic",
        ),
        None => errors.at(&method.sig.ident, "a tool of a toolset takes `&self` first; add it"),
    }
    Some(tool)
}

pub fn takes_arc(receiver: &Receiver) -> bool {
    matches!(&receiver.kind, ReceiverKind::Typed(_, ty) if named(ty, "Arc").is_some())
}

/// Only the agent's deps can say what a method's own parameters are. One that is the whole context
/// stands for those deps. Others, as in `RunContext<Sql<B>>`, tie the set to that type, which is
/// returned.
fn settle_generics(tools: &mut [Definition], errors: &mut Errors) -> Option<Type> {
    let mut own_deps: Option<Type> = None;
    for tool in tools.iter_mut().filter(|tool| !tool.function.generics.is_empty()) {
        let (generics, needs) = (&tool.function.generics, tool.function.needs().cloned());
        let is_open =
            |name: &syn::Ident| !needs.as_ref().is_some_and(|needs| determines(needs, name));
        if let Some(open) = generics.names().into_iter().find(is_open) {
            let advice = "declare it on the `impl` block, or use it in the context";
            errors.at(&open, format!("nothing would tell the agent what `{open}` is; {advice}"));
            continue;
        }
        let needs = needs?;
        if let Some(parameter) = generics.bare(&needs) {
            stand_for_deps(tool, &parameter);
        } else if let Some(first) =
            own_deps.as_ref().filter(|first| spelling(first) != spelling(&needs))
        {
            let advice =
                "write it the same way here, or declare the parameters on the `impl` block";
            errors.at(
                needs,
                format!(
                    "another tool of this set has the generic deps `{}`; {advice}",
                    spelling(first)
                ),
            );
        } else {
            own_deps = Some(needs);
        }
    }
    own_deps
}

fn stand_for_deps(tool: &mut Definition, parameter: &syn::Ident) {
    let deps = deps();
    let rename =
        |tokens: &TokenStream| replace(tokens.clone(), &parameter.to_string(), &quote!(#deps));
    let function = &mut tool.function;
    function.generics.undeclare(parameter);
    function.generics.predicates.retain(|predicate| !crate::syntax::mentions(predicate, "?"));
    function.generics.predicates = function.generics.predicates.iter().map(rename).collect();
    function.turbofish = rename(&function.turbofish);
    if let Some(context) = &mut function.context {
        context.needs = Some(parse_quote!(#deps));
    }
    for parameter in &mut tool.parameters {
        parameter.owned = rename(&parameter.owned);
    }
}
