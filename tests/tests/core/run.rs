use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use anyhow::Context;
use serde_json::{Value, json};
use tokio::sync::Barrier;
use typed_agent::model::{Finish, Response};
use typed_agent::testing::{AutoModel, FunctionModel, ScriptedModel};
use typed_agent::{
    Agent, Budget, ErrorKind, Limits, Message, ModelRetry, RunContext, Tool, ToolError, Toolset,
    Usage, tool,
};

use crate::support::{Sum, add, add_call, assert_mentions, results, scripted};

fn tool_of<F>(name: &str, body: impl Fn(RunContext) -> F + Send + Sync + 'static) -> Tool
where
    F: Future<Output = Result<String, ToolError>> + Send + 'static,
{
    Tool::from_schema(name, "A test tool.", json!({"type": "object"}), move |ctx, _: Value| {
        body(ctx)
    })
}

fn refusing(name: &str) -> Tool {
    tool_of(
        name,
        |ctx| async move { Err(ModelRetry::new(format!("no, try {}", ctx.retry())).into()) },
    )
}

#[tokio::test]
async fn a_tools_result_reaches_the_typed_output() {
    let (builder, model) = scripted::<Sum>([
        add_call().with_usage(Usage::tokens(10, 2)),
        Response::output(json!({"total": 5})),
    ]);
    let run = builder.tool(add {}).build().unwrap().run("2 + 3?").await.unwrap();
    assert_eq!(
        (run.output.total, run.usage.requests, run.usage.tool_calls, run.usage.input_tokens),
        (5, 2, 1, 10)
    );
    assert_eq!(results(&model.requests()[1].messages), ["5"]);
}

#[tokio::test]
async fn calls_overlap_and_are_answered_in_order_but_a_sequential_one_runs_alone() {
    let (barrier, log) = (Arc::new(Barrier::new(2)), Arc::new(Mutex::new(Vec::new())));
    let logged = |name: &'static str, waits: bool| {
        let (barrier, log) = (barrier.clone(), log.clone());
        tool_of(name, move |_| {
            let (barrier, log) = (barrier.clone(), log.clone());
            async move {
                if waits {
                    barrier.wait().await;
                } else if name == "alone" {
                    tokio::task::yield_now().await
                }
                log.lock().unwrap().push(name);
                Ok(name.to_owned())
            }
        })
    };
    let calls = Response::call("first", "")
        .and_call("second", "null")
        .and_call("alone", "{}")
        .and_call("last", "{}");
    let tools = Toolset::new()
        .with(logged("first", true))
        .with(logged("second", true))
        .with(logged("alone", false).sequential());
    let agent = scripted::<String>([calls, Response::text("done")])
        .0
        .tool(tools)
        .tool(logged("last", false))
        .build()
        .unwrap();
    assert_eq!(
        results(&agent.run("go").await.unwrap().messages),
        ["first", "second", "alone", "last"]
    );
    assert_eq!(*log.lock().unwrap(), ["second", "first", "alone", "last"]);
}

#[tokio::test]
async fn a_blocked_sync_tool_stalls_no_other_run() {
    /// Blocks until it is released.
    #[tool]
    fn block(ctx: RunContext<Mutex<mpsc::Receiver<()>>>) -> anyhow::Result<()> {
        Ok(ctx.deps.lock().unwrap().recv_timeout(Duration::from_secs(30))?)
    }
    let (release, released) = mpsc::channel();
    let model = ScriptedModel::new([Response::call("block", ""), Response::text("free")]);
    let blocked: Agent<Mutex<mpsc::Receiver<()>>> =
        Agent::builder().model(model).tool(block {}).build().unwrap();
    let other = scripted::<String>([Response::text("hi")]).0.build().unwrap();
    let (run, ()) = tokio::join!(biased; blocked.run_with("go", Mutex::new(released)), async {
        other.run("go").await.unwrap();
        release.send(()).unwrap();
    });
    assert_eq!(run.unwrap().output, "free");
}

