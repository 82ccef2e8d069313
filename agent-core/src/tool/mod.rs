//! Tools and sets of tools, with or without the macros.

mod call;
mod error;
mod set;

use std::sync::Arc;
use std::time::Duration;

pub(crate) use call::{Arguments, guarded, or_empty_object, render, render_owned, run_blocking};
pub(crate) use error::{Failure, Signal};
pub use error::{ModelRetry, ToolError};
use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
pub use set::{IntoToolset, Toolset};

use crate::model::ToolSpec;
use crate::output::is_output_tool;
use crate::schema::schema_of;
use crate::{Error, RunContext, schema};

const LONGEST_NAME: usize = 64;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);

type Function<D> = dyn Fn(RunContext<D>, Arguments) -> BoxFuture<'static, Result<String, ToolError>> + Send + Sync;

/// A function that a model can call. [`#[tool]`](macro@crate::tool) makes one from a signature.
///
/// ```
/// use typed_agent::{RunContext, Tool};
///
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Pair { a: i64, b: i64 }
///
/// let add = Tool::new("add", "Adds two numbers.", |_: RunContext, Pair { a, b }| async move { Ok(a + b) });
/// ```
pub struct Tool<D: ?Sized = ()> {
    pub(crate) spec: Arc<ToolSpec>,
    pub(crate) options: Options,
    function: Arc<Function<D>>,
}

#[derive(Clone, Default)]
pub(crate) struct Options {
    pub is_sequential: bool,
    pub is_idempotent: bool,
    pub retries: Option<u32>,
    timeout: Option<Duration>,
    always_needs_approval: bool,
    may_need_approval: bool,
    /// Why the schema is unusable. It is kept for `build()` to report.
    defect: Option<Arc<str>>,
}

impl<D: ?Sized + 'static> Tool<D> {
    /// An async tool. The fields of the struct `A` are its parameters.
    pub fn new<A, R, F>(
        name: impl Into<String>,
        description: impl Into<String>,
        function: impl Fn(RunContext<D>, A) -> F + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema,
        R: Serialize + 'static,
        F: Future<Output = Result<R, ToolError>> + Send + 'static,
    {
        Self::from_schema(name, description, schema_of::<A>().to_value(), function)
    }

    /// A sync tool. It runs on a blocking thread.
    pub fn sync<A, R>(
        name: impl Into<String>,
        description: impl Into<String>,
        function: impl Fn(RunContext<D>, A) -> Result<R, ToolError> + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema + Send + 'static,
        R: Serialize + 'static,
    {
        let function = Arc::new(function);
        Self::new(name, description, move |ctx, arguments| {
            let function = function.clone();
            run_blocking(move || render_owned(function(ctx, arguments)?))
        })
    }

    /// A tool made at run time. Its arguments, usually a `serde_json::Value`, have passed `schema`.
    pub fn from_schema<A, R, F>(
        name: impl Into<String>,
        description: impl Into<String>,
        schema: Value,
        function: impl Fn(RunContext<D>, A) -> F + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned,
        R: Serialize + 'static,
        F: Future<Output = Result<R, ToolError>> + Send + 'static,
    {
        let function = move |ctx, arguments: Arguments| -> BoxFuture<'static, _> {
            let started = arguments.decode().map(|arguments| function(ctx, arguments));
            Box::pin(async move { render_owned(started?.await?) })
        };
        Self::assemble(name.into(), description.into(), &schema, Arc::new(function))
    }

    pub(crate) fn from_parts(
        name: impl Into<String>,
        description: impl Into<String>,
        schema: schemars::Schema,
        function: impl Fn(RunContext<D>, Arguments) -> BoxFuture<'static, Result<String, ToolError>> + Send + Sync + 'static,
    ) -> Self {
        Self::assemble(name.into(), description.into(), schema.as_value(), Arc::new(function))
    }

    fn assemble(name: String, description: String, schema: &Value, function: Arc<Function<D>>) -> Self {
        let (schema, defect) = match parameters(schema) {
            Ok(schema) => (schema, None),
            Err(defect) => (Value::Null, Some(defect.into())),
        };
        let spec = Arc::new(ToolSpec::new(name, description, schema));
        Self { spec, options: Options { defect, ..Options::default() }, function }
    }

    /// Has `build()` refuse the tool, if there is a reason.
    pub(crate) fn with_defect(mut self, reason: Option<String>) -> Self {
        self.options.defect = self.options.defect.or(reason.map(Into::into));
        self
    }

    /// Runs it alone: after the earlier calls of its turn, and before the later ones.
    #[must_use]
    pub fn sequential(mut self) -> Self {
        self.options.is_sequential = true;
        self
    }

    /// How long a call may take; ten minutes by default. The model is told of a timeout, which costs a retry.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.options.timeout = Some(timeout);
        self
    }

    /// How often in a row it may be sent back to the model, in place of the agent's `tool_retries`.
    #[must_use]
    pub fn retries(mut self, retries: u32) -> Self {
        self.options.retries = Some(retries);
        self
    }

    /// Allows a call that a crash interrupted to be run again unasked.
    #[must_use]
    pub fn idempotent(mut self) -> Self {
        self.options.is_idempotent = true;
        self
    }

    /// Pauses the run before every call, until it is approved.
    #[must_use]
    pub fn approval(mut self) -> Self {
        self.options.always_needs_approval = true;
        self.may_need_approval()
    }

    /// Pauses the run before each call for which `rule` is true, until it is approved.
    #[must_use]
    pub fn approval_if<A: DeserializeOwned>(
        self,
        rule: impl Fn(&RunContext<D>, &A) -> bool + Send + Sync + 'static,
    ) -> Self {
        let inner = self.function.clone();
        let function = move |ctx: RunContext<D>, mut arguments: Arguments| match arguments.peek() {
            Ok(decoded) => {
                arguments.lacks_approval |= !ctx.position.is_approved && rule(&ctx, &decoded);
                inner(ctx, arguments)
            }
            Err(error) => Box::pin(async { Err(error) }),
        };
        Self { function: Arc::new(function), ..self }.may_need_approval()
    }

    #[doc(hidden)]
    #[must_use]
    pub fn may_need_approval(mut self) -> Self {
        self.options.may_need_approval = true;
        self
    }

    /// Whether it has an approval rule.
    pub fn needs_approval(&self) -> bool {
        self.options.may_need_approval
    }

    /// Its name, description and schema.
    pub fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    /// The same tool, for agents whose dependencies contain its own.
    pub fn project<Outer: ?Sized + 'static>(self, part: fn(&Outer) -> &D) -> Tool<Outer> {
        let Self { spec, options, function } = self;
        let function = move |ctx: RunContext<Outer>, arguments| function(ctx.project(part), arguments);
        Tool { spec, options, function: Arc::new(function) }
    }

    /// Calls it as a run would, with JSON text: decoded, approved, timed, and with a panic caught.
    pub async fn call(&self, ctx: RunContext<D>, arguments: impl Into<String>) -> Result<String, ToolError> {
        let lacks_approval = self.options.always_needs_approval && !ctx.position.is_approved;
        let arguments = Arguments { spec: self.spec.clone(), text: arguments.into(), lacks_approval };
        let limit = self.options.timeout.unwrap_or(DEFAULT_TIMEOUT);
        let timed =
            async { tokio::time::timeout(limit, (self.function)(ctx, arguments)).await.map_err(|_| timed_out(limit))? };
        guarded(timed).await
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        check_definition(&self.spec, self.options.defect.as_deref())
    }
}

