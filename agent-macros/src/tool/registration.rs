//! Makes a function's twin, or the type of a toolset, usable wherever tools are listed.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Ident, Type};

use super::construction::construction;
use super::definition::Definition;
use crate::attributes::condition;
use crate::context::provides;
use crate::emit::{Runtime, local, replace, shareable};
use crate::generics::{Parameters, is_about};
use crate::syntax::{mentions, spelling};

pub struct Registration<'a> {
    pub owner: TokenStream,
    pub kind: Kind,
    /// Those of the owner.
    pub generics: Parameters,
    /// The only deps that the tools fit. Without it they fit all deps that provide what they need.
    pub own_deps: Option<Type>,
    /// Empty after an error. That leaves a stub, so that agents that list the owner report nothing
    /// more.
    pub tools: &'a [Definition],
    pub runtime: &'a Runtime,
}

#[derive(PartialEq)]
pub enum Kind {
    Function,
    Set,
    /// On `impl dyn Trait`, and so only ever behind an `Arc`.
    UnsizedSet,
}

/// Generated code calls the agent's deps by this name.
pub fn deps() -> Ident {
    format_ident!("__Deps")
}

impl Registration<'_> {
    pub fn generate(&self) -> TokenStream {
        let Self { owner, runtime, tools, .. } = self;
        let private = runtime.private();
        let (conditional_traits, asked) = self.asked_of_deps();
        let mut all = self.generics.clone();
        all.merge(&asked);

        let names = tools.iter().map(|Definition { name, function, cfgs, .. }| {
            let (function, name) =
                (function.signature.ident.unraw().to_string(), name.expression(runtime));
            quote!(#(#cfgs)* (#function, #name))
        });
        let names = quote!(const NAMES: #private::Names = &[#(#names),*];);
        let names = match self.kind {
            // Without its bounds, so that one which an agent does not meet is reported once.
            Kind::Function if !self.generics.occur_in(&names) => {
                let declaration = self.generics.unbounded(None);
                quote!(impl<#declaration> #private::ToolNames for #owner { #names })
            }
            _ => self.generics.implement(&quote!(#private::ToolNames for #owner), &names),
        };

        let mut impls = self.conversions(&all);
        if let Some(own) = &self.own_deps {
            let method = quote!(fn own_toolset(self) -> #runtime::Toolset<#own> { #runtime::IntoToolset::into_toolset(self) });
            if self.kind != Kind::UnsizedSet {
                impls.extend(quote!(#[doc(hidden)]));
                impls.extend(all.implement(&quote!(#private::OwnDeps<#own> for #owner), &method));
            }
            impls = replace(impls, &deps().to_string(), &quote!(#own));
        }
        // Outside the block, errors call the method by a shorter name.
        let listing = self.listing(&asked);
        let (inside, outside) =
            if conditional_traits.is_empty() { (None, listing) } else { (listing, None) };
        quote! {
            const _: () = {
                use #private::fallbacks::*;
                #conditional_traits
                #[doc(hidden)] #names
                #impls
                #inside
            };
            #outside
        }
    }

    /// The parameters and bounds that the tools add to those of the owner, after the items that
    /// they need.
    fn asked_of_deps(&self) -> (TokenStream, Parameters) {
        let (mut items, mut asked, deps) = (TokenStream::new(), Parameters::default(), deps());
        if self.own_deps.is_none() {
            asked.declare(&deps);
            asked.predicates.push(quote!(#deps: 'static));
        }
        if self.kind != Kind::Function {
            asked.predicates.extend(self.bounds_of_set());
        }
        for (index, tool) in self.tools.iter().enumerate() {
            let mut own = if self.kind == Kind::Function {
                Parameters::default()
            } else {
                tool.function.generics.clone()
            };
            let needs = tool.function.needs().filter(|_| !self.has_whole_deps(tool));
            own.predicates.extend(needs.map(|needs| provides(needs, self.runtime)));
            if !tool.cfgs.is_empty() {
                items.extend(self.make_conditional(index, tool, &mut own));
            }
            asked.merge(&own);
        }
        (items, asked)
    }

    /// What threads need of a toolset's parameters.
    fn bounds_of_set(&self) -> Vec<TokenStream> {
        let arguments =
            self.tools.iter().flat_map(|tool| &tool.parameters).map(|parameter| &parameter.owned);
        let (arguments, shareable) = (quote!(#(#arguments)*), shareable());
        let mut bounds = vec![quote!(Self: 'static)];
        for name in self.generics.type_names() {
            bounds.push(if self.has_lifetime() {
                quote!(#name: #shareable)
            } else {
                quote!(Self: #shareable)
            });
            bounds.extend(
                mentions(&arguments, &name.to_string())
                    .then(|| quote!(#name: ::core::marker::Send)),
            );
        }
        bounds
    }

    /// Under a `Sync` bound on a type with a lifetime, rustc cannot show that a future which holds
    /// it is `Send`.
    fn has_lifetime(&self) -> bool {
        mentions(&self.owner, "'")
    }

    fn has_whole_deps(&self, tool: &Definition) -> bool {
        let needs = tool.function.needs().map(spelling);
        needs.is_some_and(|needs| {
            deps() == needs || self.own_deps.as_ref().map(spelling) == Some(needs)
        })
    }

    /// A `where` clause takes no `#[cfg]`, so a trait carries what a method that may be absent asks
    /// of the deps.
    fn make_conditional(
        &self,
        index: usize,
        tool: &Definition,
        asked: &mut Parameters,
    ) -> Option<TokenStream> {
        let deps = deps();
        let is_on_deps = |predicate: &mut TokenStream| is_about(predicate, &deps);
        let on_deps = Vec::from_iter(asked.predicates.extract_if(.., is_on_deps));
        if on_deps.is_empty() {
            return None;
        }
        let (name, condition) = (format_ident!("__Needs{index}"), condition(&tool.cfgs));
        let generics = self.generics.clone().without_self(&self.owner);
        let (declaration, arguments, bounds) =
            (generics.declaration(), generics.arguments(), generics.bounds());
        let on_deps = replace(quote!(#(#on_deps,)*), "Self", &self.owner);
        let on_self = replace(on_deps.clone(), &deps.to_string(), &quote!(Self));
        let statics = generics.type_names();
        let bounds = quote!(#bounds #(#statics: 'static,)*);
        asked.predicates.push(quote!(__Deps: #name<#arguments>));
        Some(quote! {
            #[cfg(#condition)] #[allow(private_bounds)] pub trait #name<#declaration> where #bounds #on_self {}
            #[cfg(#condition)] impl<#declaration __Deps> #name<#arguments> for __Deps where #bounds #on_deps {}
            #[cfg(not(#condition))] #[allow(private_bounds)] pub trait #name<#declaration> where #bounds {}
            #[cfg(not(#condition))] impl<#declaration __Deps> #name<#arguments> for __Deps where #bounds {}
        })
    }

    /// The impls that make the tools.
    fn conversions(&self, all: &Parameters) -> TokenStream {
        let Self { owner, runtime, tools, .. } = self;
        let (private, this) = (runtime.private(), local("this"));
        let scope = all.clone().without_self(owner);
        let tools = tools.iter().map(|tool| {
            let (cfgs, tool) = (&tool.cfgs, construction(tool, &scope, self.has_whole_deps(tool)));
            quote!(#(#cfgs)* #tool)
        });
        let mut body = quote!(#private::toolset_of::<__Deps, _>([#(#tools),*]));
        let mut impls = TokenStream::new();
        if self.kind != Kind::Function {
            let method = quote! {
                fn shared_toolset(self: #private::Arc<Self>) -> #runtime::Toolset<__Deps> {
                    let #this = self;
                    #body
                }
            };
            // The binder defers the bound, so a type that does not meet it is reported once, at the
            // call below.
            let mut checked = all.clone();
            checked.predicates.extend(
                (!self.has_lifetime())
                    .then(|| quote!(for<'__deferred> Self: #private::SharedByTools)),
            );
            let shared =
                checked.implement(&quote!(#private::SharedToolset<__Deps> for #owner), &method);
            impls.extend(quote!(#[doc(hidden)] #shared));
            let this = quote!(#private::Arc::new(self));
            body = quote!(<#owner as #private::SharedToolset<__Deps>>::shared_toolset(#this));
        }
        if self.kind != Kind::UnsizedSet {
            let (located, declaration, bounds) =
                (runtime.private_at(owner), all.declaration(), all.bounds());
            let method = quote!(fn into_toolset(self) -> #runtime::Toolset<__Deps> { #body });
            let attributes =
                quote!(#[doc(hidden)] #[allow(private_bounds, private_interfaces, deprecated)]);
            // On the user's own span, rustc's notes about this impl are shorter.
            let header = quote_spanned!(owner.span()=> impl<#declaration> #located::IntoToolset<__Deps> for #owner where #bounds);
            impls.extend(quote!(#attributes #header { #method }));
        }
        impls
    }

    /// The method that `tools = [...]` calls. Its own bounds give shorter errors than those of an
    /// impl.
    fn listing(&self, asked: &Parameters) -> Option<TokenStream> {
        let (private, owner) = (self.runtime.private(), &self.owner);
        let bounds = match (&self.kind, &self.own_deps) {
            (Kind::Function | Kind::Set, None) => asked.bounds(),
            (Kind::Function, Some(_)) => quote!(Self: #private::IntoToolset<__Deps>),
            _ => return None,
        };
        let method = quote! {
            #[doc(hidden)]
            pub fn __tools<__Deps>(self) -> #private::Listed<__Deps, Self> where #bounds {
                #private::Listed::of(self)
            }
        };
        Some(self.generics.implement(owner, &method))
    }
}
