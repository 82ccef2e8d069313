//! Schemas in the dialect of each provider.

#![expect(dead_code, reason = "only the types' schemas are used")]

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use typed_agent::model::{Request, ToolSpec};
use typed_agent::{Agent, Error, OutputMode};
use typed_agent_tests::server::{Reply, Server};

use typed_agent_tests::support::assert_mentions;

#[derive(Deserialize, JsonSchema)]
struct Review {
    title: String,
    /// The verdict.
    format: Level,
    default: Option<Inner>,
}

#[derive(Deserialize, JsonSchema)]
enum Level {
    /// Fine.
    Low,
    High,
}

#[derive(Deserialize, JsonSchema)]
struct Inner {
    #[schemars(range(max = 5))]
    stars: u32,
}

#[derive(Deserialize, JsonSchema)]
struct Tree {
    children: Vec<Tree>,
}

/// The body that asks `model` for an `O` in Native mode.
async fn sent<O: DeserializeOwned + JsonSchema + Send + 'static>(
    model: &str,
) -> Result<Value, Error> {
    let server = Server::scripted([Reply::json(400, json!({}))]);
    let agent = Agent::<(), O>::builder()
        .model(server.model(model).grammar(false).build()?)
        .output_mode(OutputMode::Native)
        .build()?;
    let error = agent.run("go").await.err().unwrap();
    server.seen().pop().map(|seen| seen.body).ok_or(error)
}

#[tokio::test]
async fn openai_strict_closes_objects_and_keeps_order_and_names() {
    let inner = json!({"type": "object", "properties": {"stars": {"type": "integer", "minimum": 0, "maximum": 5}}, "required": ["stars"], "additionalProperties": false});
    let fields = json!({
        "title": {"type": "string"},
        "format": {"type": "string", "enum": ["High", "Low"], "description": "The verdict.\n\"Low\": Fine."},
        "default": {"anyOf": [inner, {"type": "null"}]},
    });
    let format = &sent::<Review>("openai:gpt-5").await.unwrap()["text"]["format"];
    assert_eq!((&format["strict"], &format["schema"]["properties"]), (&json!(true), &fields));
    assert_eq!(format["schema"]["required"], json!(["title", "format", "default"]));
    assert!(
        format["schema"]["properties"]
            .as_object()
            .unwrap()
            .keys()
            .eq(["title", "format", "default"])
    );
}

#[tokio::test]
async fn what_strict_cannot_say_is_sent_open() {
    let format = &sent::<HashMap<String, u8>>("openai:gpt-5").await.unwrap()["text"]["format"];
    assert_eq!(format["strict"], false);
    assert_eq!(format["schema"]["properties"]["value"]["additionalProperties"]["type"], "integer");
    assert_eq!(
        sent::<Vec<Value>>("openai:gpt-5").await.unwrap()["text"]["format"]["schema"]["properties"]
            ["value"]["items"],
        json!({})
    );
}

#[tokio::test]
async fn bounds_that_a_provider_refuses_move_into_the_description() {
    for (model, pointer) in
        [("anthropic:claude-x", "/output_config/format/schema"), ("ollama:m", "/format")]
    {
        let body = sent::<Inner>(model).await.unwrap();
        assert_eq!(
            body.pointer(pointer).unwrap()["properties"]["stars"],
            json!({"type": "integer", "description": "(at most 5)"})
        );
    }
}

#[tokio::test]
async fn recursion_keeps_valid_references_or_fails_by_name() {
    let schema = &sent::<Vec<Tree>>("google:gemini-3").await.unwrap()["generationConfig"]["responseJsonSchema"];
    assert_eq!(schema["properties"]["value"]["items"]["$ref"], "#/$defs/Tree");
    assert_eq!(schema["$defs"]["Tree"]["properties"]["children"]["items"]["$ref"], "#/$defs/Tree");
    assert_mentions(
        sent::<Tree>("anthropic:claude-x").await.unwrap_err(),
        &["recursive type Tree", "output_mode"],
    );
}

#[tokio::test]
async fn a_tool_is_one_object_whose_arrays_have_items() {
    #[derive(Deserialize, JsonSchema)]
    #[serde(tag = "to")]
    enum Move {
        Point { at: (f64, f64) },
        Home,
    }
    let server = Server::scripted([Reply::json(400, json!({}))]);
    let tool =
        typed_agent::Tool::new("go", "Moves.", |_: typed_agent::RunContext, _: Move| async {
            Ok(())
        });
    let agent: Agent = Agent::builder()
        .model(server.model("openai:gpt-5").build().unwrap())
        .tool(tool)
        .build()
        .unwrap();
    agent.run("go").await.unwrap_err();
    let schema = &server.seen()[0].body["tools"][0]["parameters"];
    assert_eq!((schema.get("anyOf"), &schema["required"]), (None, &json!(["to"])));
    assert_eq!(schema["properties"]["at"]["items"], json!({}));
}

#[tokio::test]
async fn a_schema_past_the_limits_of_strict_mode_is_sent_open() {
    let codes = Vec::from_iter((0..1001).map(|number| format!("c{number}")));
    let many_values =
        json!({"type": "object", "properties": {"code": {"enum": codes}}, "required": ["code"]});
    let fields = serde_json::Map::from_iter(
        codes.into_iter().take(25).map(|name| (name, json!({"type": "string"}))),
    );
    let many_optional = json!({"type": "object", "properties": fields});
    let small =
        json!({"type": "object", "properties": {"code": {"type": "string"}}, "required": ["code"]});
    for (name, large) in [("openai:gpt-5", many_values), ("anthropic:claude-opus-5", many_optional)]
    {
        let server = Server::scripted([Reply::json(401, json!({}))]);
        let tools = [&large, &small].map(|schema| ToolSpec::new("t", "", schema).unwrap().into());
        let model = server.model(name).strict_tools(true).build().unwrap();
        model.request(Request::new("", &[]).with_tools(&tools)).await.unwrap_err();
        assert_eq!(
            [0, 1].map(|tool| server.seen()[0].body["tools"][tool]["strict"] == true),
            [false, true],
            "{name}"
        );
    }
}
