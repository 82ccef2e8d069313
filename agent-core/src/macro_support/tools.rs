//! Makes a `Tool` of what `#[tool]` generates.

use std::marker::PhantomData;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use schemars::Schema;

use super::argument::{Derived, Rejected, ToolArgument, rejected};
use super::constraints::{Inlined, misplaced};
use super::parameters::{List, Named, Parameters};
use super::returns::{Caller, on_blocking_thread};
use crate::schema::schema_of;
use crate::tool::Arguments;
use crate::{RunContext, Tool, ToolError, ToolOutput};

/// A tool's parameters: one type gives both the schema and the decoder.
pub trait Signature: 'static {
    type Values;

    /// The schema, and why it is unusable if it is.
    fn schema(&self) -> (Schema, Option<String>);
    fn decode(arguments: &Arguments) -> Result<Self::Values, ToolError>;
}

pub struct ByList<P, L>(PhantomData<(P, L)>);

impl<P: Parameters, L: List> Signature for ByList<P, L> {
    type Values = L::Values;

    fn schema(&self) -> (Schema, Option<String>) {
        (schema_of::<Named<P, L>>(), None)
    }

    fn decode(arguments: &Arguments) -> Result<L::Values, ToolError> {
        arguments.decode::<Named<P, L>>().map(|named| named.0)
    }
}

pub fn listed<P, L>(_names: P, _types: L) -> ByList<P, L> {
    ByList(PhantomData)
}

impl<A: ToolArgument> Signature for Derived<A> {
    type Values = A;

    fn schema(&self) -> (Schema, Option<String>) {
        let schema = if self.0.is_empty() { schema_of::<A>() } else { schema_of::<Inlined<A>>() };
        let defect = misplaced(self.0, &schema);
        (schema, defect)
    }

    fn decode(arguments: &Arguments) -> Result<A, ToolError> {
        arguments.decode()
    }
}

impl<A: 'static> Signature for Rejected<A> {
    type Values = A;

    fn schema(&self) -> (Schema, Option<String>) {
        rejected()
    }

    fn decode(_: &Arguments) -> Result<A, ToolError> {
        rejected()
    }
}

type Call = BoxFuture<'static, Result<ToolOutput, ToolError>>;

pub fn async_tool<D: ?Sized + 'static, S: Signature>(
    name: &str,
    description: &str,
    signature: S,
    function: impl Fn(RunContext<D>, S::Values) -> Call + Send + Sync + 'static,
) -> Tool<D> {
    let (schema, defect) = signature.schema();
    let tool =
        Tool::from_parts(name, description, schema, move |context, arguments| {
            match S::decode(&arguments) {
                Ok(values) => function(context, values),
                Err(error) => failed(error),
            }
        });
    tool.with_defect(defect)
}

pub fn sync_tool<D: ?Sized + 'static, S: Signature<Values: Send>>(
    name: &str,
    description: &str,
    signature: S,
    function: impl Fn(RunContext<D>, S::Values, Caller) -> Result<ToolOutput, ToolError>
    + Send
    + Sync
    + 'static,
) -> Tool<D> {
    let function = Arc::new(function);
    async_tool(name, description, signature, move |context, values| {
        let function = Arc::clone(&function);
        blocking(Box::new(move |caller| function(context, values, caller)))
    })
}

// These two are not generic, so that they compile once and not once for each tool.

fn failed(error: ToolError) -> Call {
    Box::pin(async { Err(error) })
}

fn blocking(work: Box<dyn FnOnce(Caller) -> Result<ToolOutput, ToolError> + Send>) -> Call {
    Box::pin(on_blocking_thread(work))
}
