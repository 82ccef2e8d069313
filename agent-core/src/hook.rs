//! Code that runs around a run's requests and calls.

use futures_util::future::BoxFuture;

use crate::context::Erased;
use crate::model::{Request, Response};
use crate::tool::guarded;
use crate::{Message, RunContext, ToolCall, ToolError};

/// Guardrails, audit, and history that fits. Implement the methods that you need.
///
/// An error ends the run, except that a [`ModelRetry`](crate::ModelRetry) around a tool goes back
/// to the model.
///
/// ```
/// use typed_agent::{Hook, ModelRetry, RunContext, ToolCall, ToolError};
///
/// struct ReadOnly;
///
/// impl Hook for ReadOnly {
///     async fn before_tool(&self, _: &RunContext, call: &ToolCall) -> Result<(), ToolError> {
///         if call.name.starts_with("delete") {
///             return Err(ModelRetry::new("This session is read-only.").into());
///         }
///         Ok(())
///     }
/// }
/// ```
#[expect(unused_variables)]
pub trait Hook<D: ?Sized = ()>: Send + Sync + 'static {
    /// Before each request: `Some` replaces what the model is sent, from now on.
    ///
    /// The run keeps the whole conversation, and repairs calls that were parted from their results.
    fn rewrite_history(
        &self,
        ctx: &RunContext<D>,
        messages: &[Message],
    ) -> impl Future<Output = Result<Option<Vec<Message>>, ToolError>> + Send {
        async { Ok(None) }
    }

    /// Before each request.
    fn before_request(
        &self,
        ctx: &RunContext<D>,
        request: Request<'_>,
    ) -> impl Future<Output = Result<(), ToolError>> + Send {
        async { Ok(()) }
    }

    /// After each reply, which it may change. A stream has already shown the reply's text.
    fn after_response(
        &self,
        ctx: &RunContext<D>,
        response: &mut Response,
    ) -> impl Future<Output = Result<(), ToolError>> + Send {
        async { Ok(()) }
    }

    /// Before each call, whose arguments have not been decoded yet.
    fn before_tool(
        &self,
        ctx: &RunContext<D>,
        call: &ToolCall,
    ) -> impl Future<Output = Result<(), ToolError>> + Send {
        async { Ok(()) }
    }

    /// After each call that returned. It may change the result.
    fn after_tool(
        &self,
        ctx: &RunContext<D>,
        call: &ToolCall,
        result: &mut String,
    ) -> impl Future<Output = Result<(), ToolError>> + Send {
        async { Ok(()) }
    }
}

pub(crate) enum Moment<'a> {
    History(&'a [Message], &'a mut Option<Vec<Message>>),
    Request(Request<'a>),
    Response(&'a mut Response),
    BeforeTool(&'a ToolCall),
    AfterTool(&'a ToolCall, &'a mut String),
}

pub(crate) trait ErasedHook: Send + Sync {
    fn run<'a>(
        &'a self,
        ctx: &'a RunContext<Erased>,
        moment: Moment<'a>,
    ) -> BoxFuture<'a, Result<(), ToolError>>;
}

/// A hook, and how to find its deps among the agent's.
pub(crate) struct Typed<H, D: ?Sized>(pub H, pub fn(&Erased) -> &D);

impl<D: ?Sized + 'static, H: Hook<D>> ErasedHook for Typed<H, D> {
    fn run<'a>(
        &'a self,
        ctx: &'a RunContext<Erased>,
        moment: Moment<'a>,
    ) -> BoxFuture<'a, Result<(), ToolError>> {
        Box::pin(guarded(async move {
            let (hook, ctx) = (&self.0, &ctx.project(self.1));
            match moment {
                Moment::History(messages, rewritten) => {
                    hook.rewrite_history(ctx, messages).await.map(|new| *rewritten = new)
                }
                Moment::Request(request) => hook.before_request(ctx, request).await,
                Moment::Response(response) => hook.after_response(ctx, response).await,
                Moment::BeforeTool(call) => hook.before_tool(ctx, call).await,
                Moment::AfterTool(call, result) => hook.after_tool(ctx, call, result).await,
            }
        }))
    }
}
