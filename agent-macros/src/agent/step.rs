//! Makes an agent that declares a `state` a step of workflows.

use proc_macro2::TokenStream;
use quote::quote;
use syn::Ident;

use super::instructions::state_reads;
use super::options::{Instructions, Options};
use crate::emit::local;
use crate::syntax::is_unit;
use crate::workflow::entry::{Entry, stub};
use crate::workflow::state::{Write, step_shape};

pub fn generate(agent: &Ident, options: &Options, is_valid: bool) -> TokenStream {
    let (runtime, deps, output) = (&options.runtime, options.deps(), options.output());
    let private = runtime.private();
    let declared = quote!(impl #private::DeclaredAgent<#deps, #output> for #agent {});
    if !is_valid {
        let stub = stub(agent, runtime);
        return quote!(#declared #stub);
    }
    let Some(state) = &options.state else { return TokenStream::new() };
    let reads = match &options.instructions {
        Some(Instructions::Template(pieces)) => state_reads(pieces),
        _ => Vec::new(),
    };
    let writes = Vec::from_iter(options.output_key.clone().map(|key| Write { key, optional: false }));
    let (parts, state_value, value) = (local("parts"), local("state"), local("value"));
    let keys = writes.iter().map(|write| write.key(runtime));
    let encoded = writes.iter().map(|write| write.encode(&value));
    let entry = Entry {
        owner: agent,
        state,
        needs: options.deps.as_ref().filter(|deps| !is_unit(deps)),
        shape: step_shape(agent, &reads, &writes, false, state, runtime),
        node: quote! {
            #private::agent_step::<#state, #deps, #output>(
                #parts.agent::<Self, _, _>(Self::builder())?,
                ::std::vec![#(#keys),*],
                |#state_value, #value| ::core::result::Result::Ok(::std::vec![#(#encoded),*]),
            )
        },
    };
    let entry = entry.generate(runtime);
    quote!(#declared #entry)
}
