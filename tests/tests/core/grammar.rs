use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use typed_agent::model::{Grammar, Response};
use typed_agent::testing::ScriptedModel;
use typed_agent::{Agent, Event, OutputMode, RunContext, Tool};
use typed_agent_tests::server::{Reply, Server};

use crate::support::{Sum, add, add_call, assert_mentions, chat_text, events, results, streamed_text};

const ADD: &str = r#"{"function": "add", "arguments": {"a": 2, "b": 3}}"#;
const TOTAL: &str = r#"{"function": "final_result", "arguments": {"total": 5}}"#;

/// Which of a run's requests were under the grammar.
async fn constrained(mode: OutputMode, replies: impl IntoIterator<Item = Response>) -> Vec<bool> {
    let model = ScriptedModel::new(replies);
    let builder =
        Agent::<(), Sum>::builder().model(Grammar::new(model.clone()).unwrap()).tool(add {}).output_mode(mode);
    let run = builder.output_retries(0).build().unwrap().run("go").await.unwrap();
    assert_eq!((run.output.total, run.usage.requests as usize), (5, model.requests().len()));
    assert_eq!(results(&run.messages).iter().filter(|result| **result == "5").count(), 1);
    model.requests().iter().map(|request| request.schema.is_some() && request.tools.is_empty()).collect()
}

