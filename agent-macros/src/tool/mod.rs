//! `#[tool]` and `#[toolset]`.

mod arguments;
mod definition;
mod docs;
mod expand;
mod options;
mod parameter;
pub mod set;

use proc_macro2::TokenStream;
use quote::quote;
use syn::Generics;

use self::definition::Definition;
pub use self::expand::{return_span, settled};
use self::options::Options;
pub use self::parameter::plain_name;
use crate::item;

pub fn expand(keys: TokenStream, tokens: TokenStream) -> TokenStream {
    let advice = "`#[tool]` goes on a function; for the methods of a type, put `#[toolset]` on its `impl` block";
    item::expand_on(tokens, advice, item::function, |mut function, errors| {
        let options = Options::read(keys, errors);
        let runtime = options.runtime.clone();
        let tool = Definition::read(options, "", &function.attrs, &mut function.sig, errors);
        if let Some(receiver) = function.sig.receiver() {
            errors.at(receiver, "a method is a tool only in a toolset; put `#[toolset]` on this `impl` block");
            return quote!(#function);
        }
        let tools = Vec::from_iter(errors.is_empty().then_some(tool));
        let (twin, name) = (item::twin_of(&function), &function.sig.ident);
        let registration = expand::registration(&quote!(#name), &Generics::default(), &tools, &runtime);
        quote!(#function #twin #registration)
    })
}
