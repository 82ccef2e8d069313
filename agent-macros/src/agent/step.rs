//! Makes an agent that declares a `state` a step of workflows.

use proc_macro2::TokenStream;
use quote::quote;

use super::instructions::{fill, state_reads};
use super::options::{Instructions, Options};
use crate::declaration::Declaration;
use crate::emit::{local, shareable};
use crate::syntax::is_unit;
use crate::workflow::entry::{Entry, stub};
use crate::workflow::state::{Write, step_shape};

pub fn generate(agent: &Declaration, options: &Options, is_valid: bool) -> TokenStream {
    let (runtime, deps, output) = (&options.runtime, options.deps(), options.output());
    let (private, owner) = (runtime.private(), &agent.ty);
    let declared = agent
        .generics
        .implement(&quote!(#private::DeclaredAgent<#deps, #output> for #owner), &quote!());
    let declared = quote!(#[doc(hidden)] #declared);
    if !is_valid {
        let stub = stub(owner, &agent.generics, runtime);
        return quote!(#declared #stub);
    }
    let Some(state) = &options.state else { return TokenStream::new() };
    let mut reads = match &options.instructions {
        Some(Instructions::Template(pieces, _)) => state_reads(pieces),
        _ => Vec::new(),
    };
    reads.extend(options.prompt.iter().flat_map(|(pieces, _)| state_reads(pieces)));
    let writes =
        Vec::from_iter(options.output_key.clone().map(|key| Write { key, optional: false }));
    let (parts, state_value, value) = (local("parts"), local("state"), local("value"));
    let keys = writes.iter().map(|write| write.key(state, runtime));
    let values = writes.iter().map(|write| write.assign(&value));
    let prompt = match &options.prompt {
        Some((pieces, _)) => {
            let (deps_value, text, fill) = (local("deps"), local("text"), fill(pieces, options));
            quote!(::core::option::Option::Some(|#state_value, #deps_value, #text| { #fill }))
        }
        None => quote!(::core::option::Option::None),
    };
    let keeps_history = options.keeps_history;

    // The binder defers the bound, so deps that do not meet it are reported once, by `builder()`.
    let shareable = shareable();
    let mut bounds = vec![quote!(for<'__deferred> #deps: #shareable)];
    if agent.generics.occur_in(state) {
        bounds.push(quote!(#state: #shareable));
    }
    if !writes.is_empty() && agent.generics.occur_in(&output) {
        bounds.push(quote!(#output: #private::Writable));
    }
    let entry = Entry {
        owner,
        generics: &agent.generics,
        bounds,
        method: quote::format_ident!("__step"),
        state,
        needs: options.deps.as_ref().filter(|deps| !is_unit(deps)),
        shape: step_shape(&agent.name, &reads, &writes, &quote!(false), state, runtime),
        node: quote! {
            #private::AgentStep::<#state, #deps, #output> {
                agent: #parts.agent::<Self, _, _>(Self::builder())?,
                writes: ::std::vec![#(#keys),*],
                assign: |#state_value, #value| ::std::vec![#(#values),*],
                prompt: #prompt,
                keeps_history: #keeps_history,
            }
            .into_node()
        },
    };
    let entry = entry.generate(runtime);
    quote!(#declared #entry)
}
