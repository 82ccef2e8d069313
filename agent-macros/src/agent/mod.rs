//! `#[agent]`.

mod closure;
mod instructions;
mod options;
mod step;
mod template;
mod tools;

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Expr, Visibility};

use self::options::{Instructions, Options};
use self::tools::Tools;
use crate::declaration::Declaration;
use crate::emit::{blame, local, shareable};
use crate::keys::Conditional;
use crate::tool::docs::Docs;
use crate::{item, rustdoc};

pub fn expand(keys: TokenStream, tokens: TokenStream) -> TokenStream {
    let advice = "`#[agent]` goes on a unit struct, such as `struct Support;`";
    item::expand_on(tokens, advice, item::structure, |mut item, errors| {
        let options = Options::read(keys, errors);
        let (deps, output, state) = (options.deps(), options.output(), &options.state);
        let private = options.runtime.private();
        let mut agent = Declaration::read(&item, "an agent", &quote!(#deps #state), errors);
        agent.require(&deps, &shareable());
        agent.require(&output, &quote!(::core::marker::Send + 'static));
        let tools = Tools::read(&agent, &options, errors);
        let description = Docs::of(&item.attrs).for_model().unwrap_or_else(|| quote!(""));
        let links = tools.rustdoc().map(|section| {
            section.append_to(&mut item.attrs);
            rustdoc::allow_loose_links()
        });
        // After an error only the signatures are generated, so that callers report nothing more.
        let (items, body) = match errors.is_empty() {
            true => {
                (checks_and_items(&agent, &tools, &options), builder_body(&agent, &tools, &options))
            }
            false => (TokenStream::new(), quote!(::core::unreachable!())),
        };
        let constructors = agent.implement(&constructors(&item.vis, &body, &options));
        let step = step::generate(&agent, &options, errors.is_empty());
        let target = target(&agent, &description, &options);
        let unbuilt = agent.unbuilt(&quote!(UnbuiltAgent), &options.runtime);
        quote! {
            #links
            #item
            const _: () = {
                use #private::fallbacks::*;
                #items #constructors #step #target #unbuilt
            };
        }
    })
}

fn checks_and_items(agent: &Declaration, tools: &Tools, options: &Options) -> TokenStream {
    let instructions = options.instructions.as_ref().and_then(|instructions| match instructions {
        Instructions::Template(_, written) => instructions::track_files(written),
        Instructions::Computed(value) => instructions::check_constant(value, agent, options),
    });
    let prompt = options.prompt.as_ref().and_then(|(_, text)| instructions::track_files(text));
    let tools = tools.items();
    quote!(#instructions #prompt #tools)
}

/// Lets other agents hand off to this one.
fn target(agent: &Declaration, description: &TokenStream, options: &Options) -> TokenStream {
    let (runtime, deps, output, owner) =
        (&options.runtime, options.deps(), options.output(), &agent.ty);
    let private = runtime.private();
    let members = quote! {
        const DESCRIPTION: &'static str = #description;

        fn declared() -> #runtime::AgentBuilder<#deps, #output> {
            Self::builder()
        }
    };
    let implementation =
        agent.generics.implement(&quote!(#private::Target<#deps, #output> for #owner), &members);
    quote!(#[doc(hidden)] #implementation)
}

fn constructors(visibility: &Visibility, body: &TokenStream, options: &Options) -> TokenStream {
    let (runtime, deps, output) = (&options.runtime, options.deps(), options.output());
    quote! {
        /// Starts from the agent as it is declared, to change or extend it.
        #visibility fn builder() -> #runtime::AgentBuilder<#deps, #output> {
            #body
        }

        /// Builds the agent as it is declared.
        ///
        /// # Errors
        ///
        /// Fails if the model cannot be set up, or if tools made at run time do not fit together.
        #visibility fn build() -> ::core::result::Result<#runtime::Agent<#deps, #output>, #runtime::Error> {
            Self::builder().build()
        }
    }
}

fn builder_body(agent: &Declaration, tools: &Tools, options: &Options) -> TokenStream {
    let (private, builder) = (options.runtime.private(), local("builder"));
    let add = |method: &str, written: &Expr, value: TokenStream| {
        let method = syn::Ident::new(method, blame(written));
        quote_spanned!(blame(written)=> let #builder = #private::add(#builder, #value).#method();)
    };
    let instructions = options.instructions.as_ref().map(|instructions| match instructions {
        Instructions::Template(pieces, _) => {
            let call = instructions::add_template(&builder, pieces, options);
            quote!(let #builder = #call;)
        }
        Instructions::Computed(value) => {
            add("instructions", value, closure::typed(value, None, options))
        }
    });
    let validators = options.validators.iter().map(|Conditional { cfgs, value }| {
        let statement =
            add("validator", value, closure::typed(value, Some(options.output()), options));
        quote!(#(#cfgs)* #statement)
    });
    let hooks = options.hooks.iter().map(|Conditional { cfgs, value }| {
        let statement = add("hook", value, quote!(#value));
        quote!(#(#cfgs)* #statement)
    });
    let handoffs = options.handoffs.iter().map(|Conditional { cfgs, value }| {
        let target = quote_spanned!(value.span()=> ::core::marker::PhantomData::<#value>);
        let statement = add("handoff", &Expr::Verbatim(quote!(#value)), target);
        quote!(#(#cfgs)* #statement)
    });
    let output_tools = options.output_tools.iter().map(|Conditional { cfgs, value }| {
        let statement =
            quote_spanned!(value.span()=> let #builder = #private::output_tool(#builder, #value {}, #value););
        quote!(#(#cfgs)* #statement)
    });
    let (name, tools) = (agent.name.unraw().to_string(), tools.additions(&builder));
    let (deps, output, settings) = (options.deps(), options.output(), options.settings());
    quote! {
        #private::declare::<#deps, #output>(|#builder| {
            let #builder = #builder.name(#name) #settings;
            #instructions
            #(#validators)*
            #(#hooks)*
            #(#handoffs)*
            #tools
            #(#output_tools)*
            ::core::result::Result::Ok(#builder)
        })
    }
}
