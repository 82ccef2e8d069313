//! A tool's own error type, and the retries and pauses inside it.

use std::marker::PhantomPinned;

use serde_json::json;
use typed_agent::model::Response;
use typed_agent::testing::ScriptedModel;
use typed_agent::{Agent, ErrorKind, ModelRetry, RunContext, ToolError, agent, tool};

use crate::support::call;

#[derive(Debug, thiserror::Error)]
enum Own {
    #[error(transparent)]
    Retry(#[from] ModelRetry),
    #[error(transparent)]
    Tool(#[from] ToolError),
    #[error(transparent)]
    Any(#[from] anyhow::Error),
    #[error(transparent)]
    Boxed(#[from] Box<dyn std::error::Error + Send + Sync>),
    #[error(transparent)]
    Nested(Box<Own>),
    #[error("the call failed")]
    Caused(#[source] ToolError),
    #[error(transparent)]
    Run(#[from] typed_agent::Error),
}

/// Fails in one way, inside one kind of wrapper.
#[tool]
fn fail(ctx: &RunContext, way: &str, wrapper: &str) -> Result<(), Own> {
    let error = match way {
        "retry" => ModelRetry::new("Try again.").into(),
        "approval" => ctx.require_approval().unwrap_err(),
        "deferred" => ToolError::deferred(),
        _ => std::io::Error::other("the disk is full").into(),
    };
    Err(match wrapper {
        "tool" => Own::Tool(error),
        "anyhow" => Own::Any(error.into()),
        "boxed" => Own::Boxed(error.boxed()),
        "nested" => Own::Nested(Box::new(error.into())),
        _ => Own::Caused(error),
    })
}

#[tokio::test]
async fn a_retry_or_a_pause_survives_every_wrapper() {
    for wrapper in ["tool", "anyhow", "boxed", "nested", "source"] {
        let end = |way| call(fail {}, "fail", json!({"way": way, "wrapper": wrapper}));
        assert!(end("retry").await.unwrap().contains("Try again."), "{wrapper}");
        assert_eq!(end("approval").await.unwrap_err().kind(), ErrorKind::Paused, "{wrapper}");
        assert_eq!(end("deferred").await.unwrap_err().kind(), ErrorKind::Paused, "{wrapper}");
        assert_eq!(end("other").await.unwrap_err().kind(), ErrorKind::Tool, "{wrapper}");
    }
}

#[tokio::test]
async fn a_validators_retry_survives_too() {
    fn short(text: String) -> Result<String, Own> {
        if text.len() > 2 { Err(ModelRetry::new("Shorter."))? } else { Ok(text) }
    }

    #[agent(validators = [short])]
    struct Brief;

    let model = ScriptedModel::new(["Hello", "Hi"].map(Response::text));
    assert_eq!(
        Brief::builder().model(model).build().unwrap().run("Go").await.unwrap().output,
        "Hi"
    );
}

#[tokio::test]
async fn what_ended_an_inner_run_is_no_signal_to_the_outer_one() {
    /// Runs an agent whose instructions fail.
    #[tool]
    async fn delegate() -> Result<String, Own> {
        let inner = Agent::<()>::builder().model(ScriptedModel::new([Response::text("Done.")]));
        let inner =
            inner.instructions_async(|_| async { Err(ModelRetry::new("Try again.").into()) });
        Ok(inner.build()?.run("Go").await?.output)
    }

    assert_eq!(call(delegate {}, "delegate", json!({})).await.unwrap_err().kind(), ErrorKind::Tool);
}

#[tokio::test]
async fn an_error_need_not_be_unpin() {
    #[derive(Debug, thiserror::Error)]
    #[error("pinned")]
    struct Pinned(PhantomPinned);

    /// Returns it.
    #[tool]
    fn returns() -> Result<(), Pinned> {
        Err(Pinned(PhantomPinned))
    }

    /// Converts it.
    #[tool]
    fn converts() -> Result<(), ToolError> {
        fn generic<E: std::error::Error + Send + Sync + 'static>(
            result: Result<(), E>,
        ) -> Result<(), ToolError> {
            Ok(result?)
        }
        generic(returns())
    }

    for error in [
        call(returns {}, "returns", json!({})).await,
        call(converts {}, "converts", json!({})).await,
    ] {
        assert!(std::error::Error::source(&error.unwrap_err()).unwrap().is::<Pinned>());
    }
}
