//! Generates the function that fills in a template, and the checks of text that the macro did not
//! see.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, Ident};

use super::options::Options;
use super::template::{Piece, Placeholder};
use crate::declaration::Declaration;
use crate::emit::{fail_with, local, replace};
use crate::source::text_of;
use crate::syntax::{is_constant, is_unit, spelling, string_literal};
use crate::workflow::state::{Read, field, required};

/// The state's fields that a template reads.
pub fn state_reads(pieces: &[Piece]) -> Vec<Read> {
    let read = |piece: &Piece| match piece {
        Piece::Key(key) if deps_path(key).is_none() => {
            Some(Read { key: key.path[0].clone(), optional: key.optional && key.path.len() == 1 })
        }
        _ => None,
    };
    pieces.iter().filter_map(read).collect()
}

/// An expression that adds the template to `builder`.
pub fn add_template(builder: &Ident, pieces: &[Piece], options: &Options) -> TokenStream {
    if let [Piece::Text(text)] = pieces {
        return quote!(#builder.instructions(#text));
    }
    let (private, deps) = (options.runtime.private(), options.deps());
    let (context, text, deps_value, state) =
        (local("context"), local("text"), local("deps"), local("state"));
    let bind_state = options.state.as_ref().filter(|_| !state_reads(pieces).is_empty());
    let bind_state =
        bind_state.map(|ty| quote!(let #state = #private::state_of::<#ty, _>(#context)?;));
    let fill = fill(pieces, options);
    quote! {
        #private::with_template(#builder, |#context, #text| {
            let #deps_value: &#deps = &#context.deps;
            #bind_state
            #fill
        })
    }
}

/// The body of a function that has the locals `state`, `deps` and `text`, and writes to the last.
pub fn fill(pieces: &[Piece], options: &Options) -> TokenStream {
    let text = local("text");
    let writes = pieces.iter().map(|piece| match piece {
        Piece::Text(piece) => quote!(#text.push_str(#piece);),
        Piece::Key(key) => show(key, options),
    });
    quote!(#(#writes)* ::core::result::Result::Ok(()))
}

/// Has the compiler read a template's files too, so that it builds again when they change.
pub fn track_files(written: &Expr) -> Option<TokenStream> {
    let length = text_of(written).filter(|_| string_literal(written).is_none())?.len();
    let message = "the compiler and the macro read different files; start the path with `env!(\"CARGO_MANIFEST_DIR\")`";
    Some(
        quote_spanned!(written.span()=> const _: () = ::core::assert!(#written.len() == #length, #message);),
    )
}

/// Refuses a `{key}` in a constant, if the agent has fields that it may have been meant to show.
pub fn check_constant(value: &Expr, agent: &Declaration, options: &Options) -> Option<TokenStream> {
    let may_have_fields =
        |deps: &syn::Type| !is_unit(deps) && spelling(deps).contains(char::is_uppercase);
    if !is_constant(value)
        || !(options.state.is_some() || options.deps.as_ref().is_some_and(may_have_fields))
    {
        return None;
    }
    let (private, constant) =
        (options.runtime.private(), replace(quote!(#value), "Self", &agent.ty));
    let problem = quote!(#private::named(&#constant, &|| #private::Named::<_>(&#constant).is_text()).unfilled_key());
    let check = fail_with(&problem, value);
    // One that depends on a parameter has no value yet.
    (!agent.generics.occur_in(&constant)).then(|| quote!(const _: () = { #check };))
}

fn deps_path(key: &Placeholder) -> Option<&[Ident]> {
    key.path
        .split_first()
        .filter(|(first, rest)| *first == "deps" && !rest.is_empty())
        .map(|(_, rest)| rest)
}

fn show(key: &Placeholder, options: &Options) -> TokenStream {
    let (text, value, runtime) = (local("text"), local("value"), &options.runtime);
    let from_state = options.state.is_some() && deps_path(key).is_none();
    let path = deps_path(key).filter(|_| options.state.is_some()).unwrap_or(&key.path);
    let (last, parents) = path.split_last().expect("a placeholder names a field");
    let root = local(if from_state { "state" } else { "deps" });
    let owner = parents.iter().fold(quote!(#root), |owner, parent| {
        if from_state { required(&owner, parent) } else { quote!(&(*#owner).#parent) }
    });
    let (private, at) = (runtime.private_at(last), last.span());
    let found = field(&owner, last);
    let show = |value: TokenStream| quote_spanned!(at=> #private::Shown(#value).show(#text)?;);
    if key.optional {
        let show = show(quote!(#value));
        quote_spanned!(at=> if let ::core::option::Option::Some(#value) = #found.optional() { #show })
    } else if from_state {
        show(required(&owner, last))
    } else {
        show(quote_spanned!(at=> #found.always_set()))
    }
}
