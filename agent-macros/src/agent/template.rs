//! Splits instructions into text and `{key}` placeholders.
//!
//! Only a field name between braces is a placeholder, so JSON and code pass through as they are.
//! What only resembles a placeholder is refused, since the model would get it unfilled.

use proc_macro2::Span;
use syn::{Expr, Ident};

use crate::emit::blame;

pub enum Piece {
    Text(String),
    Key(Placeholder),
}

pub struct Placeholder {
    pub path: Vec<Ident>,
    pub optional: bool,
}

/// A brace that is text, and still waits for its partner.
enum Open<'a> {
    Single { followed_by: &'a str },
    Doubled,
}

/// `written` is the expression that gave `source`.
pub fn parse(source: &str, written: &Expr) -> syn::Result<Vec<Piece>> {
    // With the literal's own span, rustc would suggest replacing the whole string by a field name.
    let span = blame(written);
    let (mut pieces, mut text, mut open) = (Vec::new(), String::new(), Vec::new());
    let mut rest = source;
    while let Some(at) = rest.find(['{', '}']) {
        text.push_str(&rest[..at]);
        let (brace, after) = rest[at..].split_at(1);
        rest = after;
        if brace == "}" {
            if let Some(Open::Doubled) = open.pop() {
                rest = after.strip_prefix('}').unwrap_or(after);
            }
        } else if let Some(after) = after.strip_prefix('{') {
            open.push(Open::Doubled);
            rest = after;
        } else if let Some((placeholder, after)) = placeholder(after, span) {
            pieces.extend([Piece::Text(std::mem::take(&mut text)), Piece::Key(placeholder)]);
            rest = after;
            continue;
        } else if let Some(inside) = near_placeholder(after) {
            let key = leading_key(inside.trim_start()).trim_end_matches('.');
            let message = format!(
                "`{{{inside}}}` would reach the model as it stands, since a placeholder holds only the name of a field\n\
                write `{{{key}}}`, format the value in an instruction function, or write `{{{{{inside}}}}}` for text"
            );
            return Err(syn::Error::new_spanned(written, message));
        } else {
            open.push(Open::Single { followed_by: leading_key(after) });
        }
        text.push_str(brace);
    }
    for brace in open {
        if let Open::Single { followed_by: key } = brace
            && !key.is_empty()
        {
            let message = format!(
                "`{{{key}` is never closed; write `{{{key}}}`, or `{{{{` for a brace that is text"
            );
            return Err(syn::Error::new_spanned(written, message));
        }
    }
    pieces.push(Piece::Text(text + rest));
    Ok(pieces)
}

fn leading_key(text: &str) -> &str {
    let end =
        text.find(|c: char| !c.is_alphanumeric() && c != '_' && c != '.').unwrap_or(text.len());
    if text.starts_with(|c: char| c.is_alphabetic() || c == '_') { &text[..end] } else { "" }
}

fn placeholder(text: &str, span: Span) -> Option<(Placeholder, &str)> {
    let key = leading_key(text);
    let rest = &text[key.len()..];
    let optional = rest.starts_with('?');
    let rest = rest[usize::from(optional)..].strip_prefix('}')?;
    let field = |name: &str| {
        let mut ident: Ident =
            syn::parse_str(name).or_else(|_| syn::parse_str(&format!("r#{name}"))).ok()?;
        ident.set_span(span);
        Some(ident)
    };
    let path = key.split('.').map(field).collect::<Option<_>>()?;
    Some((Placeholder { path, optional }, rest))
}

/// What stands between braces, if it starts with a name and goes on as a format string or Rust
/// would: `{ name }`, `{total:.2}`, `{items[0]}`, `{user.name()}`. It is not `{x: 1}`, `{a,b}` or
/// `{yes|no}`.
fn near_placeholder(text: &str) -> Option<&str> {
    let inside = &text[..text.find('}')?];
    let trimmed = inside.trim_matches(' ');
    let key = leading_key(trimmed);
    let rest = &trimmed[key.len()..];
    let is_near = match rest.strip_prefix(':') {
        Some(spec) => is_format_spec(spec),
        None => rest.is_empty() || rest.starts_with(['?', '[', '(', '!', '-']),
    };
    let is_one_word = !rest.contains(|c: char| c.is_whitespace() || c == '{');
    (!key.is_empty() && is_near && is_one_word).then_some(inside)
}

/// Words make it something else, as in `{name:string}`, unless they name a width.
fn is_format_spec(spec: &str) -> bool {
    let letters = spec.chars().filter(|c| c.is_alphabetic()).count();
    !spec.contains(['"', '\'', '[']) && (letters <= 1 || spec.contains(['$', '%']))
}