#[tokio::test]
async fn mistakes_go_back_to_the_model() {
    let calls = Response::call("sub", "{}")
        .and_call("add", r#"{"a": "x"}"#)
        .and_call("picky", "{}")
        .and_call("slow", "{}");
    let slow =
        tool_of("slow", |_| std::future::pending()).timeout(Duration::from_millis(1)).idempotent();
    let picky = tool_of("picky", |_| async {
        Ok(Err(ModelRetry::new("use a slash")).context("while checking")?)
    });
    let agent = scripted::<String>([calls, Response::text("ok")])
        .0
        .tool(add {})
        .tool(picky)
        .tool(slow)
        .build()
        .unwrap();
    let run = agent.run("go").await.unwrap();
    let told = results(&run.messages);
    assert_mentions(told[0], &["`sub`", "add, picky, slow"]);
    assert_mentions(told[1], &["- a: expected integer, got \"x\"", "- b: this field is required"]);
    assert_eq!(told[2], "use a slash");
    assert_mentions(told[3], &["timeout"]);
}

#[tokio::test]
async fn retries_count_once_a_turn_and_survive_alternation() {
    let twice = || Response::call("a", "").and_call("a", "");
    let (builder, _) = scripted::<String>([
        twice(),
        Response::call("b", ""),
        twice(),
        Response::call("b", ""),
        twice(),
    ]);
    let agent =
        builder.tool(refusing("a").retries(2)).tool(refusing("b")).retries(5).build().unwrap();
    let error = agent.run("go").await.unwrap_err();
    assert_eq!((error.kind(), error.usage().requests), (ErrorKind::RetriesExhausted, 5));
    assert_mentions(&error, &["`a`", "2 retries", "no, try 2", "tool_retries"]);
}

#[tokio::test]
async fn a_failure_or_a_panic_ends_the_run_with_a_history_that_can_be_sent_again() {
    /// Panics.
    #[tool]
    fn explode() -> String {
        panic!("boom")
    }
    let failing = tool_of("fail", |_| async { Err(std::io::Error::other("disk full").into()) });
    for (name, words) in [("fail", "disk full"), ("explode", "boom")] {
        let (builder, _) = scripted::<String>([add_call().and_call(name, "")]);
        let error = builder
            .tool(add {})
            .tool(failing.clone())
            .tool(explode {})
            .build()
            .unwrap()
            .run("go")
            .await
            .unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Tool);
        assert_mentions(&error, &[name, words]);
        assert_eq!(
            std::error::Error::source(&error).unwrap().is::<std::io::Error>(),
            name == "fail"
        );
        assert_eq!(results(error.messages()).len(), 2);
        assert!(!format!("{:?}", error.messages()).contains(words));
    }
}

#[test]
fn a_model_retry_survives_conversions() {
    let through_anyhow =
        ToolError::from(anyhow::Error::from(ToolError::from(ModelRetry::new("again"))));
    assert_eq!(through_anyhow.retry_message(), Some("again"));
    let boxed: Box<dyn std::error::Error + Send + Sync> = through_anyhow.into();
    assert_eq!(ToolError::from(boxed).retry_message(), Some("again"));
}

#[tokio::test]
async fn limits_end_a_run_and_name_their_setting() {
    let model = FunctionModel::new(|_| Ok(add_call().with_usage(Usage::tokens(40, 0))));
    let agent: Agent = Agent::builder().model(model).tool(add {}).build().unwrap();
    let default = Limits::default();
    for (limits, setting, requests) in [
        (default, "request_limit", 50),
        (default.tool_calls(2), "tool_call_limit", 3),
        (default.tokens(100), "token_limit", 3),
    ] {
        let error = agent.run("go").limits(limits).await.unwrap_err();
        assert_eq!((error.kind(), error.usage().requests), (ErrorKind::LimitExceeded, requests));
        assert_mentions(error, &[setting]);
    }
    let budget = Budget::new(default.requests(7));
    let (a, b) = tokio::join!(agent.run("go").budget(&budget), agent.run("go").budget(&budget));
    assert_eq!(a.unwrap_err().usage().requests + b.unwrap_err().usage().requests, 7);
}

#[tokio::test]
async fn history_round_trips_and_is_repaired() {
    let (builder, model) = scripted::<String>([
        add_call(),
        Response::text("5"),
        add_call(),
        Response::text("again 5"),
    ]);
    let agent = builder
        .tool(add {})
        .instructions_fn(|ctx| format!("request {}", ctx.usage().requests))
        .build()
        .unwrap();
    let first = agent.run("2 + 3?").await.unwrap();
    let stored: Vec<Message> =
        serde_json::from_str(&serde_json::to_string(&first.messages).unwrap()).unwrap();
    assert_eq!(stored, first.messages);
    // An orphaned result, and a call with no result.
    let broken = [&stored[2], &stored[0], &stored[1]].map(Clone::clone);
    let second = agent.run("Again?").history(broken).await.unwrap();
    assert_eq!(results(&second.messages), ["The call was not run.", "5"]);
    let ids: Vec<_> =
        second.messages.iter().flat_map(Message::calls).map(|call| &call.id).collect();
    assert_ne!(ids[0], ids[1]);
    assert_eq!(second.new_messages().len(), 4);
    assert_eq!(model.requests()[1].instructions, "request 1");
}

