//! Help for small models, against scripted replies.

use schemars::JsonSchema;
use serde_json::{Value, json};
use typed_agent::model::{Grammar, Response};
use typed_agent::testing::ScriptedModel;
use typed_agent::{
    Agent, Error, ErrorKind, OutputMode, RunContext, RunResult, Tool, ToolError, tool,
};
use typed_agent_tests::server::{Reply, Server};

use crate::support::{
    Sum, add, add_call, assert_mentions, chat_text, events, results, streamed_text,
};

const PROMPT: &str = "Add 2 and 3.";
const ADD: &str = r#"{"function": "add", "arguments": {"a": 2, "b": 3}}"#;
const TOTAL: &str = r#"{"total": 5}"#;

/// Deletes a file.
#[tool]
async fn delete_file(path: String) -> String {
    format!("deleted {path}")
}

async fn on_small<O: serde::de::DeserializeOwned + JsonSchema + Send + 'static>(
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
async fn a_call_with_a_made_up_value_is_not_run() {
    let delete = |path| Response::call("delete_file", json!({"path": path}));
    let cases = [
        ("Delete the file.", delete("/home/user/report.pdf"), false),
        ("Delete the file.", delete("path_to_file.txt"), false),
        ("Delete the file.", delete("file.txt"), false),
        ("Delete log-7.", delete("log-8"), false),
        ("Add something to 2.", add_call(), false),
        ("Delete file.txt.", delete("file.txt"), true),
        ("Delete notes.txt", delete("./notes.txt"), true),
        ("Delete nyc.", delete("New York"), true),
        ("Add two and three.", add_call(), true),
    ];
    for (prompt, call, is_run) in cases {
        let run = on_small::<String>(prompt, [call, Response::text("Which?")]).await.0.unwrap();
        assert_eq!(
            results(&run.messages)[0].starts_with("Not run"),
            !is_run,
            "{prompt}: {:?}",
            run.messages
        );
    }
}

#[tokio::test]
async fn an_id_is_copied_and_not_composed() {
    /// Cancels a ticket.
    #[tool]
    async fn cancel(ticket_id: String) -> String {
        ticket_id
    }
    let cases = [
        ("Cancel my old ticket.", "old_ticket", false),
        ("Cancel the late train.", "late_train", false),
        ("Cancel one of my tickets.", "ticket1", false),
        ("Cancel ticket 1.", "ticket-1", true),
        ("Cancel late_train.", "late_train", true),
    ];
    for (prompt, id, is_run) in cases {
        let replies = [Response::call("cancel", json!({"ticket_id": id})), Response::text("Done.")];
        let model = Grammar::small(ScriptedModel::new(replies)).unwrap();
        let agent: Agent = Agent::builder().model(model).tool(cancel {}).build().unwrap();
        let run = agent.run(prompt).await.unwrap();
        assert_eq!(results(&run.messages)[0] == id, is_run, "{prompt}");
    }
}

#[tokio::test]
async fn one_id_does_not_fill_two_arguments() {
    /// Copies a disk.
    #[tool]
    async fn copy(from: String, to: String) -> String {
        from + &to
    }
    let call = Response::call("copy", json!({"from": "sd1", "to": "sd1"}));
    let model = Grammar::small(ScriptedModel::new([call, Response::text("Where to?")])).unwrap();
    let agent: Agent = Agent::builder().model(model).tool(copy {}).build().unwrap();
    assert_mentions(
        results(&agent.run("Copy sd1.").await.unwrap().messages)[0],
        &["Not run", "the to."],
    );
}

#[tokio::test]
async fn a_typed_run_without_facts_fails_honestly() {
    #[derive(Debug, serde::Deserialize, JsonSchema)]
    struct Order {
        #[expect(dead_code, reason = "no run gives one")]
        status: String,
    }
    /// Finds an order.
    #[tool]
    async fn find(id: String) -> Result<String, ToolError> {
        Err(ToolError::failed(format!("{id} is unknown.")))
    }
    for output in
        [r#"{"error": "no such order"}"#, r#"{"status": "Not found"}"#, r#"{"status": "shipped"}"#]
    {
        let replies = [
            Response::call("find", json!({"id": "A-7"})),
            Response::text("Sorry."),
            Response::text(output),
        ];
        let builder = Agent::<(), Order>::builder()
            .model(Grammar::small(ScriptedModel::new(replies)).unwrap());
        let error = builder.tool(find {}).build().unwrap().run("Where is A-7?").await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::NoAnswer, "{output}");
    }
}

