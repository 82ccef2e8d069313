//! Questions about how a type or an expression is spelt.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Attribute, Expr, ExprLit, GenericArgument, Lit, LitStr, PathArguments, PathSegment, Type};

/// Removes parentheses, and the invisible ones that `macro_rules!` adds.
pub fn bare_type(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => bare_type(&group.elem),
        Type::Paren(paren) => bare_type(&paren.elem),
        _ => ty,
    }
}

pub fn bare_expr(expr: &Expr) -> &Expr {
    match expr {
        Expr::Group(group) => bare_expr(&group.expr),
        _ => expr,
    }
}

pub fn string_literal(expr: &Expr) -> Option<&LitStr> {
    match bare_expr(expr) {
        Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => Some(text),
        _ => None,
    }
}

pub fn is_unit(ty: &Type) -> bool {
    matches!(bare_type(ty), Type::Tuple(tuple) if tuple.elems.is_empty())
}

/// The last segment of a type's path, if it is `name`.
pub fn named<'a>(ty: &'a Type, name: &str) -> Option<&'a PathSegment> {
    let Type::Path(path) = bare_type(ty) else { return None };
    path.path.segments.last().filter(|segment| segment.ident == name)
}

/// The `T` of `name<T>`.
pub fn argument_of<'a>(ty: &'a Type, name: &str) -> Option<&'a Type> {
    let PathArguments::AngleBracketed(arguments) = &named(ty, name)?.arguments else { return None };
    arguments.args.iter().find_map(|argument| match argument {
        GenericArgument::Type(ty) => Some(ty),
        _ => None,
    })
}

/// Whether `word` occurs as an identifier or a punctuation mark, at any depth.
pub fn mentions(tokens: &impl ToTokens, word: &str) -> bool {
    fn search(tokens: TokenStream, word: &str) -> bool {
        tokens.into_iter().any(|token| match token {
            TokenTree::Group(group) => search(group.stream(), word),
            TokenTree::Ident(ident) => ident == word,
            TokenTree::Punct(punct) => word.chars().eq([punct.as_char()]),
            TokenTree::Literal(_) => false,
        })
    }
    search(tokens.to_token_stream(), word)
}

pub fn cfgs(attributes: &[Attribute]) -> Vec<Attribute> {
    attributes.iter().filter(|attribute| attribute.path().is_ident("cfg")).cloned().collect()
}
