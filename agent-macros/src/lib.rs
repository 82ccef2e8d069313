//! The macros of `typed-agent`. Use them through that crate, which re-exports them.
//!
//! Each macro parses, checks what spelling alone can tell, and generates data and a call. Questions
//! about types are left to rustc, through bounds that are placed on the user's own tokens.

mod agent;
mod attributes;
mod context;
mod declaration;
mod emit;
mod errors;
mod function;
mod generics;
mod item;
mod keys;
mod preview;
mod provides;
mod rustdoc;
mod serde_names;
mod source;
mod syntax;
mod tool;
mod workflow;

use proc_macro::TokenStream;
use syn::parse_macro_input;

/// Makes a sync or async function a tool that a model can call.
///
/// The doc comment is the tool's description, and those of the parameters describe its arguments.
/// The model gets no doctest, and no `# Errors`, `# Panics`, `# Safety` or `# Examples` section.
///
/// An optional first parameter, `RunContext<D>` or `&RunContext<D>`, gives the deps. The others are
/// any `Deserialize + JsonSchema` type or a shared reference to one (`&str`, `&[T]`), and take
/// serde and schemars attributes. The function returns any `Serialize` type, a `Result` of one
/// whose error is `Error + Send + Sync`, or a future of either.
///
/// The function stays callable. A struct of the same name stands for the tool: write
/// `tools = [name]` in `#[agent]`, and `.tool(name {})` on a builder. A generic tool takes its
/// types from the agent's deps, or as in `name::<Postgres>`.
///
/// | Key | Meaning |
/// |---|---|
/// | `name = "..."` | The name that the model sees. It may be a constant. |
/// | `description = "..."` | Replaces the doc comment. |
/// | `sequential` | Never runs beside another call of the same turn. |
/// | `timeout = "30s"` | The longest that a call may take, in `ms`, `s`, `m` or `h`, or as a `Duration`. |
/// | `retries = 3` | How often the model may correct a call of this tool. |
/// | `idempotent` | Safe to run again after a crash. |
/// | `approval` | Pauses the run before every call. |
/// | `approval = rule` | Pauses it if `rule`, which takes the tool's parameters by reference, returns `true`. A closure may name only those that it needs. |
/// | `crate = path` | The path of `typed_agent`, where it is renamed or re-exported. |
///
#[doc = include_str!("../doc/tool.md")]
#[proc_macro_attribute]
pub fn tool(keys: TokenStream, item: TokenStream) -> TokenStream {
    tool::expand(keys.into(), item.into()).into()
}

/// Makes the `#[tool]` methods of an `impl` block a set of tools that share the value's state.
///
/// The methods take `&self`, and are otherwise written like [`macro@tool`] functions. The block may
/// be generic, or the impl of a trait. List a value of the type, or an `Arc` of one, wherever a
/// tool goes. `prefix = "files"` names the tools `files_read` and so on, and `crate = path` gives
/// the path of a renamed `typed_agent`.
///
#[doc = include_str!("../doc/toolset.md")]
#[proc_macro_attribute]
pub fn toolset(keys: TokenStream, item: TokenStream) -> TokenStream {
    tool::set::expand(keys.into(), item.into()).into()
}

/// Declares an agent on a unit struct, and gives the struct `build()` and `builder()`.
///
/// Every key is optional, and its value may use `?`, whose error `build()` returns. A generic agent
/// is a struct with a `PhantomData`, and its keys may use its parameters.
///
/// | Key | Meaning |
/// |---|---|
/// | `model` | `"provider:name"`, or an expression that gives a model. |
/// | `deps` | The type that tools and instructions receive; `()` by default. |
/// | `output` | The type that a run returns; `String` by default. |
/// | `output_mode` | `tool` (the default), `native` or `prompted`. |
/// | `tools` | A list of `#[tool]` functions, and of expressions that give a tool or a toolset. |
/// | `required_tools` | Tools, methods of toolsets (`Files::read`) or names that must have returned before the model may answer. |
/// | `instructions` | A template, written out or from `include_str!`; other text; or a function or closure of the context. |
/// | `validators` | Functions or closures of the context and the output. |
/// | `hooks` | Values that implement `Hook`. |
/// | `retries`, `tool_retries`, `output_retries` | How often the model may correct itself. |
/// | `hosted_tools = [HostedTool::WebSearch]` | Tools that the provider runs. |
/// | `request_limit`, `tool_call_limit`, `token_limit`, `cost_limit` | Limits on one run. |
/// | `temperature`, `max_tokens` | Settings for the model. |
/// | `name` | The name in traces and errors; that of the struct by default. |
/// | `state`, `output_key` | The state of a [`macro@workflow`], and its field that receives the output. |
/// | `prompt`, `keeps_history` | As a step: a template for its user message, and whether it sees its earlier passes through a loop. |
/// | `crate` | The path of `typed_agent`, where it is renamed or re-exported. |
///
/// A function may be async, and may take no context. It, a hook and an agent among the tools may
/// ask for a part of the deps.
///
/// In a template, `{key}` shows a field of the deps: with `Display` if it has that, and otherwise
/// as JSON. `{key?}` shows an `Option` field, or nothing. With `state`, `{key}` reads the state and
/// `{deps.key}` the deps. `{{key}}` gives `{key}`. What only resembles a placeholder, such as
/// `{total:.2}`, does not compile, and all other braces are text.
///
#[doc = include_str!("../doc/agent.md")]
#[proc_macro_attribute]
pub fn agent(keys: TokenStream, item: TokenStream) -> TokenStream {
    agent::expand(keys.into(), item.into()).into()
}

