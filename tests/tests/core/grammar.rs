//! Help for small models, against scripted replies.

use schemars::JsonSchema;
use serde_json::{Value, json};
use typed_agent::model::{Grammar, Response};
use typed_agent::testing::ScriptedModel;
use typed_agent::{Agent, Error, ErrorKind, OutputMode, RunContext, RunResult, Tool, tool};
use typed_agent_tests::server::{Reply, Server};

use crate::support::{
    Sum, add, add_call, assert_mentions, chat_text, events, results, streamed_text,
};

const PROMPT: &str = "Add 2 and 3.";
const ADD: &str = r#"{"function": "add", "arguments": {"a": 2, "b": 3}}"#;
const TOTAL: &str = r#"{"total": 5}"#;

/// Deletes a file.
#[tool]
pub async fn delete_file(path: String) -> String {
    format!("deleted {path}")
}

pub async fn on_small<O: serde::de::DeserializeOwned + JsonSchema + Send + 'static>(
    prompt: &str,
    replies: impl IntoIterator<Item = Response>,
) -> (Result<RunResult<O>, Error>, ScriptedModel) {
    let model = ScriptedModel::new(replies);
    let builder = Agent::<(), O>::builder()
        .model(Grammar::small(model.clone()).unwrap())
        .tool(add {})
        .tool(delete_file {});
    (builder.build().unwrap().run(prompt).await, model)
}

#[tokio::test]
async fn a_capable_model_is_left_alone_until_it_answers_in_prose() {
    for mode in [OutputMode::Tool, OutputMode::Native, OutputMode::Prompted] {
        let model =
            ScriptedModel::new([add_call(), Response::text("It is five."), Response::text(TOTAL)]);
        let builder =
            Agent::<(), Sum>::builder().model(Grammar::new(model.clone()).unwrap()).tool(add {});
        let run =
            builder.output_mode(mode).output_retries(0).build().unwrap().run(PROMPT).await.unwrap();
        assert_eq!((run.output.total, run.usage.requests), (5, 3));
        let enforced: Vec<_> =
            model.requests().iter().map(|request| request.schema.is_some()).collect();
        assert_eq!(enforced, [false, false, true]);
    }
}

#[tokio::test]
async fn no_tool_is_suggested_or_withheld_and_text_needs_no_function() {
    let (run, model) =
        on_small::<String>(PROMPT, [add_call(), add_call(), add_call(), Response::text("5")]).await;
    assert_eq!(results(&run.unwrap().messages), ["5", "5", "5"]);
    for request in model.requests() {
        assert!(request.tools.iter().map(|tool| tool.name()).eq(["add", "delete_file"]));
        assert!(
            !json!([request.instructions, request.messages]).to_string().contains("delete_file")
        );
    }
}

#[tokio::test]
async fn a_model_that_is_stuck_ends_in_an_error() {
    let (run, _) = on_small::<String>(PROMPT, std::iter::repeat_n(add_call(), 60)).await;
    assert_eq!(run.unwrap_err().kind(), ErrorKind::LimitExceeded);
}

