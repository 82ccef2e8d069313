//! The keys of `#[agent(...)]`.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{Expr, Ident, Type};

use super::template::{self, Piece};
use crate::declaration::owned_deps;
use crate::emit::Runtime;
use crate::errors::{Errors, unknown};
use crate::keys::{Conditional, read_keys};
use crate::source::text_of;
use crate::syntax::{bare_expr, is_constant, string_literal};

const KEYS: &[&str] = &[
    "model",
    "deps",
    "output",
    "output_mode",
    "output_tools",
    "text_output",
    "tools",
    "required_tools",
    "hosted_tools",
    "instructions",
    "validators",
    "hooks",
    "handoffs",
    "retries",
    "tool_retries",
    "output_retries",
    "request_limit",
    "tool_call_limit",
    "token_limit",
    "cost_limit",
    "result_limit",
    "temperature",
    "max_tokens",
    "name",
    "state",
    "output_key",
    "prompt",
    "keeps_history",
    "crate",
];
const PROVIDERS: &[&str] = &[
    "ollama",
    "openai-chat",
    "openai",
    "anthropic",
    "google",
    "openrouter",
    "groq",
    "deepseek",
    "mistral",
    "xai",
    "azure",
    "azure-chat",
    "llamacpp",
    "vllm",
    "bedrock",
    "vertex",
];

pub enum Instructions {
    /// With the expression that gave its text.
    Template(Vec<Piece>, Expr),
    /// A function, or text that the macro cannot read.
    Computed(Expr),
}

#[derive(Default)]
pub struct Options {
    pub runtime: Runtime,
    pub deps: Option<Type>,
    pub output: Option<Type>,
    pub state: Option<Type>,
    pub output_key: Option<Ident>,
    /// A step's user message, with the expression that gave its text.
    pub prompt: Option<(Vec<Piece>, Expr)>,
    pub keeps_history: bool,
    pub tools: Vec<Conditional<Expr>>,
    pub required_tools: Vec<Expr>,
    pub output_tools: Vec<Conditional<syn::Path>>,
    pub validators: Vec<Conditional<Expr>>,
    pub hooks: Vec<Conditional<Expr>>,
    pub handoffs: Vec<Conditional<syn::Type>>,
    pub instructions: Option<Instructions>,
    output_mode: Option<Expr>,
    /// Keys that are a method of the builder, with its argument.
    plain: Vec<(Ident, Expr)>,
}

impl Options {
    pub fn read(tokens: TokenStream, errors: &mut Errors) -> Self {
        let mut options = Self::default();
        let mut of_steps = None;
        read_keys(tokens, KEYS, errors, |name, key| {
            if matches!(name, "prompt" | "keeps_history") {
                of_steps = Some(key.name.clone());
            }
            match name {
                "crate" => options.runtime.read(key)?,
                "deps" => options.deps = Some(key.value("MyDeps")?),
                "output" => options.output = Some(key.value("MyOutput")?),
                "state" => options.state = Some(key.value("MyState")?),
                "output_key" => options.output_key = Some(key.value("field_name")?),
                "prompt" => options.prompt = Some(prompt(key.value("\"{question}\"")?)?),
                "keeps_history" => options.keeps_history = key.flag()?,
                "output_mode" => options.output_mode = Some(output_mode(key.value("native")?)?),
                "tools" => options.tools = key.list("first_tool, second_tool")?,
                "required_tools" => options.required_tools = key.list("first_tool")?,
                "output_tools" => options.output_tools = key.list("submit")?,
                "text_output" => options.plain.push((key.name.clone(), key.value("Reply::Chat")?)),
                "validators" => options.validators = key.list("check_output")?,
                "hooks" => options.hooks = key.list("FirstHook")?,
                "handoffs" => options.handoffs = key.list("OtherAgent")?,
                "instructions" => {
                    let value = key.value("\"You are ...\"")?;
                    options.instructions = Some(match text_of(&value) {
                        Some(text) => {
                            Instructions::Template(template::parse(&text, &value)?, value)
                        }
                        None => Instructions::Computed(value),
                    });
                }
                "model" => {
                    options.plain.push((key.name.clone(), model(key.value("\"provider:name\"")?)?))
                }
                "hosted_tools" => {
                    options.plain.push((key.name.clone(), key.value("[HostedTool::WebSearch]")?))
                }
                "name" => options.plain.push((key.name.clone(), key.value("\"support\"")?)),
                _ => options.plain.push((key.name.clone(), key.value("3")?)),
            }
            Ok(())
        });
        if let (Some(key), None, true) = (&options.output_key, &options.state, errors.is_empty()) {
            errors
                .at(key, "`output_key` names a field of a workflow's state; add `state = MyState`");
        }
        if let (Some(key), None, true) = (of_steps, &options.state, errors.is_empty()) {
            errors.at(&key, format!("`{key}` is for a step of a workflow; add `state = MyState`"));
        }
        options.deps = options.deps.map(|deps| owned_deps(deps, errors));
        // `retries` sets both budgets, so it must not overwrite the keys that set one.
        options.plain.sort_by_key(|(name, _)| name != "retries");
        options
    }

