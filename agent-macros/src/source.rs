//! What the macros read from the files of the crate that they expand in.

use std::path::PathBuf;
use std::{env, fs};

use proc_macro2::Span;
use syn::{Expr, Ident, Lit, Macro};

use crate::keys::comma_separated;
use crate::syntax::bare_expr;

/// The text of a string literal, or of `include_str!`, `concat!` and `env!` around such.
///
/// `None` for any other expression, and for a file that cannot be read.
pub fn text_of(expr: &Expr) -> Option<String> {
    match bare_expr(expr) {
        Expr::Lit(literal) => match &literal.lit {
            Lit::Str(text) => Some(text.value()),
            _ => None,
        },
        Expr::Macro(call) => expanded(&call.mac),
        _ => None,
    }
}

fn expanded(call: &Macro) -> Option<String> {
    let name = &call.path.segments.last()?.ident;
    let arguments = call.parse_body_with(comma_separated::<Expr>).ok()?;
    match name.to_string().as_str() {
        "concat" => arguments.iter().map(concatenated).collect(),
        "env" => env::var(text_of(arguments.first()?)?).ok(),
        "include_str" => {
            let folder = file_of(name.span())?.parent()?.to_owned();
            fs::read_to_string(folder.join(text_of(arguments.first()?)?)).ok()
        }
        _ => None,
    }
}

fn concatenated(piece: &Expr) -> Option<String> {
    let Expr::Lit(literal) = bare_expr(piece) else { return text_of(piece) };
    match &literal.lit {
        Lit::Char(letter) => Some(letter.value().to_string()),
        Lit::Int(number) => Some(number.base10_digits().to_owned()),
        Lit::Float(number) => Some(number.base10_digits().to_owned()),
        Lit::Bool(truth) => Some(truth.value.to_string()),
        _ => text_of(piece),
    }
}

fn file_of(span: Span) -> Option<PathBuf> {
    span.unwrap().local_file()
}

/// Whether a function with no `self` stands in an `impl` block, which its tokens cannot tell.
///
/// This goes by indentation and only improves an error, so it says no when in doubt.
pub fn is_in_impl_block(function: &Ident) -> bool {
    enclosing_line(function).is_some_and(|line| {
        (line.starts_with("impl ") || line.starts_with("impl<"))
            && !line.contains('}')
            && !line.contains("fn ")
    })
}

/// The nearest line above the function that is indented less.
fn enclosing_line(function: &Ident) -> Option<String> {
    let indentation = |line: &str| line.len() - line.trim_start().len();
    // Most functions are not indented, and need no file to be read.
    if Span::call_site().unwrap().column() <= 1 {
        return None;
    }
    let source = fs::read_to_string(file_of(function.span())?).ok()?;
    let lines = Vec::from_iter(source.lines().take(function.span().unwrap().line()));
    let (own, above) =
        lines.split_last().filter(|(own, _)| own.contains(&format!("fn {function}")))?;
    let is_part_of_a_header = |line: &str| matches!(line.trim(), "" | "{" | "where");
    let outer = above
        .iter()
        .rfind(|line| !is_part_of_a_header(line) && indentation(line) < indentation(own))?;
    Some(outer.trim().to_owned())
}