#[tokio::test]
async fn a_cut_off_refused_or_filtered_reply_is_its_own_error() {
    let stops = [
        (Finish::Length, ErrorKind::Truncated),
        (Finish::Refusal("no".into()), ErrorKind::Refusal),
        (Finish::ContentFilter, ErrorKind::ContentFilter),
    ];
    for (finish, kind) in stops {
        let (builder, _) =
            scripted::<Sum>([Response::output(json!({"total": 1})).with_finish(finish)]);
        assert_eq!(builder.build().unwrap().run("go").await.unwrap_err().kind(), kind);
    }
}

#[tokio::test]
async fn dropping_a_run_cancels_its_tools() {
    struct Flag(Arc<AtomicBool>);
    impl Drop for Flag {
        fn drop(&mut self) {
            self.0.store(true, SeqCst);
        }
    }
    let dropped = Arc::new(AtomicBool::new(false));
    let shared = dropped.clone();
    let hang = tool_of("hang", move |_| {
        let flag = Flag(shared.clone());
        async move {
            std::future::pending::<()>().await;
            drop(flag);
            Ok(String::new())
        }
    });
    let agent = scripted::<String>([Response::call("hang", ""), Response::call("hang", "")])
        .0
        .tool(hang)
        .build()
        .unwrap();
    assert!(tokio::time::timeout(Duration::from_millis(20), agent.run("go")).await.is_err());
    assert!(dropped.load(SeqCst));
    let error = agent
        .run("go")
        .cancel_on(tokio::time::sleep(Duration::from_millis(200)))
        .await
        .unwrap_err();
    assert_eq!((error.kind(), results(error.messages()).len()), (ErrorKind::Cancelled, 1));
}

#[tokio::test]
async fn blocking_inside_a_runtime_is_an_error() {
    let error = scripted::<String>([]).0.build().unwrap().run("go").blocking().unwrap_err();
    assert_mentions(error, &[".await"]);
}

#[tokio::test]
async fn an_inner_agent_shares_usage_and_limits() {
    let inner = Agent::<(), String>::builder()
        .model(FunctionModel::new(|_| Ok(add_call())))
        .tool(add {})
        .build()
        .unwrap();
    let (builder, _) = scripted::<String>([Response::call("ask", json!({"prompt": "go"}))]);
    let error = builder
        .tool(inner.as_tool("ask", "Asks."))
        .request_limit(4)
        .build()
        .unwrap()
        .run("go")
        .await
        .unwrap_err();
    assert_eq!((error.kind(), error.usage().requests), (ErrorKind::LimitExceeded, 4));
}

#[tokio::test]
async fn the_auto_model_calls_every_tool_with_valid_arguments() {
    /// Books a table.
    #[tool]
    fn book(#[schemars(range(min = 4))] seats: u8, day: chrono::NaiveDate) -> String {
        format!("{seats} on {day}")
    }
    let agent = Agent::<(), Sum>::builder()
        .model(AutoModel::new())
        .tool(add {})
        .tool(book {})
        .retries(0)
        .build()
        .unwrap();
    assert_eq!(
        results(&agent.run("go").await.unwrap().messages),
        ["2", "4 on 2024-01-31", "Accepted."]
    );
}

#[test]
fn build_refuses_what_cannot_work() {
    let builder = || scripted::<String>([]).0;
    let cases = [
        (builder().tool(add {}).tool(add {}), "two tools are named `add`"),
        (builder().tool(refusing("größe")), "ASCII"),
        (builder().tool(refusing("final_result")), "output tool"),
        (builder().require_tool("nothing"), "required tool"),
        (builder().model("olama:x"), "one of: ollama"),
        (Agent::builder(), "no model"),
    ];
    for (builder, words) in cases {
        assert_mentions(builder.build().unwrap_err(), &[words]);
    }
}

#[tokio::test]
async fn long_names_stay_legal_apart_and_filtered_under_a_prefix() {
    let name = |ending: &str| format!("{}_{ending}", "long".repeat(14));
    let tool = |ending: &'static str| {
        tool_of(&name(ending), move |_| async move { Ok(ending.to_owned()) })
    };
    let set = Toolset::new().with(tool("read")).with(tool("write")).with(tool("delete"));
    let set = set
        .filtered(move |_, spec| spec.name() != name("delete"))
        .prefixed("company")
        .prefixed("wiki");
    let wrapped = set.clone().map(|inner| {
        let name = inner.spec().name().to_owned();
        tool_of(&name, move |ctx| {
            let inner = inner.clone();
            async move { inner.call(ctx, "{}").await }
        })
    });
    for set in [set, wrapped] {
        let agent =
            Agent::<(), String>::builder().model(AutoModel::new()).tool(set).build().unwrap();
        assert_eq!(results(&agent.run("go").await.unwrap().messages), ["read", "write"]);
    }
}
