//! Makes a `Tool` of what `#[tool]` generates.

use std::marker::PhantomData;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use schemars::Schema;

use super::argument::{Argument, Rejected, ToolArgument, rejected};
use super::parameters::{List, Named, Parameters};
use crate::schema::schema_of;
use crate::tool::{Arguments, run_blocking};
use crate::{RunContext, Tool, ToolError};

/// A tool's parameters: one type gives both the schema and the decoder.
pub trait Signature: 'static {
    type Values;

    fn schema() -> Schema;
    fn decode(arguments: &Arguments) -> Result<Self::Values, ToolError>;
}

pub struct ByList<P, L>(PhantomData<(P, L)>);

impl<P: Parameters, L: List> Signature for ByList<P, L> {
    type Values = L::Values;

    fn schema() -> Schema {
        schema_of::<Named<P, L>>()
    }

    fn decode(arguments: &Arguments) -> Result<L::Values, ToolError> {
        arguments.decode::<Named<P, L>>().map(|named| named.0)
    }
}

pub fn listed<P, L>(_names: P, _types: L) -> ByList<P, L> {
    ByList(PhantomData)
}

impl<A: ToolArgument> Signature for Argument<A> {
    type Values = A;

    fn schema() -> Schema {
        schema_of::<A>()
    }

    fn decode(arguments: &Arguments) -> Result<A, ToolError> {
        arguments.decode()
    }
}

impl<A: 'static> Signature for Rejected<A> {
    type Values = A;

    fn schema() -> Schema {
        rejected()
    }

    fn decode(_: &Arguments) -> Result<A, ToolError> {
        rejected()
    }
}

type Call = BoxFuture<'static, Result<String, ToolError>>;

pub fn async_tool<D: 'static, S: Signature>(
    name: &str,
    description: &str,
    _signature: S,
    function: impl Fn(RunContext<D>, S::Values) -> Call + Send + Sync + 'static,
) -> Tool<D> {
    Tool::from_parts(name, description, S::schema(), move |context, arguments| match S::decode(&arguments) {
        Ok(values) => function(context, values),
        Err(error) => failed(error),
    })
}

pub fn sync_tool<D: 'static, S: Signature<Values: Send>>(
    name: &str,
    description: &str,
    signature: S,
    function: impl Fn(RunContext<D>, S::Values) -> Result<String, ToolError> + Send + Sync + 'static,
) -> Tool<D> {
    let function = Arc::new(function);
    async_tool(name, description, signature, move |context, values| {
        let function = Arc::clone(&function);
        on_blocking_thread(Box::new(move || function(context, values)))
    })
}

// These two are not generic, so that they compile once and not once for each tool.

fn failed(error: ToolError) -> Call {
    Box::pin(async { Err(error) })
}

fn on_blocking_thread(work: Box<dyn FnOnce() -> Result<String, ToolError> + Send>) -> Call {
    Box::pin(run_blocking(work))
}
