//! Questions about how a type or an expression is spelt.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::{
    Expr, ExprLit, GenericArgument, Ident, Lit, LitStr, Path, PathArguments, PathSegment, Type,
};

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

/// Whether a name is that of a function or a module, by Rust's conventions.
pub fn is_lowercase(name: &Ident) -> bool {
    !name.unraw().to_string().trim_start_matches('_').starts_with(char::is_uppercase)
}

/// Whether an expression names a constant or a static, by Rust's conventions.
pub fn is_constant(expr: &Expr) -> bool {
    let Expr::Path(path) = bare_expr(expr) else { return false };
    let name = path.path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default();
    name.len() > 1 && !name.contains(char::is_lowercase)
}

/// A path without its generic arguments.
pub fn plain_path(path: &Path) -> String {
    Vec::from_iter(path.segments.iter().map(|segment| segment.ident.to_string())).join("::")
}

pub fn has_arguments(path: &Path) -> bool {
    path.segments.iter().any(|segment| !segment.arguments.is_none())
}

/// Splits `Type::function` into the two, and gives nothing for `module::function`.
pub fn split_method(path: &Path) -> Option<(Path, Ident)> {
    let segments = Vec::from_iter(path.segments.iter().cloned());
    let (method, owner) = segments.split_last()?;
    let is_method = is_lowercase(&method.ident) && !is_lowercase(&owner.last()?.ident);
    let owner =
        Path { leading_colon: path.leading_colon, segments: owner.iter().cloned().collect() };
    is_method.then(|| (owner, method.ident.clone()))
}

/// Tokens as a person would write them, for a message.
pub fn spelling(tokens: &impl ToTokens) -> String {
    let tight = [(" :: ", "::"), (" < ", "<"), (" >", ">"), (" ,", ","), ("& ", "&")];
    tight.iter().fold(tokens.to_token_stream().to_string(), |text, (loose, tight)| {
        text.replace(loose, tight)
    })
}
