//! What applications build on: rich results, changes for one run, other ways to end it, and layers
//! of their own.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use typed_agent::model::{Request, Response, Retry};
use typed_agent::testing::{FunctionModel, ScriptedModel};
use typed_agent::{
    Agent, Error, ErrorKind, Message, Model, ModelRetry, RunContext, RunOutcome, ToolError,
    ToolOutput,
};
use typed_agent::{agent, tool};

use crate::support::{Sum, add, add_call, results, scripted};

#[tokio::test]
async fn a_tool_returns_an_image_and_reports_failures_at_no_cost() {
    /// Shows a file.
    #[tool]
    fn show(path: &str) -> Result<ToolOutput, ToolError> {
        match path {
            "cat.png" => Ok(ToolOutput::text("A cat.").image("image/png", b"PNG")),
            _ => Err(ToolError::failed("There is no such file.")),
        }
    }
    let calls = ["a", "b", "c", "d", "e", "cat.png"]
        .map(|path| Response::call("show", json!({"path": path})));
    let agent = scripted::<String>(calls.into_iter().chain([Response::text("done")]))
        .0
        .tool(show {})
        .build()
        .unwrap();
    let run = agent.run("go").await.unwrap();
    let stored: Vec<Message> = serde_json::from_value(json!(run.messages)).unwrap();
    let results: Vec<_> = stored.iter().flat_map(Message::results).collect();
    assert!(
        results[..5]
            .iter()
            .all(|result| result.is_error && result.content == "There is no such file.")
    );
    assert_eq!(results[5].attachments, [typed_agent::Content::image("image/png", b"PNG")]);
}

#[tokio::test]
async fn a_validator_reads_the_conversation() {
    let answers =
        [add_call(), Response::output(json!({"total": 6})), Response::output(json!({"total": 5}))];
    let builder = scripted::<Sum>(answers).0.tool(add {}).validator_async(
        async |ctx: RunContext, sum: Sum| {
            let is_cited = results(ctx.messages()).contains(&&*sum.total.to_string());
            if is_cited { Ok(sum) } else { Err(ModelRetry::new("No tool gave that.").into()) }
        },
    );
    assert_eq!(builder.build().unwrap().run("go").await.unwrap().output.total, 5);
}

#[tokio::test]
async fn settings_instructions_and_tools_hold_for_one_run() {
    let (builder, model) =
        scripted::<String>([add_call(), Response::text("bost"), Response::text("five")]);
    let agent = builder.instructions("Count.").temperature(0.5).build().unwrap();
    agent
        .run("go")
        .settings(|s| s.seed = Some(7))
        .instructions("Speak Basque.")
        .tool(add {})
        .await
        .unwrap();
    agent.run("go").await.unwrap();
    let seen = model
        .requests()
        .into_iter()
        .map(|seen| json!([seen.instructions, seen.tools.len(), seen.settings.seed]));
    let changed = json!(["Count.\n\nSpeak Basque.", 1, 7]);
    assert_eq!(seen.collect::<Vec<_>>(), [changed.clone(), changed, json!(["Count.", 0, null])]);
    assert_eq!(model.requests()[0].settings.temperature, Some(0.5));
}

#[tokio::test]
async fn an_output_tool_ends_the_run_with_what_it_returns() {
    /// Adds up exactly.
    #[tool]
    async fn total(_ctx: &RunContext, numbers: &[i64]) -> Result<Sum, ModelRetry> {
        numbers
            .first()
            .map(|_| Sum { total: numbers.iter().sum() })
            .ok_or(ModelRetry::new("Give numbers."))
    }
    #[agent(output = Sum, tools = [add], output_tools = [total])]
    struct Adder;

    let model = ScriptedModel::new(
        [json!([]), json!([2, 3])].map(|all| Response::call("total", json!({"numbers": all}))),
    );
    let run = Adder::builder().model(model).build().unwrap().run("go").await.unwrap();
    assert_eq!((run.output.total, run.usage.requests), (5, 2));

    let builder = scripted::<String>([Response::call("digits", json!({"total": 12}))]).0;
    let builder =
        builder.output_tool("digits", "Writes it.", async |_, sum: Sum| Ok(sum.total.to_string()));
    assert_eq!(builder.build().unwrap().run("go").await.unwrap().output, "12");
}