fn timed_out(limit: Duration) -> ToolError {
    ModelRetry::new(format!("The call passed its `timeout` of {limit:?}. It may or may not have taken effect.")).into()
}

fn parameters(schema: &Value) -> Result<Value, String> {
    let mut schema = schema::normalize(schema)?;
    let is_object = |schema: &Value| schema["type"] == "object" || schema.get("properties").is_some();
    let variants = schema::list(&schema, "anyOf");
    if !is_object(&schema) && (variants.is_empty() || !variants.iter().all(is_object)) {
        return Err("its arguments must be a struct or an object schema".into());
    }
    let is_union = !variants.is_empty();
    schema["type"] = "object".into();
    if schema.get("properties").is_none() {
        // Providers want the list, and would take an empty one for a tool without arguments.
        if !is_union && schema.get("additionalProperties").is_none() {
            schema["additionalProperties"] = true.into();
        }
        schema["properties"] = schema::Object::new().into();
    }
    Ok(schema)
}

fn check_definition(spec: &ToolSpec, defect: Option<&str>) -> Result<(), Error> {
    let name = spec.name();
    let is_legal = name.len() <= LONGEST_NAME
        && name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    let problem = if !is_legal {
        "a name has at most 64 ASCII letters, digits, `_` and `-`, and starts with a letter or `_`"
    } else if is_output_tool(name) {
        "the name belongs to the output tool; rename it"
    } else if spec.description().trim().is_empty() {
        "it has no description"
    } else if let Some(defect) = defect {
        defect
    } else {
        return spec.decoder().map(drop);
    };
    Err(Error::config(format!("the tool `{name}` cannot be used: {problem}")))
}

impl<D: ?Sized> Clone for Tool<D> {
    fn clone(&self) -> Self {
        Self { spec: self.spec.clone(), options: self.options.clone(), function: self.function.clone() }
    }
}

impl<D: ?Sized> std::fmt::Debug for Tool<D> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Tool").field(&self.spec.name()).finish()
    }
}
