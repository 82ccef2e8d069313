//! The keys of `#[tool(...)]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Expr, LitStr};

use crate::emit::Runtime;
use crate::errors::Errors;
use crate::keys::read_keys;
use crate::syntax::{bare_expr, string_literal};

const KEYS: &[&str] =
    &["name", "description", "sequential", "timeout", "retries", "idempotent", "approval", "crate"];
const TIMEOUT_FORM: &str = r#"a timeout is a `Duration`, or a whole number above zero and a unit: "500ms", "30s", "2m" or "1h""#;

#[derive(Default)]
pub struct Options {
    pub name: Option<Expr>,
    pub description: Option<Expr>,
    pub approval_rule: Option<Expr>,
    pub runtime: Runtime,
    /// Calls of `Tool`'s own option methods.
    pub settings: TokenStream,
}

impl Options {
    pub fn read(tokens: TokenStream, errors: &mut Errors) -> Self {
        let mut options = Self::default();
        read_keys(tokens, KEYS, errors, |name, key| {
            let method = &key.name;
            match name {
                "name" => options.name = Some(key.value("\"tool_name\"")?),
                "description" => options.description = Some(key.value("\"What it does.\"")?),
                "crate" => options.runtime.read(key)?,
                "timeout" => {
                    let value: Expr = key.value("\"30s\"")?;
                    let duration = match (string_literal(&value), bare_expr(&value)) {
                        (Some(text), _) => milliseconds(text)
                            .map(|ms| quote!(::core::time::Duration::from_millis(#ms)))?,
                        (None, Expr::Lit(_)) => {
                            return Err(syn::Error::new_spanned(value, TIMEOUT_FORM));
                        }
                        (None, _) => quote!(#value),
                    };
                    options.settings.extend(quote!(.timeout(#duration)));
                }
                "retries" => {
                    let count: Expr = key.value("3")?;
                    options.settings.extend(quote!(.retries(#count)));
                }
                "approval" if key.has_value() => {
                    let rule: Expr = key.value("rule_function")?;
                    if !matches!(bare_expr(&rule), Expr::Path(_) | Expr::Closure(_)) {
                        let message = "`approval` takes a function or a closure that has the tool's parameters, each by reference, and returns `bool`";
                        return Err(syn::Error::new_spanned(rule, message));
                    }
                    options.approval_rule = Some(rule);
                    options.settings.extend(quote!(.may_need_approval()));
                }
                _ => {
                    key.flag()?;
                    options.settings.extend(quote!(.#method()));
                }
            }
            Ok(())
        });
        options
    }
}

fn milliseconds(literal: &LitStr) -> syn::Result<u64> {
    let text = literal.value();
    [("ms", 1), ("s", 1_000), ("m", 60_000), ("h", 3_600_000)]
        .into_iter()
        .find_map(|(unit, scale)| {
            text.strip_suffix(unit)?.trim().parse::<u64>().ok()?.checked_mul(scale)
        })
        .filter(|millis| *millis > 0)
        .ok_or_else(|| syn::Error::new(literal.span(), TIMEOUT_FORM))
}