#[tokio::test]
async fn plain_text_is_one_variant_of_the_output() {
    #[derive(Debug, PartialEq, Deserialize, JsonSchema)]
    enum Reply {
        Order(Sum),
        #[serde(skip)]
        Chat(String),
    }
    #[agent(output = Reply, text_output = Reply::Chat)]
    struct Waiter;

    let model = ScriptedModel::new([
        Response::text("Hello."),
        Response::output(json!({"Order": {"total": 2}})),
    ]);
    let agent = Waiter::builder().model(model).build().unwrap();
    assert_eq!(agent.run("Hi.").await.unwrap().output, Reply::Chat("Hello.".into()));
    assert_eq!(agent.run("Two.").await.unwrap().output, Reply::Order(Sum { total: 2 }));
}

#[tokio::test]
async fn a_pause_is_an_outcome_with_typed_arguments() {
    /// Pays.
    #[tool(approval)]
    fn pay(total: i64) -> i64 {
        total
    }
    let agent = scripted::<String>([Response::call("pay", "{total: '40',}")])
        .0
        .tool(pay {})
        .build()
        .unwrap();
    let RunOutcome::Paused(state) = agent.run("go").outcome().await.unwrap() else {
        panic!("it did not pause")
    };
    assert_eq!(state.pending()[0].arguments::<Sum>().unwrap(), Sum { total: 40 });
}

#[tokio::test]
async fn a_layer_changes_a_request() {
    struct WithoutTools(ScriptedModel);
    impl Model for WithoutTools {
        fn name(&self) -> &str {
            "plain"
        }

        async fn request(&self, request: Request<'_>) -> Result<Response, Error> {
            let messages = [request.messages(), &[Message::user("Be brief.")]].concat();
            self.0.request(request.with_tools(&[]).with_messages(&messages)).await
        }
    }
    let inner = ScriptedModel::new([Response::text("5")]);
    let agent: Agent =
        Agent::builder().model(WithoutTools(inner.clone())).tool(add {}).build().unwrap();
    assert_eq!(agent.run("go").await.unwrap().messages.len(), 2);
    assert_eq!((inner.requests()[0].tools.len(), inner.requests()[0].messages.len()), (0, 2));
}

#[tokio::test]
async fn a_models_own_429_is_retried() {
    let asked = std::sync::atomic::AtomicBool::new(false);
    let model =
        FunctionModel::new(move |_| match asked.swap(true, std::sync::atomic::Ordering::SeqCst) {
            false => Err(Error::new(ErrorKind::Provider, "busy")
                .with_status(429)
                .with_retry_after(std::time::Duration::ZERO)),
            true => Ok(Response::text("5")),
        });
    let agent: Agent = Agent::builder().model(Retry::new(model).unwrap()).build().unwrap();
    assert_eq!(agent.run("go").await.unwrap().output, "5");
}

#[tokio::test]
async fn an_output_tools_value_is_not_what_the_model_would_read_of_it() {
    for returned in
        [json!("42"), json!("null"), json!(" \"hi\" "), json!(42), json!(["x".repeat(99)])]
    {
        let value = returned.clone();
        let builder = scripted::<serde_json::Value>([Response::call("give", json!({"total": 1}))])
            .0
            .result_limit(20);
        let builder = builder
            .output_tool("give", "Gives.", move |_, _: Sum| std::future::ready(Ok(value.clone())));
        assert_eq!(
            builder.require_tool("give").build().unwrap().run("go").await.unwrap().output,
            returned
        );
    }
}
