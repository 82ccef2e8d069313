//! Tools and sets of tools, with or without the macros.

mod call;
mod error;
pub(crate) mod large_results;
mod question;
mod render;
mod search;
mod set;

use std::sync::Arc;
use std::time::Duration;

pub(crate) use call::{Arguments, guarded, run_blocking};
pub(crate) use error::{Cause, Signal};
pub use error::{ModelRetry, ToolError};
use futures_util::future::BoxFuture;
pub use question::Question;
pub use render::IntoToolOutput;
pub(crate) use render::{render, rendered};
use schemars::JsonSchema;
pub(crate) use search::{SEARCH_TOOL, lists_found_tools};
use serde::de::DeserializeOwned;
use serde_json::Value;
pub use set::{IntoToolset, Toolset};

use crate::model::{ToolSpec, is_output_tool};
use crate::schema::{Origin, schema_of};
use crate::{Error, RunContext, ToolOutput, schema};

const LONGEST_NAME: usize = 64;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);

type Function<D> = dyn Fn(RunContext<D>, Arguments) -> BoxFuture<'static, Result<ToolOutput, ToolError>>
    + Send
    + Sync;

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
    /// It runs an agent or a workflow, which records its steps in the outer run and bounds its own waits.
    pub is_agent: bool,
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
        R: IntoToolOutput,
        F: Future<Output = Result<R, ToolError>> + Send + 'static,
    {
        Self::assemble(
            name.into(),
            description.into(),
            schema_of::<A>().as_value(),
            Origin::Derived,
            decoding(function),
        )
    }

    /// A sync tool. It runs on a blocking thread.
    pub fn sync<A, R>(
        name: impl Into<String>,
        description: impl Into<String>,
        function: impl Fn(RunContext<D>, A) -> Result<R, ToolError> + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema + Send + 'static,
        R: IntoToolOutput,
    {
        let function = Arc::new(function);
        Self::new(name, description, move |ctx, arguments| {
            let function = function.clone();
            run_blocking(move || function(ctx, arguments)?.into_tool_output())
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
        R: IntoToolOutput,
        F: Future<Output = Result<R, ToolError>> + Send + 'static,
    {
        Self::assemble(
            name.into(),
            description.into(),
            &schema,
            Origin::Written,
            decoding(function),
        )
    }

    pub(crate) fn from_parts(
        name: impl Into<String>,
        description: impl Into<String>,
        schema: schemars::Schema,
        function: impl Fn(RunContext<D>, Arguments) -> BoxFuture<'static, Result<ToolOutput, ToolError>>
        + Send
        + Sync
        + 'static,
    ) -> Self {
        Self::assemble(
            name.into(),
            description.into(),
            schema.as_value(),
            Origin::Derived,
            Arc::new(function),
        )
    }

    fn assemble(
        name: String,
        description: String,
        schema: &Value,
        origin: Origin,
        function: Arc<Function<D>>,
    ) -> Self {
        let original = (origin == Origin::Written).then(|| schema.clone());
        let (schema, defect) = match parameters(schema) {
            Ok(schema) => (schema, None),
            Err(defect) => (Value::Null, Some(defect.into())),
        };
        let spec = Arc::new(ToolSpec::normal(name, description, schema).written_as(original));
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

    /// How long a call may take; ten minutes by default.
    ///
    /// A call that takes longer may have taken effect, so the run pauses. If the tool is
    /// [`idempotent`](Self::idempotent), the model is told instead, which costs a retry.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.options.timeout = Some(timeout);
        // A limit on the whole call makes it one step.
        self.options.is_agent = false;
        self
    }

    /// Marks it as one that runs an agent or a workflow, which has limits on its own waits.
    pub(crate) fn nesting(self) -> Self {
        let mut tool = self.timeout(Duration::MAX);
        tool.options.is_agent = true;
        tool
    }

    /// How often in a row it may be sent back to the model, in place of the agent's `tool_retries`.
    #[must_use]
    pub fn retries(mut self, retries: u32) -> Self {
        self.options.retries = Some(retries);
        self
    }

    /// Allows a call that was interrupted or timed out to be run again unasked.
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

    /// Whether it is [`sequential`](Self::sequential).
    pub fn is_sequential(&self) -> bool {
        self.options.is_sequential
    }

    /// Whether it is [`idempotent`](Self::idempotent).
    pub fn is_idempotent(&self) -> bool {
        self.options.is_idempotent
    }

    /// Its name, description and schema.
    pub fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    /// The same tool, for agents whose dependencies contain its own.
    pub fn project<Outer: ?Sized + 'static>(self, part: fn(&Outer) -> &D) -> Tool<Outer> {
        let Self { spec, options, function } = self;
        let function =
            move |ctx: RunContext<Outer>, arguments| function(ctx.project(part), arguments);
        Tool { spec, options, function: Arc::new(function) }
    }

    /// Calls it as a run would, with JSON text: decoded, approved, timed, and with a panic caught.
    pub async fn run(
        &self,
        ctx: RunContext<D>,
        arguments: impl Into<String>,
    ) -> Result<ToolOutput, ToolError> {
        let lacks_approval = self.options.always_needs_approval && !ctx.position.is_approved;
        let arguments = Arguments {
            spec: self.spec.clone(),
            text: arguments.into(),
            lacks_approval,
            only_repairs: false,
        };
        let limit = self.options.timeout.unwrap_or(DEFAULT_TIMEOUT);
        let timed = async {
            tokio::time::timeout(limit, (self.function)(ctx, arguments))
                .await
                .map_err(|_| self.timed_out(limit))?
        };
        guarded(timed).await
    }

    /// Like [`run`](Self::run), for the result's text alone.
    pub async fn call(
        &self,
        ctx: RunContext<D>,
        arguments: impl Into<String>,
    ) -> Result<String, ToolError> {
        Ok(self.run(ctx, arguments).await?.text)
    }

    fn timed_out(&self, limit: Duration) -> ToolError {
        match self.options.is_idempotent {
            true => ModelRetry::new(TimedOut(limit).to_string()).into(),
            false => TimedOut(limit).into(),
        }
    }

    /// The clean JSON that the tool would be given. Only the tool knows its type's aliases, so it
    /// is asked, and does not run.
    pub(crate) async fn repair(&self, ctx: RunContext<D>, arguments: &str) -> Option<String> {
        let arguments = Arguments {
            spec: self.spec.clone(),
            text: arguments.into(),
            lacks_approval: true,
            only_repairs: true,
        };
        match guarded(async { (self.function)(ctx, arguments).await }).await.err()?.0 {
            Cause::Fatal(error) => Some(error.downcast::<call::Repaired>().ok()?.0),
            Cause::Signal(_) => None,
        }
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        check_definition(&self.spec, self.options.defect.as_deref())
    }
}

/// A call that is not idempotent passed its limit.
#[derive(Debug)]
struct TimedOut(Duration);

impl std::fmt::Display for TimedOut {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "The call passed its `timeout` of {:?}. It may or may not have taken effect.",
            self.0
        )
    }
}