    pub fn deps(&self) -> TokenStream {
        self.deps.as_ref().map_or_else(|| quote!(()), ToTokens::to_token_stream)
    }

    pub fn output(&self) -> TokenStream {
        self.output
            .as_ref()
            .map_or_else(|| quote!(::std::string::String), ToTokens::to_token_stream)
    }

    /// Calls on the builder for the keys that need no more than that.
    pub fn settings(&self) -> TokenStream {
        let runtime = &self.runtime;
        let plain = self.plain.iter().map(|(method, value)| quote!(.#method(#value)));
        let mode = self.output_mode.iter();
        let mode = quote!(#(.output_mode({ #[allow(unused_imports)] use #runtime::OutputMode as __OutputMode; #mode }))*);
        quote!(#(#plain)* #mode)
    }
}

fn prompt(value: Expr) -> syn::Result<(Vec<Piece>, Expr)> {
    let advice = "write a step's prompt as a template, such as \"{question}\"";
    let text = text_of(&value).ok_or_else(|| syn::Error::new_spanned(&value, advice))?;
    Ok((template::parse(&text, &value)?, value))
}

/// One of three words, or else an expression that gives an `OutputMode`.
fn output_mode(value: Expr) -> syn::Result<Expr> {
    let word = match (string_literal(&value), bare_expr(&value)) {
        (Some(text), _) => text.value(),
        (None, Expr::Path(path)) => match path.path.get_ident().filter(|_| !is_constant(&value)) {
            Some(word) => word.to_string(),
            None => return Ok(value),
        },
        _ => return Ok(value),
    };
    let variant = match word.as_str() {
        "tool" => format_ident!("Tool"),
        "native" => format_ident!("Native"),
        "prompted" => format_ident!("Prompted"),
        _ => {
            return Err(syn::Error::new_spanned(
                value,
                unknown("output mode", &word, &["tool", "native", "prompted"]),
            ));
        }
    };
    Ok(syn::parse_quote!(__OutputMode::#variant))
}

fn model(value: Expr) -> syn::Result<Expr> {
    let Some(literal) = string_literal(&value) else { return Ok(value) };
    let text = literal.value();
    let is_provider = |(provider, _): &(&str, &str)| PROVIDERS.contains(provider);
    let problem = match text.split_once(':') {
        _ if let Some((provider, name)) = text.split_once('/').filter(is_provider) => {
            format!("a model is written `provider:name`; write \"{provider}:{name}\"")
        }
        None => format!("a model is written `provider:name`, such as \"ollama:{text}\""),
        Some((provider, _)) if !PROVIDERS.contains(&provider) => {
            unknown("provider", provider, PROVIDERS)
        }
        Some((provider, name)) if name.trim().is_empty() => {
            format!("write the model's name after `{provider}:`")
        }
        Some(_) => return Ok(value),
    };
    Err(syn::Error::new(literal.span(), problem))
}
