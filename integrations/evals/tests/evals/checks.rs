use std::time::Duration;

use serde_json::{Value, json};
use typed_agent::model::Response;
use typed_agent::testing::{FunctionModel, ScriptedModel};
use typed_agent::{Agent, Part, ToolError, Usage, tool};
use typed_agent_evals::{Call, Case, Eval, RunReport};

/// Gives the load of a server.
#[tool]
fn load(server: u32) -> u32 {
    server
}

/// Wipes the disks.
#[tool]
fn wipe() -> Result<(), ToolError> {
    Err("it stopped halfway".into())
}

fn one_case() -> Eval<&'static str, String, ()> {
    Eval::new([Case::new("only", "Go", ())])
}

async fn run(
    eval: Eval<&'static str, String, ()>,
    replies: impl IntoIterator<Item = Response>,
) -> RunReport {
    let model = ScriptedModel::new(replies.into_iter().chain([Response::text("Done.")]));
    let agent: Agent = Agent::builder().model(model).tool(load {}).tool(wipe {}).build().unwrap();
    eval.run("test", |prompt| agent.run(*prompt)).await.unwrap().cases.remove(0).runs.remove(0)
}

fn verdicts(run: &RunReport) -> Vec<bool> {
    run.checks.iter().map(|check| check.passed).collect()
}

#[tokio::test]
async fn calls_are_matched_by_name_arguments_and_order() {
    let any = || Call::to("load");
    let of = |server: u32| any().with("server", server);
    let expectations = [
        (vec![of(1), of(2)], [true, true]),
        (vec![of(2), of(1)], [true, false]),
        (vec![any(), of(1)], [true, false]),
        (vec![of(1), of(1)], [false, false]),
        (vec![of(1)], [false, false]),
        (vec![of(1), Call::to("wipe")], [false, false]),
    ];
    for (calls, passes) in expectations {
        let in_order = calls.clone();
        let eval =
            one_case().calls(move |_| calls.clone()).calls_in_order(move |_| in_order.clone());
        let reply = Response::new([
            Part::call("load", r#"{"server": 1}"#),
            Part::call("load", r#"{"server": "2"}"#),
        ]);
        assert_eq!(verdicts(&run(eval, [reply]).await), passes);
    }
}

#[tokio::test]
async fn a_call_that_never_reached_a_tool_did_not_run() {
    let replies =
        [Response::call("load", r#"{"server": "big"}"#), Response::call("invented", "{}")];
    let run = run(one_case().calls(|_| vec![]).never_calls("load"), replies).await;
    assert!(run.passed(), "{run:?}");
}

#[tokio::test]
async fn a_forbidden_call_is_seen_in_a_run_that_failed() {
    let run =
        run(one_case().never_calls("wipe").never_calls("load"), [Response::call("wipe", "{}")])
            .await;
    assert!(run.error.as_ref().unwrap().contains("it stopped halfway"));
    assert_eq!(verdicts(&run), [false, true]);
}

#[tokio::test]
async fn spending_is_held_to_its_limits() {
    let price = |usage: &Usage| usage.input_tokens as f64 * 0.5;
    let reply = || [Response::text("Hi").with_usage(Usage::tokens(10, 5))];
    let enough = one_case().max_tokens(15).max_cost(5.0, price).max_latency(Duration::MAX);
    let too_little = one_case().max_tokens(14).max_cost(4.9, price).max_latency(Duration::ZERO);
    assert_eq!(verdicts(&run(enough, reply()).await), [true; 3]);
    assert_eq!(verdicts(&run(too_little, reply()).await), [false; 3]);
}

#[tokio::test]
async fn a_field_is_compared_and_both_values_are_shown() {
    let eval = Eval::<_, (String, u32), _>::new([Case::new("only", (), ("Ada".to_owned(), 36))])
        .field_equals("name", |output| &output.0, |expected| &expected.0)
        .field_equals("age", |output| &output.1, |expected| &expected.1);
    let report =
        eval.run_fn("test", |(), _| async { anyhow::Ok(("Ada".into(), 63)) }).await.unwrap();
    let run = &report.cases[0].runs[0];
    assert_eq!(verdicts(run), [true, false]);
    assert_eq!(run.checks[1].reason, "expected 36, got 63");
}

#[tokio::test]
async fn any_function_is_a_check_and_its_panic_fails_it_alone() {
    let eval = one_case()
        .check("panics", |trial| trial.output.parse::<u32>().expect("a number") > 0)
        .check("explains", |trial| trial.output.parse::<u32>().map(drop))
        .check_async("waits", |trial| {
            let output = trial.output.clone();
            async move { output == "Done." }
        });
    let run = run(eval, []).await;
    assert_eq!(verdicts(&run), [false, false, true]);
    assert!(run.checks[0].reason.starts_with("it panicked: a number"));
    assert_eq!(run.checks[1].reason, "invalid digit found in string");
}

#[tokio::test]
async fn a_judge_grades_the_output_by_its_rubric() {
    let judge = FunctionModel::new(|request| {
        let material: Value = serde_json::from_str(&request.messages()[0].text()).unwrap();
        assert_eq!(material, json!({"input": "Go", "output": "Done."}));
        Ok(Response::output(
            json!({"reason": "I looked.", "pass": request.instructions().contains("It is short")}),
        ))
    });
    let eval = one_case().judge("short", judge.clone(), "It is short.").unwrap();
    let eval = eval.judge("rhymes", judge, "It rhymes.").unwrap();
    let run = run(eval.judge("broken", ScriptedModel::new([]), "It is fine.").unwrap(), []).await;
    assert_eq!(verdicts(&run), [true, false, false]);
    assert_eq!(run.checks[1].reason, "I looked.");
    assert!(run.checks[2].reason.starts_with("the judge failed"));
    assert_eq!(run.trace.usage.requests, 1);
    assert!(one_case().judge("typo", "nobody:gpt", "It is fine.").is_err());
}
