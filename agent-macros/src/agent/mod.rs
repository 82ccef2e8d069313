//! `#[agent]`.

mod instructions;
mod options;
mod step;
mod template;
mod tools;

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ItemStruct;
use syn::ext::IdentExt;

use self::options::{Instructions, Options};
use crate::emit::{blame, local};
use crate::item;
use crate::keys::Conditional;

pub fn expand(keys: TokenStream, tokens: TokenStream) -> TokenStream {
    let advice = "`#[agent]` goes on a unit struct, such as `struct Support;`";
    item::expand_on(tokens, advice, item::structure, |item, errors| {
        item::require_unit(&item, "an agent", errors);
        let options = Options::read(keys, errors);
        let generated = generate(&item, &options, errors.is_empty());
        quote!(#item const _: () = { #generated };)
    })
}

/// After an error only the signatures are generated, so that callers report nothing more.
fn generate(item: &ItemStruct, options: &Options, is_valid: bool) -> TokenStream {
    let ItemStruct { vis, ident, generics, .. } = item;
    let (runtime, deps, output) = (&options.runtime, options.deps(), options.output());
    let (impl_generics, type_generics, where_clause) = generics.split_for_impl();
    let (tools, body) = if is_valid {
        (tools::items(options), builder_body(&ident.unraw().to_string(), options))
    } else {
        (TokenStream::new(), quote!(::core::unreachable!()))
    };
    let step = generics.params.is_empty().then(|| step::generate(ident, options, is_valid));
    quote! {
        #tools
        #[allow(private_interfaces)]
        impl #impl_generics #ident #type_generics #where_clause {
            /// Starts from the agent as it is declared, to change or extend it.
            #vis fn builder() -> #runtime::AgentBuilder<#deps, #output> {
                #body
            }

            /// Builds the agent as it is declared.
            ///
            /// # Errors
            ///
            /// Fails if the model cannot be set up, or if tools made at run time do not fit together.
            #vis fn build() -> ::core::result::Result<#runtime::Agent<#deps, #output>, #runtime::Error> {
                Self::builder().build()
            }
        }
        #step
    }
}

fn builder_body(name: &str, options: &Options) -> TokenStream {
    let (runtime, output, settings) = (&options.runtime, options.output(), options.settings());
    let (private, builder) = (runtime.private(), local("builder"));
    let instructions = options.instructions.as_ref().map(|instructions| match instructions {
        Instructions::Template(pieces) => {
            let call = instructions::add_template(&builder, pieces, options);
            quote!(let #builder = #call;)
        }
        Instructions::Computed(value) => {
            quote_spanned!(blame(value)=> let #builder = #private::with_instructions(#builder, #value);)
        }
    });
    let validators = options.validators.iter().map(|Conditional { cfgs, value }| {
        quote_spanned!(blame(value)=> #(#cfgs)* let #builder = #private::with_validator(#builder, #value);)
    });
    let tools = tools::additions(&builder, options);
    let deps = options.deps();
    quote! {
        let #builder = #private::agent_builder::<#deps, #output>().name(#name) #settings;
        #instructions
        #(#validators)*
        #tools
        #builder
    }
}