#[tokio::test]
async fn a_models_own_calls_stay_in_use_while_they_work() {
    assert_eq!(constrained(OutputMode::Tool, [add_call(), Response::output(r#"{"total": 5}"#)]).await, [false, false]);
    assert_eq!(
        constrained(OutputMode::Tool, [add_call(), Response::text(r#"It is {"total": 5}"#)]).await,
        [false, false]
    );
}

#[tokio::test]
async fn the_grammar_takes_over_after_a_failure_in_every_mode() {
    for mode in [OutputMode::Tool, OutputMode::Native, OutputMode::Prompted] {
        for failure in
            [Response::text("I would add them."), Response::text(r#"{"total": 99}"#), Response::call("add", "{}")]
        {
            assert_eq!(
                constrained(mode, [failure, Response::text(ADD), Response::text(TOTAL)]).await,
                [false, true, true]
            );
        }
    }
}

#[tokio::test]
async fn a_repeated_call_is_not_run_again() {
    let replies = ["no", ADD, ADD, r#"{"total": 5}"#].map(Response::text);
    assert_eq!(constrained(OutputMode::Tool, replies).await, [false, true, true, true]);
}

async fn on_ollama_without_tools<O: DeserializeOwned + JsonSchema + Send + 'static>(
    answer: &'static str,
) -> (Vec<Event<O>>, Value) {
    let server = Server::start(move |seen| {
        if seen.body.get("tools").is_some() {
            return Reply::json(400, json!({"error": "m does not support tools"}));
        }
        let text = if seen.body.to_string().contains("add returned") { answer } else { ADD };
        let lines = text.chars().map(|piece| json!({"message": {"content": piece}})).chain([json!({"done": true})]);
        Reply::new(200, "application/x-ndjson", lines.map(|line| format!("{line}\n")))
    });
    let agent =
        Agent::<(), O>::builder().model(server.model("ollama:m").build().unwrap()).tool(add {}).build().unwrap();
    let events = events(agent.run("go").stream()).await.unwrap();
    assert_eq!(server.seen().len(), 3);
    (events, server.seen().remove(1).body)
}

#[tokio::test]
async fn a_model_without_tools_calls_them_and_streams_only_its_answer() {
    let (events, body) = on_ollama_without_tools::<Sum>(TOTAL).await;
    assert_eq!(streamed_text(&events), r#"{"total": 5}"#);
    assert_eq!(body["format"]["anyOf"][0]["properties"]["function"]["enum"], json!(["add"]));
    assert_mentions(&body["messages"][0]["content"], &["add: Adds two numbers.", "- a (integer)"]);
    let (events, _) =
        on_ollama_without_tools::<String>(r#"{"function": "final_result", "arguments": {"text": "It is\n{5}"}}"#).await;
    assert_eq!(streamed_text(&events), "It is\n{5}");
    assert!(matches!(events.last(), Some(Event::Done(run)) if run.output == "It is\n{5}"));
}

#[tokio::test]
async fn a_models_own_call_may_be_repeated_until_it_has_twice_given_the_same() {
    let model = ScriptedModel::new([add_call(), add_call(), add_call(), Response::text(r#"{"total": 5}"#)]);
    let run = Agent::<(), Sum>::builder()
        .model(Grammar::new(model).unwrap())
        .tool(add {})
        .build()
        .unwrap()
        .run("go")
        .await
        .unwrap();
    assert_eq!((run.output.total, run.usage.tool_calls), (5, 2));
}

#[tokio::test]
async fn an_empty_reply_is_no_empty_value() {
    #[derive(Debug, serde::Deserialize, JsonSchema)]
    struct Note {
        text: Option<String>,
    }
    let model = Grammar::always(ScriptedModel::new(["", r#"{"text": "a"}"#].map(Response::text))).unwrap();
    let run = Agent::<(), Note>::builder().model(model).build().unwrap().run("go").await.unwrap();
    assert_eq!(run.output.text.as_deref(), Some("a"));
}

#[tokio::test]
async fn a_miscopied_argument_is_pointed_out() {
    /// Finds a repository.
    #[typed_agent::tool]
    async fn find(repo: String) -> Result<String, typed_agent::ModelRetry> {
        Err(typed_agent::ModelRetry::new(format!("No {repo}.")))
    }
    let model = ScriptedModel::new([Response::text(r#"{"function": "find", "arguments": {"repo": "acme-org"}}"#)]);
    let agent =
        Agent::<(), Sum>::builder().model(Grammar::always(model.clone()).unwrap()).tool(find {}).build().unwrap();
    agent.run("How big is acme-org/anvil?").await.unwrap_err();
    assert_mentions(model.requests()[1].messages[2].text(), &["No acme-org.", "repo is \"acme-org/anvil\""]);
}

#[tokio::test]
async fn the_grammar_takes_over_when_ollama_breaks_a_call_off() {
    let reply = |text: &str, done: bool| Reply::json(200, json!({"message": {"content": text}, "done": done}));
    let server = Server::scripted([reply("", false), reply(ADD, true), reply(TOTAL, true)]);
    let builder = Agent::<(), Sum>::builder().model(server.model("ollama:stuck").build().unwrap());
    let run = builder.tool(add {}).build().unwrap().run("go").await.unwrap();
    assert_eq!((run.output.total, run.usage.requests), (5, 3));
}

#[tokio::test]
async fn each_request_has_the_whole_transcript_and_guidance_only_at_its_end() {
    let reply = |text: &str| Reply::json(200, json!({"message": {"content": text}, "done": true}));
    let call = |a: u32| reply(&json!({"function": "add", "arguments": {"a": a, "b": 0}}).to_string());
    let server = Server::scripted([reply("no"), call(1), call(2), call(3), reply(TOTAL)]);
    let builder = Agent::<(), Sum>::builder().model(server.model("ollama:long").build().unwrap());
    builder.tool(add {}).build().unwrap().run("go").await.unwrap();
    for (calls, seen) in server.seen()[2..].iter().enumerate().map(|(index, seen)| (index + 1, seen)) {
        let turns = seen.body["messages"].as_array().unwrap()[1..].iter().step_by(2);
        let told: Vec<_> = turns.map(|turn| turn["content"].as_str().unwrap()).collect();
        let earlier = (1..calls).map(|sum| format!("add returned:\n{sum}"));
        assert_eq!(told[..calls], Vec::from_iter(["go".to_owned()].into_iter().chain(earlier)));
        assert_mentions(told[calls], &[&format!("add returned:\n{calls}\n\nNow call final_result")]);
        assert_eq!(told.len(), calls + 1);
    }
}

#[tokio::test]
async fn the_grammar_has_no_room_for_other_keys_and_leaves_bounds_to_a_correction() {
    #[derive(serde::Deserialize, JsonSchema)]
    struct Order {
        #[schemars(range(max = 100))]
        quantity: u32,
        extras: std::collections::BTreeMap<String, bool>,
    }
    let model = ScriptedModel::new([Response::text(r#"{"quantity": 15, "extras": {"gift": true}}"#)]);
    let agent = Agent::<(), Order>::builder().model(Grammar::always(model.clone()).unwrap()).build().unwrap();
    let order = agent.run("go").await.unwrap().output;
    assert_eq!((order.quantity, order.extras["gift"]), (15, true));
    let schema = model.requests().remove(0).schema.unwrap();
    let [quantity, extras] = ["quantity", "extras"].map(|name| &schema["properties"][name]);
    assert_eq!(
        json!([schema["additionalProperties"], quantity["maximum"], extras["additionalProperties"]]),
        json!([false, null, {"type": "boolean"}])
    );
}

#[tokio::test]
async fn a_model_behind_any_server_can_be_put_under_the_grammar() {
    // The second has the layer already.
    for name in ["vllm:m", "llamacpp:m"] {
        let server = Server::scripted([ADD, TOTAL].map(chat_text));
        let model = Grammar::always(server.model(name).build().unwrap()).unwrap();
        let run = Agent::<(), Sum>::builder().model(model).tool(add {}).build().unwrap().run("go").await.unwrap();
        assert_eq!((run.output.total, run.usage.tool_calls), (5, 1));
        let call = &server.seen()[0].body["response_format"]["json_schema"]["schema"]["anyOf"][0]["properties"];
        assert_eq!(json!([call["function"]["enum"], call["arguments"]["required"]]), json!([["add"], ["a", "b"]]));
    }
    assert_mentions(Grammar::new("nowhere:m").unwrap_err(), &["is no model"]);
}

#[tokio::test]
async fn the_grammar_leaves_open_the_objects_that_need_other_keys() {
    let text = json!({"type": "string"});
    let cases = [
        (json!({"type": "object"}), "", true),
        (json!({"type": "object", "properties": {}}), "", false),
        (json!({"properties": {"a": text}, "required": ["a", "body"]}), "", true),
        (json!({"properties": {"a": {"type": "object", "properties": {}}}}), "/properties/a", true),
        (json!({"properties": {"a": {"type": "object", "properties": {"b": text}}}}), "/properties/a", false),
    ];
    for (schema, place, is_open) in cases {
        let server = Server::scripted([chat_text(TOTAL)]);
        let model = Grammar::always(server.model("vllm:m").build().unwrap()).unwrap();
        let tool = Tool::from_schema("act", "Acts.", schema.clone(), |_: RunContext, _: Value| async { Ok(()) });
        Agent::<(), Sum>::builder().model(model).tool(tool).build().unwrap().run("go").await.unwrap();
        let path =
            format!("/response_format/json_schema/schema/anyOf/0/properties/arguments{place}/additionalProperties");
        assert_eq!(server.seen()[0].body.pointer(&path), Some(&is_open.into()), "{schema}");
    }
}
