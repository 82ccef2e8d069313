//! The grammar of `steps = [...]`.

use proc_macro2::TokenStream;
use syn::parse::{Parse, ParseStream, Parser};
use syn::{Expr, Ident, LitInt, Path, token};

use super::state::name_of;
use crate::errors::{Errors, unknown};
use crate::keys::{Key, comma_separated, read_keys};
use crate::syntax::bare_expr;

pub enum Flow {
    Entry(Path),
    Sequence(Vec<Flow>),
    Parallel(Vec<Flow>),
    Repeat { name: Expr, max: Expr, body: Box<Flow> },
    Branch { rule: Expr, then: Box<Flow>, otherwise: Box<Flow> },
    Map(Box<Map>),
    On { field: Ident, step: Path },
}

pub struct Map {
    pub over: Ident,
    pub item: Ident,
    pub result: Ident,
    pub into: Ident,
    pub limit: Expr,
    pub body: Flow,
}

impl Parse for Flow {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let content;
        if input.peek(token::Bracket) {
            syn::bracketed!(content in input);
            return comma_separated.parse2(content.parse()?).map(Self::Sequence);
        }
        if !input.peek2(token::Paren) {
            return input.parse().map(Self::Entry);
        }
        let word: Ident = input.call(syn::ext::IdentExt::parse_any)?;
        syn::parenthesized!(content in input);
        let keys = content.parse()?;
        match word.to_string().as_str() {
            "parallel" => comma_separated.parse2(keys).map(Self::Parallel),
            "repeat" => repeat(&word, keys),
            "branch" => branch(&word, keys),
            "map" => map(&word, keys),
            "on" => on(&word, keys),
            other => Err(syn::Error::new(
                word.span(),
                unknown("combinator", other, &["parallel", "repeat", "branch", "map", "on"]),
            )),
        }
    }
}

fn read_all(
    keys: TokenStream,
    known: &[&str],
    read: impl FnMut(&str, &Key) -> syn::Result<()>,
) -> syn::Result<()> {
    let mut errors = Errors::default();
    read_keys(keys, known, &mut errors, read);
    errors.into_result()
}

fn needed<T>(value: Option<T>, word: &Ident, advice: &str) -> syn::Result<T> {
    value.ok_or_else(|| syn::Error::new(word.span(), format!("`{word}` needs {advice}")))
}

fn count(key: &Key) -> syn::Result<Expr> {
    let value: Expr = key.value("3")?;
    if syn::parse2::<LitInt>(quote::quote!(#value))
        .is_ok_and(|number| number.base10_digits() == "0")
    {
        return Err(syn::Error::new_spanned(value, format!("`{}` must be at least 1", key.name)));
    }
    Ok(value)
}

fn repeat(word: &Ident, keys: TokenStream) -> syn::Result<Flow> {
    let (mut name, mut max, mut body) = (syn::parse_quote!("repeat"), None, None);
    read_all(keys, &["max", "steps", "name"], |key_name, key| {
        match key_name {
            "max" => max = Some(count(key)?),
            "name" => name = key.value("\"revise\"")?,
            _ => body = Some(key.nested("[first, second]")?),
        }
        Ok(())
    })?;
    let max = needed(max, word, "a maximum number of passes, so that it always ends: `max = 3`")?;
    Ok(Flow::Repeat { name, max, body: needed(body, word, "`steps = [...]`")? })
}

fn branch(word: &Ident, keys: TokenStream) -> syn::Result<Flow> {
    let (mut rule, mut then, mut otherwise) = (None, None, Box::new(Flow::Sequence(Vec::new())));
    read_all(keys, &["when", "then", "otherwise"], |name, key| {
        match name {
            "when" => rule = Some(key.value("rule_function")?),
            "then" => then = Some(key.nested("[first, second]")?),
            _ => otherwise = key.nested("[first, second]")?,
        }
        Ok(())
    })?;
    let rule =
        needed(rule, word, "`when = rule`, a function or a closure from `&State` to `bool`")?;
    Ok(Flow::Branch { rule, then: needed(then, word, "`then = [...]`")?, otherwise })
}

fn map(word: &Ident, keys: TokenStream) -> syn::Result<Flow> {
    let (mut over, mut item, mut result, mut into, mut limit, mut body) =
        (None, None, None, None, None, None);
    read_all(keys, &["over", "item", "result", "into", "limit", "steps"], |name, key| {
        match name {
            "over" => over = Some(key.value("field_name")?),
            "item" => item = Some(key.value("field_name")?),
            "result" => result = Some(key.value("field_name")?),
            "into" => into = Some(key.value("field_name")?),
            "limit" => limit = Some(count(key)?),
            _ => body = Some(key.nested("[first, second]")?),
        }
        Ok(())
    })?;
    Ok(Flow::Map(Box::new(Map {
        over: needed(over, word, "`over = field`, the list to go through")?,
        item: needed(item, word, "`item = field`, where its steps find the current item")?,
        result: needed(
            result,
            word,
            "`result = field`, where its steps leave the result for an item",
        )?,
        into: needed(into, word, "`into = field`, the list that receives the results")?,
        limit: needed(limit, word, "`limit = 4`, the most items to work on at once")?,
        body: needed(body, word, "`steps = [...]`")?,
    })))
}

fn on(word: &Ident, keys: TokenStream) -> syn::Result<Flow> {
    let (mut field, mut step) = (None, None);
    read_all(keys, &["field", "step"], |name, key| {
        match name {
            "field" => field = Some(key.value("field_name")?),
            _ => step = Some(key.value("OtherWorkflow")?),
        }
        Ok(())
    })?;
    Ok(Flow::On {
        field: needed(field, word, "`field = name`, which holds the step's own state")?,
        step: needed(step, word, "`step = OtherWorkflow`, or an agent or a function")?,
    })
}

/// The name of a `branch`'s rule, unless that is a closure.
pub fn rule_name(rule: &Expr) -> Option<String> {
    let Expr::Path(path) = bare_expr(rule) else { return None };
    path.path.segments.last().map(|segment| name_of(&segment.ident))
}
