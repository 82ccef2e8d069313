use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use typed_agent::model::{Response, TextCalls, TextReasoning};
use typed_agent::{Agent, ErrorKind, ModelRetry, OutputMode};

use crate::support::{Sum, add, add_call, assert_mentions, read, results, scripted};

fn total(total: i64) -> Response {
    Response::output(json!({"total": total}))
}

#[test]
fn types_that_are_no_object_are_read_wrapped_or_bare() {
    #[derive(Debug, PartialEq, Deserialize, JsonSchema)]
    enum Mood {
        Happy,
        Sad,
    }
    assert_eq!(read(r#"{"value": [1, 2]}"#), Ok(vec![1, 2]));
    assert_eq!(read("Here: [1, 2]"), Ok(vec![1, 2]));
    assert_eq!(read("```\n42\n```"), Ok(42));
    assert_eq!(read("happy"), Ok(Mood::Happy));
    assert_eq!(read(r#"{"value": null}"#), Ok(None::<Sum>));
    assert!(read::<Mood>("happy or sad").is_err());
    assert!(read::<Vec<u8>>(r#"{"other": [1, 2]}"#).is_err());
}

#[tokio::test]
async fn an_enum_has_one_tool_for_each_variant() {
    #[derive(Debug, PartialEq, Deserialize, JsonSchema)]
    enum Outer {
        Order(Sum),
        /// Why there is no order.
        Declined(String),
        Unclear,
    }
    #[derive(Debug, PartialEq, Deserialize, JsonSchema)]
    #[serde(tag = "type")]
    enum Inner {
        Order { total: i64 },
        Unclear,
    }
    let order = || Response::call("final_result_Order", json!({"total": "3"}));
    let unclear = || Response::call("final_result_Unclear", "");
    let (builder, model) = scripted::<Outer>([
        order(),
        Response::call("final_result_Declined", json!({"value": "closed"})),
        unclear(),
    ]);
    let agent = builder.retries(0).build().unwrap();
    for expected in
        [Outer::Order(Sum { total: 3 }), Outer::Declined("closed".into()), Outer::Unclear]
    {
        assert_eq!(agent.run("go").await.unwrap().output, expected);
    }
    let tools = &model.requests()[0].tools;
    assert_eq!(tools.len(), 3);
    assert_mentions(
        tools.iter().find(|tool| tool.name().ends_with("Declined")).unwrap().description(),
        &["Why there is no order."],
    );
    let agent = scripted::<Inner>([order(), unclear()]).0.retries(0).build().unwrap();
    for expected in [Inner::Order { total: 3 }, Inner::Unclear] {
        assert_eq!(agent.run("go").await.unwrap().output, expected);
    }
}

#[tokio::test]
async fn native_and_prompted_modes_work_with_tools() {
    for mode in [OutputMode::Native, OutputMode::Prompted] {
        let (builder, model) = scripted::<Sum>([
            add_call(),
            Response::text("five"),
            Response::text(r#"{"total": 5}"#),
        ]);
        assert_eq!(
            builder
                .tool(add {})
                .output_mode(mode)
                .build()
                .unwrap()
                .run("go")
                .await
                .unwrap()
                .output
                .total,
            5
        );
        let request = &model.requests()[0];
        assert_eq!(request.tools.len(), 1);
        assert_eq!(request.schema.is_some(), mode == OutputMode::Native);
        assert_eq!(request.instructions.contains("\"total\""), mode == OutputMode::Prompted);
    }
}

#[test]
fn a_mode_that_the_model_lacks_fails_the_build() {
    let model = typed_agent::providers::HttpModel::builder("deepseek:deepseek-chat")
        .base_url("http://127.0.0.1:1")
        .build()
        .unwrap();
    let error = Agent::<(), Sum>::builder()
        .model(model)
        .output_mode(OutputMode::Native)
        .build()
        .unwrap_err();
    assert_mentions(error, &["cannot enforce a schema"]);
}

#[tokio::test]
async fn validators_change_the_value_or_send_it_back() {
    let (builder, _) = scripted::<Sum>([total(-1), total(2), total(-1), total(-2)]);
    let agent = builder
        .validator(|_, sum| {
            if sum.total < 0 { Err(ModelRetry::new("must be positive").into()) } else { Ok(sum) }
        })
        .validator_async(|ctx, sum| async move {
            Ok(Sum { total: sum.total * 10 + i64::from(ctx.retry()) })
        })
        .output_retries(1)
        .build()
        .unwrap();
    assert_eq!(agent.run("go").await.unwrap().output.total, 21);
    let error = agent.run("go").await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::RetriesExhausted);
    assert_mentions(error, &["must be positive", "-2", "output_retries"]);
}

#[tokio::test]
async fn an_output_beside_other_calls_waits_for_them() {
    let beside = |arguments| total(1).and_call("add", arguments);
    let (builder, _) = scripted::<Sum>([
        beside("{}"),
        total(1).and_call("final_result", r#"{"total": 2}"#),
        beside(r#"{"a": 1, "b": 1}"#),
    ]);
    let run = builder.tool(add {}).build().unwrap().run("go").await.unwrap();
    let told = results(&run.messages);
    assert_mentions(told[0], &["Not accepted"]);
    assert_mentions(told[2], &["two different answers"]);
    assert_eq!(told[4..], ["Accepted.", "2"]);
}

#[tokio::test]
async fn no_answer_is_taken_before_a_required_tool_has_returned() {
    let (builder, model) =
        scripted::<Sum>([total(99), total(98).and_call("add", r#"{"a": 2, "b": 3}"#), total(5)]);
    let run = builder.tool(add {}).require_tool("add").build().unwrap().run("go").await.unwrap();
    assert_eq!(run.output.total, 5);
    assert_eq!(
        model.requests().iter().map(|request| request.tools.len()).collect::<Vec<_>>(),
        [1, 1, 2]
    );
}

#[tokio::test]
async fn a_call_written_as_text_runs_but_talk_about_one_does_not() {
    let call = r#"{"name": "add", "arguments": {"a": 2, "b": 3}}"#;
    for (text, runs) in [
        (call.to_owned(), 1),
        (format!("Let me see. <tool_call>[{call}]</tool_call>"), 1),
        (format!("You could send {call}"), 0),
    ] {
        let (builder, model) = scripted::<String>([Response::text(text), Response::text("5")]);
        let agent = builder.model(TextCalls::new(model).unwrap()).tool(add {}).build().unwrap();
        assert_eq!(agent.run("go").await.unwrap().usage.tool_calls, runs);
    }
}

#[tokio::test]
async fn text_output_is_never_empty_and_holds_no_reasoning() {
    let replies =
        [" ", "<think>hm</think>\nYes.", "hm\n</think>\n\nNo.", " Use </think> to close. "]
            .map(Response::text);
    let (builder, model) = scripted::<String>(replies);
    let agent = builder.model(TextReasoning::new(model).unwrap()).build().unwrap();
    for expected in ["Yes.", "No.", " Use </think> to close. "] {
        assert_eq!(agent.run("go").await.unwrap().output, expected);
    }
}

#[tokio::test]
async fn a_tagged_variant_keeps_the_value_that_it_holds() {
    #[derive(Debug, PartialEq, serde::Deserialize, schemars::JsonSchema)]
    #[serde(tag = "kind")]
    enum Note {
        Free(serde_json::Value),
        Empty,
    }
    let notes = r#"{"value": [{"kind": "Free", "size": 1}, {"kind": "Empty", "size": 2}]}"#;
    let agent = Agent::<(), Vec<Note>>::builder()
        .model(typed_agent::testing::ScriptedModel::new([Response::output(notes)]));
    let run = agent.build().unwrap().run("go").await.unwrap();
    assert_eq!(run.output, [Note::Free(serde_json::json!({"size": 1})), Note::Empty]);
}

#[test]
fn a_decimal_keeps_every_digit_and_its_bounds_as_a_number_or_as_text() {
    #[derive(Debug, Deserialize, JsonSchema)]
    struct Bill {
        #[schemars(range(min = 0, max = 1e17))]
        total: rust_decimal::Decimal,
        tip: Option<rust_decimal::Decimal>,
    }
    let bill = |total: &str| {
        read::<Bill>(&format!(r#"{{"total": {total}, "tip": 0.123456789012345678}}"#))
    };
    for digits in ["23.40", "7", "12345678901234567.89"] {
        for bill in [bill(digits), bill(&format!("\"{digits}\""))].map(Result::unwrap) {
            assert_eq!(
                [bill.total, bill.tip.unwrap()].map(|sum| sum.to_string()),
                [digits, "0.123456789012345678"]
            );
        }
    }
    for (total, reason) in [
        ("-5", "at least 0"),
        ("\"-5\"", "at least 0"),
        ("\"2e17\"", "at most"),
        ("\"$5\"", "expected number"),
    ] {
        assert_mentions(bill(total).unwrap_err(), &[reason]);
    }
    let agent =
        Agent::<(), Bill>::builder().model(typed_agent::testing::AutoModel::new()).build().unwrap();
    assert_eq!(agent.run("go").blocking().unwrap().usage.requests, 1);
}

#[test]
fn a_value_without_its_wrapper_is_told_what_is_wrong_inside_it() {
    let told = |arguments: serde_json::Value| {
        let model = typed_agent::testing::ScriptedModel::new([Response::output(arguments)]);
        Agent::<(), Vec<u8>>::builder()
            .model(model)
            .retries(0)
            .build()
            .unwrap()
            .run("go")
            .blocking()
            .unwrap_err()
    };
    assert_mentions(told(json!([1, 300])), &["[1]: expected at most 255"]);
    assert_mentions(told(json!({"items": [1]})), &["value: this field is required"]);
}