#[tokio::test]
async fn an_empty_reply_is_no_empty_value() {
    #[derive(Debug, serde::Deserialize, JsonSchema)]
    struct Note {
        text: Option<String>,
    }
    let model =
        Grammar::always(ScriptedModel::new(["", r#"{"text": "milk"}"#].map(Response::text)))
            .unwrap();
    let run =
        Agent::<(), Note>::builder().model(model).build().unwrap().run("Note milk.").await.unwrap();
    assert_eq!(run.output.text.as_deref(), Some("milk"));
}

#[tokio::test]
async fn a_model_without_tools_picks_from_a_list_and_streams_only_its_answer() {
    let server = Server::start(|seen| {
        if seen.body.get("tools").is_some() {
            return Reply::json(400, json!({"error": "m does not support tools"}));
        }
        let text = if seen.body.get("format").is_some() { ADD } else { "It is\n{5}" };
        let lines = text
            .chars()
            .map(|piece| json!({"message": {"content": piece}}))
            .chain([json!({"done": true})]);
        Reply::new(200, "application/x-ndjson", lines.map(|line| format!("{line}\n")))
    });
    let agent: Agent = Agent::builder()
        .model(server.model("ollama:m").build().unwrap())
        .tool(add {})
        .build()
        .unwrap();
    assert_eq!(streamed_text(&events(agent.run(PROMPT).stream()).await.unwrap()), "It is\n{5}");
    let body = server.seen().remove(1).body;
    let choices = body["format"]["anyOf"]
        .as_array()
        .unwrap()
        .iter()
        .map(|choice| &choice["properties"]["function"]["enum"][0]);
    assert!(choices.eq(["add", "chat"]));
    assert_mentions(&body["messages"][0]["content"], &["add: Adds two numbers.", "- a (integer)"]);
}

#[tokio::test]
async fn a_tool_that_changes_things_is_not_picked_for_a_question() {
    let pick = r#"{"function": "delete_file", "arguments": {"path": "a.txt"}}"#;
    for (prompt, calls) in [("How big is a.txt?", 0), ("Get rid of a.txt.", 1)] {
        let model =
            Grammar::always(ScriptedModel::new([pick, "Well."].map(Response::text))).unwrap();
        let agent: Agent = Agent::builder().model(model).tool(delete_file {}).build().unwrap();
        assert_eq!(agent.run(prompt).await.unwrap().usage.tool_calls, calls, "{prompt}");
    }
}

#[tokio::test]
async fn prose_in_quotation_marks_is_no_output() {
    let replies = [add_call(), Response::text("\"It is five.\""), Response::text(TOTAL)];
    let model = Grammar::small(ScriptedModel::new(replies)).unwrap();
    let schema = json!({"type": "object", "properties": {"total": {"type": "integer"}}});
    let builder = Agent::<(), Value>::builder().output_schema(schema).model(model).tool(add {});
    let run = builder.output_retries(0).build().unwrap().run(PROMPT).await.unwrap();
    assert_eq!(run.output["total"], 5);
}

#[tokio::test]
async fn the_layer_can_be_switched_off() {
    let server = Server::scripted([Reply::json(400, json!({"error": "m does not support tools"}))]);
    let model = server.model("ollama:m").grammar(false).build().unwrap();
    let agent: Agent = Agent::builder().model(model).tool(add {}).build().unwrap();
    assert_mentions(agent.run(PROMPT).await.unwrap_err(), &["does not support tools"]);
    assert_eq!(server.seen().len(), 1);
}

#[tokio::test]
async fn the_grammar_has_no_room_for_other_keys_and_leaves_bounds_to_a_correction() {
    #[derive(serde::Deserialize, JsonSchema)]
    struct Order {
        #[schemars(range(max = 100))]
        quantity: u32,
        extras: std::collections::BTreeMap<String, bool>,
    }
    let model =
        ScriptedModel::new([Response::text(r#"{"quantity": 15, "extras": {"gift": true}}"#)]);
    let agent = Agent::<(), Order>::builder()
        .model(Grammar::always(model.clone()).unwrap())
        .build()
        .unwrap();
    let order = agent.run("go").await.unwrap().output;
    assert_eq!((order.quantity, order.extras["gift"]), (15, true));
    let schema = &model.requests().remove(0).schema.unwrap()["anyOf"][0];
    let [quantity, extras] = ["quantity", "extras"].map(|name| &schema["properties"][name]);
    assert_eq!(
        json!([
            schema["additionalProperties"],
            quantity["maximum"],
            extras["additionalProperties"]
        ]),
        json!([false, null, {"type": "boolean"}])
    );
}

#[tokio::test]
async fn a_model_behind_any_server_can_be_put_under_the_grammar() {
    // The second has the layer already.
    for name in ["vllm:m", "llamacpp:m"] {
        let server = Server::scripted([ADD, TOTAL].map(chat_text));
        let model = Grammar::always(server.model(name).build().unwrap()).unwrap();
        let run = Agent::<(), Sum>::builder()
            .model(model)
            .tool(add {})
            .build()
            .unwrap()
            .run(PROMPT)
            .await
            .unwrap();
        assert_eq!((run.output.total, run.usage.tool_calls), (5, 1));
        let call = &server.seen()[0].body["response_format"]["json_schema"]["schema"]["anyOf"][0]["properties"];
        assert_eq!(
            json!([call["function"]["enum"], call["arguments"]["required"]]),
            json!([["add"], ["a", "b"]])
        );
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
        (
            json!({"properties": {"a": {"type": "object", "properties": {"b": text}}}}),
            "/properties/a",
            false,
        ),
    ];
    for (schema, place, is_open) in cases {
        let server = Server::scripted([chat_text("Hi.")]);
        let model = Grammar::always(server.model("vllm:m").build().unwrap()).unwrap();
        let tool =
            Tool::from_schema("act", "Acts.", schema.clone(), |_: RunContext, _: Value| async {
                Ok(())
            });
        Agent::<(), String>::builder()
            .model(model)
            .tool(tool)
            .build()
            .unwrap()
            .run("go")
            .await
            .unwrap();
        let path = format!(
            "/response_format/json_schema/schema/anyOf/0/properties/arguments{place}/additionalProperties"
        );
        assert_eq!(server.seen()[0].body.pointer(&path), Some(&is_open.into()), "{schema}");
    }
}

#[tokio::test]
async fn a_doubtful_pick_runs_only_if_it_is_made_from_the_reversed_list_too() {
    let delete = r#"{"function": "delete_file", "arguments": {"path": "a7.txt"}}"#;
    for (second, calls) in [(delete, 1), (r#"{"function": "chat"}"#, 0)] {
        let model = ScriptedModel::new([delete, second, "Done."].map(Response::text));
        let builder = Agent::builder().model(Grammar::always(model.clone()).unwrap());
        let agent: Agent = builder.tool(add {}).tool(delete_file {}).build().unwrap();
        assert_eq!(agent.run("Bin a7.txt").await.unwrap().usage.tool_calls, calls);
        let is_add_first = |at: usize| {
            let listing = &model.requests()[at].instructions;
            listing.find("add:") < listing.find("delete_file:")
        };
        assert!(is_add_first(0) && !is_add_first(1));
    }
}

#[tokio::test]
async fn found_tools_are_shown_as_if_they_had_been_there_from_the_start() {
    let search = Response::text(r#"{"function": "search_tools", "arguments": {"query": "add"}}"#);
    let model = ScriptedModel::new([search, add_call(), Response::text("Five.")]);
    let tools = typed_agent::Toolset::new().with(add {}).with(delete_file {}).deferred();
    let agent: Agent =
        Agent::builder().model(Grammar::small(model.clone()).unwrap()).tool(tools).build().unwrap();
    let run = agent.run(PROMPT).await.unwrap();
    assert_eq!(results(&run.messages), ["You can now call: add.", "5"]);
    assert!(model.requests().iter().map(|request| request.messages.len()).eq([1, 1, 3]));
}