/// Declares a workflow on a unit struct, and gives the struct `build()` and `builder()`.
///
/// `state` is the struct that the steps share, `deps` their deps (`()` by default), and `given`
/// lists the `Option` fields that the caller sets. `steps` lists agents, [`macro@step`] functions,
/// other workflows and these combinators, which nest:
///
/// | Form | Meaning |
/// |---|---|
/// | `[a, b]` | One after the other. |
/// | `parallel(a, b)` | Concurrently, each on a snapshot of the state. |
/// | `repeat(max = 3, steps = [a, b])` | Until a step leaves the loop, at most `max` times. `name = "..."` labels it. |
/// | `branch(when = rule, then = a, otherwise = b)` | By `rule`, a function or closure from `&State` to `bool`. `otherwise` is optional. |
/// | `map(over = list, item = x, result = y, into = results, limit = 4, steps = [a])` | For each item of a list, `limit` at a time. |
/// | `on(field = part, step = Other)` | Runs a step or a workflow whose whole state is that field. |
///
#[doc = include_str!("../doc/workflow.md")]
#[proc_macro_attribute]
pub fn workflow(keys: TokenStream, item: TokenStream) -> TokenStream {
    workflow::expand(keys.into(), item.into()).into()
}

/// Makes a sync or async function a step of a [`macro@workflow`].
///
/// `#[step(state = Trip, writes = [total, advice?])]` names the state and the fields that receive
/// the return value, which is a tuple if there are several. `advice?` marks a value that is an
/// `Option`. The value may come inside an `Outcome`, to add a message or leave a loop, and inside a
/// `Result`. The function may be generic, and `state` may use its parameters.
///
/// After an optional `RunContext`, each parameter reads the field of its name, by reference or as a
/// clone. An `Option` field must have been written, unless the parameter is an `Option` too.
///
#[doc = include_str!("../doc/step.md")]
#[proc_macro_attribute]
pub fn step(keys: TokenStream, item: TokenStream) -> TokenStream {
    workflow::step::expand(keys.into(), item.into()).into()
}

/// Lets tools ask for one field of the deps instead of the whole struct.
///
/// `#[provides]` on a field provides its type, and the content of an `Arc` or a `Box`.
/// `#[provides(Db, dyn Clock)]` provides the types that a
/// reference to the field coerces to. `#[provides(crate = path)]` on
/// the struct gives the path of a renamed `typed_agent`.
#[proc_macro_derive(Provides, attributes(provides))]
pub fn provides(item: TokenStream) -> TokenStream {
    provides::expand(&parse_macro_input!(item)).into()
}

/// Gives an output type a view that grows while the model writes it: `ReportPreview` for `Report`.
///
/// The view follows serde's `rename`, `rename_all`, `alias`, `skip`, `flatten` and `transparent`.
/// Enums and tuple structs appear once they are complete, and so does a field marked
/// `#[preview(whole)]`, whose type then needs no preview of its own. A field with
/// `deserialize_with` appears as its JSON.
///
/// The view is `Default` and `Debug`. On the type, `#[preview(derive = [Clone, PartialEq])]` adds
/// derives, and `#[preview(crate = path)]` gives the path of a renamed `typed_agent`.
#[proc_macro_derive(Preview, attributes(preview))]
pub fn preview(item: TokenStream) -> TokenStream {
    preview::expand(&parse_macro_input!(item)).into()
}
