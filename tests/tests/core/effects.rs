//! A call starts once, and a run keeps to the rules that it was given.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use typed_agent::model::{Finish, Response};
use typed_agent::run::Waiting;
use typed_agent::testing::ScriptedModel;
use typed_agent::{
    Agent, Budget, ErrorKind, Hook, Limits, ModelRetry, RunContext, Tool, ToolCall, ToolError,
    Usage,
};
use typed_agent::{agent, tool, workflow};

use crate::support::{add, add_call, assert_mentions, results, scripted};

fn call(name: &str) -> Response {
    Response::call(name, json!({}))
}

fn tool_of<F>(name: &str, work: impl Fn(RunContext) -> F + Send + Sync + 'static) -> Tool
where
    F: Future<Output = Result<String, ToolError>> + Send + 'static,
{
    Tool::from_schema(name, "Acts.", json!({"type": "object"}), move |ctx, _: Value| work(ctx))
}

#[tokio::test]
async fn a_call_that_timed_out_starts_again_only_if_it_is_idempotent() {
    for is_idempotent in [false, true] {
        let starts = Arc::new(AtomicU32::new(0));
        let counter = starts.clone();
        let pay = tool_of("pay", move |_| {
            counter.fetch_add(1, SeqCst);
            std::future::pending()
        });
        let pay = pay.timeout(Duration::from_millis(5));
        let pay = if is_idempotent { pay.idempotent() } else { pay };
        let agent = scripted::<String>([call("pay"), call("pay"), Response::text("done")])
            .0
            .tool(pay)
            .build()
            .unwrap();
        match agent.run("go").await {
            Ok(_) => assert_eq!((is_idempotent, starts.load(SeqCst)), (true, 2)),
            Err(error) => {
                assert_eq!((is_idempotent, starts.load(SeqCst)), (false, 1));
                assert_eq!(error.state().unwrap().pending()[0].waiting, Waiting::Interrupted);
            }
        }
    }
}

#[tokio::test]
async fn idempotency_keys_do_not_follow_a_tools_random_seed() {
    let mut keys = std::collections::HashSet::new();
    for _ in 0..3 {
        fastrand::seed(7);
        let key = tool_of("key", async |ctx| Ok(ctx.idempotency_key()));
        let agent =
            scripted::<String>([call("key"), Response::text("done")]).0.tool(key).build().unwrap();
        keys.insert(results(&agent.run("go").await.unwrap().messages)[0].to_owned());
    }
    assert_eq!(keys.len(), 3);
}

#[tokio::test]
async fn a_resumed_workflow_goes_on_where_its_agent_failed() {
    #[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
    struct Sale {
        receipt: Option<String>,
    }
    /// Charges the card.
    #[tool]
    fn charge(ctx: RunContext<AtomicU32>) {
        ctx.deps.fetch_add(1, SeqCst);
    }
    #[agent(state = Sale, deps = AtomicU32, output_key = receipt, tools = [charge], retries = 0)]
    struct Cashier;
    #[workflow(state = Sale, deps = AtomicU32, steps = [Cashier])]
    struct Checkout;

    let cut = |finish| Response::text("Your rec").with_finish(finish);
    for failure in
        [cut(Finish::Length), cut(Finish::ContentFilter), Response::text(""), call("unknown")]
    {
        let failure = Mutex::new(Some(failure));
        let model = typed_agent::testing::FunctionModel::new(move |request| {
            Ok(match results(request.messages()).is_empty() {
                true => call("charge"),
                false => failure.lock().unwrap().take().unwrap_or_else(|| Response::text("Paid.")),
            })
        });
        let (checkout, charges) =
            (Checkout::builder().model(model).build().unwrap(), Arc::new(AtomicU32::new(0)));
        let error = checkout.run_with("go", Sale::default(), charges.clone()).await.unwrap_err();
        let stored = serde_json::from_value(json!(error.into_checkpoint())).unwrap();
        let done = checkout.resume(stored, charges.clone()).unwrap().await.unwrap();
        assert_eq!((done.state.receipt.as_deref(), charges.load(SeqCst)), (Some("Paid."), 1));
    }
}

#[tokio::test]
async fn a_resumed_run_is_under_the_rules_of_the_agent_that_resumes_it() {
    let wait = || tool_of("wait", async |_| Err(ToolError::deferred()));
    let first = scripted::<String>([call("wait")]).0.tool(wait()).build().unwrap();
    let mut state = first.run("go").await.unwrap_err().into_state().unwrap();
    state.supply(&state.pending()[0].call.id, "ok").unwrap();
    let second = || {
        scripted::<String>([Response::text("early"), add_call(), Response::text("late")])
            .0
            .tool(wait())
    };
    let strict = second().tool(add {}).require_tool("add").build().unwrap();
    assert_eq!(strict.resume(state.clone(), ()).await.unwrap().output, "late");
    let frugal = second().request_limit(1).build().unwrap();
    assert_eq!(frugal.resume(state, ()).await.unwrap_err().kind(), ErrorKind::LimitExceeded);
}

fn busy(turns: usize) -> ScriptedModel {
    let mut usage = Usage::default();
    usage.input_tokens = 100;
    ScriptedModel::new(
        std::iter::repeat_n(add_call().with_usage(usage), turns).chain([Response::text("done")]),
    )
}

#[tokio::test]
async fn one_limit_leaves_the_others_as_they_were() {
    let agent: Agent =
        Agent::builder().model(busy(4)).tool(add {}).token_limit(150).build().unwrap();
    assert_mentions(
        agent.run("go").limits(Limits::default().requests(9)).await.unwrap_err(),
        &["token_limit"],
    );

    let budget = Budget::new(Limits::default().tokens(1_000_000));
    for _ in 0..3 {
        let agent: Agent = Agent::builder().model(busy(30)).tool(add {}).build().unwrap();
        assert_eq!(agent.run("go").budget(&budget).await.unwrap().output, "done");
    }
}

#[tokio::test]
async fn a_hook_can_redact_what_a_failed_call_says() {
    struct Redact;
    impl Hook for Redact {
        async fn after_tool(
            &self,
            _: &RunContext,
            _: &ToolCall,
            result: &mut String,
        ) -> Result<(), ToolError> {
            *result = result.replace("hunter2", "***");
            Ok(())
        }
    }
    let retry = tool_of("retry", async |_| Err(ModelRetry::new("bad hunter2").into()));
    let fail = tool_of("fail", async |_| Err(ToolError::failed("no hunter2")));
    let (builder, model) =
        scripted::<String>([call("retry"), call("fail"), Response::text("done")]);
    builder.tool(retry).tool(fail).hook(Redact).build().unwrap().run("go").await.unwrap();
    assert_eq!(results(&model.requests()[2].messages), ["bad ***", "no ***"]);
}

#[tokio::test]
async fn a_number_that_json_lacks_reaches_the_model_by_its_name() {
    /// Measures.
    #[tool]
    async fn measure() -> (Option<f64>, f64, Vec<f32>, &'static str) {
        (None, f64::NAN, vec![f32::NEG_INFINITY, 1.5, f32::INFINITY], "null")
    }
    let agent = scripted::<String>([call("measure"), Response::text("done")])
        .0
        .tool(measure {})
        .build()
        .unwrap();
    let run = agent.run("go").await.unwrap();
    assert_eq!(results(&run.messages), [r#"[null,"NaN",["-Infinity",1.5,"Infinity"],"null"]"#]);
}

#[tokio::test]
async fn a_timeout_inside_an_idempotent_tool_is_no_endless_loop() {
    let slow = tool_of("slow", |_| std::future::pending()).timeout(Duration::from_millis(1));
    let outer = tool_of("outer", move |ctx| {
        let slow = slow.clone();
        async move { slow.call(ctx, "{}").await }
    });
    let agent = scripted::<String>([call("outer"), Response::text("done")])
        .0
        .tool(outer.idempotent())
        .build()
        .unwrap();
    assert_mentions(results(&agent.run("go").await.unwrap().messages)[0], &["timeout"]);
}

#[tokio::test]
async fn a_required_tool_that_reports_a_failure_is_not_demanded_again() {
    let find = tool_of("find", async |_| Err(ToolError::failed("There is none.")));
    let builder = scripted::<String>([call("find"), Response::text("Sorry.")]).0;
    let agent = builder.tool(find).require_tool("find").build().unwrap();
    assert_eq!(agent.run("go").await.unwrap().output, "Sorry.");
}