impl std::error::Error for TimedOut {}

impl ToolError {
    pub(crate) fn is_timeout(&self) -> bool {
        matches!(&self.0, Cause::Fatal(error) if error.is::<TimedOut>())
    }
}

/// `function`, behind the decoding of its arguments.
fn decoding<
    D: ?Sized,
    A: DeserializeOwned,
    R: IntoToolOutput,
    F: Future<Output = Result<R, ToolError>> + Send + 'static,
>(
    function: impl Fn(RunContext<D>, A) -> F + Send + Sync + 'static,
) -> Arc<Function<D>> {
    Arc::new(move |ctx, arguments: Arguments| -> BoxFuture<'static, _> {
        let started = arguments.decode().map(|arguments| function(ctx, arguments));
        Box::pin(async move { started?.await?.into_tool_output() })
    })
}

fn parameters(schema: &Value) -> Result<Value, String> {
    let mut schema = schema::normalize(schema)?;
    let is_object =
        |schema: &Value| schema["type"] == "object" || schema.get("properties").is_some();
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
        Self {
            spec: self.spec.clone(),
            options: self.options.clone(),
            function: self.function.clone(),
        }
    }
}

impl<D: ?Sized> std::fmt::Debug for Tool<D> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Tool").field(&self.spec.name()).finish()
    }
}