#[tokio::test]
async fn a_made_up_optional_object_must_be_left_out() {
    #[derive(Debug, PartialEq, serde::Deserialize, JsonSchema)]
    struct Contact {
        name: String,
        address: Option<Address>,
    }
    #[derive(Debug, PartialEq, serde::Deserialize, JsonSchema)]
    struct Address {
        street: String,
    }
    let replies = [
        r#"{"name": "Ana", "address": {"street": "123 Main St"}}"#,
        r#"{"name": "Ana", "address": null}"#,
    ];
    let model = ScriptedModel::new(replies.map(Response::text));
    let agent = Agent::<(), Contact>::builder()
        .model(Grammar::small(model.clone()).unwrap())
        .build()
        .unwrap();
    assert_eq!(
        agent.run("I met Ana.").await.unwrap().output,
        Contact { name: "Ana".into(), address: None }
    );
    let schema = model.requests().remove(1).schema.unwrap();
    assert_eq!(schema["properties"]["address"], json!({"type": "null"}));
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
async fn a_doubt_about_one_value_cannot_empty_the_others() {
    let place = json!({"type": "object", "properties": {"floor": {"type": "integer"}}});
    let schema = json!({"type": "object", "properties": {"from": place, "to": place}, "required": ["from", "to"]});
    let replies = [
        r#"{"from": {"floor": 3}, "to": {"floor": 8}}"#,
        r#"{"from": {"floor": 3}, "to": {"floor": null}}"#,
    ];
    let model = ScriptedModel::new(replies.map(Response::text));
    let builder = Agent::<(), Value>::builder().output_schema(schema);
    let agent = builder.model(Grammar::small(model.clone()).unwrap()).build().unwrap();
    let run = agent.run("We move out of floor 3.").await.unwrap();
    assert_eq!(run.output, json!({"from": {"floor": 3}, "to": {}}));
    let held = model.requests()[1].schema.clone().unwrap();
    let floor = |of: &str| held["properties"][of]["properties"]["floor"].clone();
    assert_eq!(floor("from"), json!({"enum": [3]}));
    assert_eq!(floor("to"), json!({"anyOf": [{"enum": [8]}, {"type": "null"}]}));
}

#[tokio::test]
async fn small_talk_runs_no_tool_on_a_value_from_the_instructions() {
    let replies =
        [Response::call("delete_file", r#"{"path": "notes.txt"}"#), Response::text("It is.")];
    let model = Grammar::small(ScriptedModel::new(replies)).unwrap();
    let builder = Agent::builder().model(model).instructions("You keep notes.txt.");
    let agent: Agent = builder.tool(delete_file {}).build().unwrap();
    assert_eq!(agent.run("Lovely weather today.").await.unwrap().usage.tool_calls, 0);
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

#[tokio::test]
async fn words_that_only_describe_an_argument_are_no_value_for_it() {
    let cases = [
        ("Reset a router.", json!({"serial": "router_serial"}), 0),
        ("Reset the router in the hall.", json!({"room": "hall"}), 1),
        ("Reset the router in the living room.", json!({"room": "Living Room"}), 1),
        ("Reset the one that the guest broke.", json!({"ref": "the one that the guest broke"}), 0),
        ("Reset a router that I added.", json!({"router_id": 1}), 0),
        ("Reset the router on Elm St.", json!({"street": "Elm Street"}), 1),
        ("Reset the first router.", json!({"router_id": 1}), 1),
        ("Reset the router upstairs.", json!({"device_id": "router"}), 0),
        ("Reset our new gateway.", json!({"device_id": "gateway"}), 0),
        ("Reset atlas.", json!({"device_id": "atlas"}), 1),
        ("Reset Front Desk.", json!({"device_id": "Front Desk"}), 0),
        ("Reset whoever floods the network.", json!({"user": "network_flooder"}), 0),
        ("Reset the living room.", json!({"zone": "living_room"}), 1),
        ("Reset it for some time.", json!({"owner": "me"}), 0),
        ("Reset Ana's password.", json!({"email": "ana@example.com"}), 0),
        ("Reset ana at example dot com.", json!({"email": "ana@example.com"}), 1),
        ("Reset the limit to 1,900.", json!({"limit": 1000}), 0),
        ("Reset the limit to 1,900.", json!({"limit": 1900}), 1),
        ("Reset the timer to half an hour.", json!({"minutes": 30}), 1),
        ("Reset the timer.", json!({"hours": 1}), 0),
        ("Reset the timer to an hour.", json!({"hours": 1}), 1),
    ];
    for (prompt, arguments, calls) in cases {
        let name = arguments.as_object().unwrap().keys().next().unwrap();
        let schema = json!({"type": "object", "properties": {name: {}}, "required": [name]});
        let reset = Tool::from_schema("reset", "Resets.", schema, async |_, _: Value| Ok("done"));
        let model =
            ScriptedModel::new([Response::call("reset", &arguments), Response::text("Ok.")]);
        let builder = Agent::builder().instructions("You help a network team.").tool(reset);
        let agent: Agent = builder.model(Grammar::small(model).unwrap()).build().unwrap();
        assert_eq!(agent.run(prompt).await.unwrap().usage.tool_calls, calls, "{arguments}");
    }
}

#[tokio::test]
async fn an_optional_value_that_is_not_stated_is_doubted_and_one_that_cannot_be_worked_out_goes() {
    let (text, method) = (json!({"type": "string"}), json!({"enum": ["card", "cash"]}));
    let cases = [
        (&text, json!("unknown"), "goes"),
        (&text, json!("ana@example.com"), "goes"),
        (&text, json!("123456"), "goes"),
        (&text, json!("Northern Institute of Applied Marine Science"), "doubted"),
        (&json!({"type": "integer"}), json!(45), "doubted"),
        (&json!({"type": "integer"}), json!(0), "goes"),
        (&method, json!("cash"), "doubted"),
        (&method, json!("card"), "kept"),
        (&text, json!("A payment that Ana made by card"), "kept"),
    ];
    for (field, value, fate) in cases {
        let fields = json!({"name": text, "more": field});
        let schema = json!({"type": "object", "properties": fields, "required": ["name"]});
        let replies = [&value, &Value::Null].map(|more| json!({"name": "Ana", "more": more}));
        let model = ScriptedModel::new(replies.map(|reply| Response::text(reply.to_string())));
        let builder = Agent::<(), Value>::builder().output_schema(schema);
        let agent = builder.model(Grammar::small(model.clone()).unwrap()).build().unwrap();
        agent.run("Ana paid 20 and 25 by card.").await.unwrap();

        let schemas = Vec::from_iter(model.requests().into_iter().flat_map(|sent| sent.schema));
        assert_eq!(schemas[0]["anyOf"][0]["required"], json!(["name", "more"]));
        let found = match schemas.get(1).map(|schema| &schema["properties"]["more"]) {
            None => "kept",
            Some(held) if held["type"] == "null" => "goes",
            Some(_) => "doubted",
        };
        assert_eq!(found, fate, "{value}");
    }
}

#[tokio::test]
async fn an_optional_label_alone_is_a_judgement() {
    #[derive(Debug, PartialEq, serde::Deserialize, JsonSchema)]
    enum Topic {
        Billing,
        Shipping,
    }
    #[derive(serde::Deserialize, JsonSchema)]
    struct Label {
        topic: Option<Topic>,
    }
    let model = Grammar::small(ScriptedModel::new([Response::text(r#"{"topic": "Billing"}"#)]));
    let agent = Agent::<(), Label>::builder().model(model.unwrap()).build().unwrap();
    let run = agent.run("I was charged twice.").await.unwrap();
    assert_eq!(run.output.topic, Some(Topic::Billing));
}

#[tokio::test]
async fn an_extraction_from_a_text_with_none_of_its_values_fails() {
    let number = json!({"type": "integer"});
    let fields = json!({"high": number, "low": number});
    let reading = json!({"type": "object", "properties": fields, "required": ["high", "low"]});
    let fields = json!({"reading": reading, "pulse": number});
    let schema = json!({"type": "object", "properties": fields, "required": ["reading", "pulse"]});
    let cases = [
        ("Extract the reading.", "The cuff is broken.", Some(ErrorKind::NoAnswer)),
        ("Extract the reading.", "As usual, with the pulse at 65.", None),
        ("Give the usual values.", "For adults.", None),
    ];
    for (instructions, prompt, failure) in cases {
        let reply = Response::text(r#"{"reading": {"high": 120, "low": 80}, "pulse": 65}"#);
        let model = Grammar::small(ScriptedModel::new([reply])).unwrap();
        let builder = Agent::<(), Value>::builder().output_schema(schema.clone());
        let agent = builder.instructions(instructions).model(model).build().unwrap();
        assert_eq!(agent.run(prompt).await.err().map(|error| error.kind()), failure, "{prompt}");
    }
}

#[tokio::test]
async fn an_action_does_not_run_where_only_another_tool_has_the_users_words() {
    let cases = [
        ("Give S-44 a detention.", "withdraw_student", 0),
        ("Give S-44 a detention.", "issue_detention", 1),
        ("Give S-44 a detention.", "get_record", 1),
        ("Take S-44 off the roll.", "withdraw_student", 1),
    ];
    for (prompt, name, calls) in cases {
        let replies = [Response::call(name, json!({"id": "S-44"})), Response::text("Ok.")];
        let mut builder =
            Agent::builder().model(Grammar::small(ScriptedModel::new(replies)).unwrap());
        for name in ["withdraw_student", "issue_detention", "get_record"] {
            let schema = json!({"type": "object", "properties": {"id": {"type": "string"}}});
            builder =
                builder
                    .tool(Tool::from_schema(name, "Acts.", schema, async |_, _: Value| Ok("done")));
        }
        let agent: Agent = builder.build().unwrap();
        assert_eq!(agent.run(prompt).await.unwrap().usage.tool_calls, calls, "{prompt} {name}");
    }
}
