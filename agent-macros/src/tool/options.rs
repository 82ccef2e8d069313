//! The keys of `#[tool(...)]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Expr, LitStr, Path};

use crate::emit::Runtime;
use crate::errors::Errors;
use crate::keys::read_keys;

const KEYS: &[&str] = &["name", "description", "sequential", "timeout", "retries", "idempotent", "approval", "crate"];
const LONGEST_NAME: usize = 64;

#[derive(Default)]
pub struct Options {
    pub name: Option<LitStr>,
    pub description: Option<Expr>,
    pub approval_rule: Option<Path>,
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
                    let millis = milliseconds(&key.value("\"30s\"")?)?;
                    options.settings.extend(quote!(.timeout(::core::time::Duration::from_millis(#millis))));
                }
                "retries" => {
                    let count: Expr = key.value("3")?;
                    options.settings.extend(quote!(.retries(#count)));
                }
                "approval" if key.has_value() => {
                    let rule: Expr = key.value("rule_function")?;
                    let Expr::Path(rule) = rule else {
                        let message = "`approval` takes the name of a function that has the tool's parameters, each by reference, and returns `bool`";
                        return Err(syn::Error::new_spanned(rule, message));
                    };
                    options.approval_rule = Some(rule.path);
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
        .find_map(|(unit, scale)| text.strip_suffix(unit)?.trim().parse::<u64>().ok()?.checked_mul(scale))
        .filter(|millis| *millis > 0)
        .ok_or_else(|| {
            let message = r#"a timeout is a whole number above zero and a unit: "500ms", "30s", "2m" or "1h""#;
            syn::Error::new(literal.span(), message)
        })
}

/// Why a provider would refuse this tool name, if one would.
pub fn name_problem(name: &str) -> Option<String> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    if let Some(bad) = name.chars().find(|c| !allowed(*c)) {
        Some(format!("providers refuse {bad:?} in a tool name, which holds only ASCII letters, digits, `_` and `-`"))
    } else if !name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
        Some("a tool name must start with a letter or `_`".to_owned())
    } else if name.len() > LONGEST_NAME {
        Some(format!("providers refuse a tool name of {} characters; the most is {LONGEST_NAME}", name.len()))
    } else if name == "final_result" || name.starts_with("final_result_") {
        Some(format!("`{name}` is reserved for the tool that carries the agent's output"))
    } else {
        None
    }
}
