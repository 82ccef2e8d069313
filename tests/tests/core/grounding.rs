//! What a small model makes up, or does unasked, against scripted replies.

use schemars::JsonSchema;
use serde_json::{Value, json};
use typed_agent::model::{Grammar, Response};
use typed_agent::testing::ScriptedModel;
use typed_agent::{Agent, ErrorKind, Tool, ToolError, tool};

use crate::grammar::{delete_file, on_small};
use crate::support::{add_call, assert_mentions, results};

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
async fn a_greeting_runs_a_look_up_only_if_the_instructions_speak_of_it() {
    /// Gives the balance.
    #[tool]
    async fn get_wallet() -> u32 {
        12
    }
    let cases = [("", "hey", 0), ("", "hey, am I broke?", 1), ("Start with the wallet.", "Hi!", 1)];
    for (instructions, prompt, calls) in cases {
        let replies = [Response::call("get_wallet", "{}"), Response::text("Hello.")];
        let builder = Agent::builder().model(Grammar::small(ScriptedModel::new(replies)).unwrap());
        let agent: Agent = builder.instructions(instructions).tool(get_wallet {}).build().unwrap();
        assert_eq!(agent.run(prompt).await.unwrap().usage.tool_calls, calls, "{prompt}");
    }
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
        ("A gateway is stuck. Reset it.", json!({"device_id": "gateway"}), 0),
        ("M-2041 has a locker. Reset one.", json!({"locker": 1}), 0),
        ("Lovely to see the first tulips.", json!({"greenhouse": 1}), 0),
        ("Reset that old list.", json!({"list_slug": "old_list"}), 0),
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
        ("Reset the alarm to 5 in the afternoon.", json!({"time": "17:00"}), 1),
        ("Reset the alarm to seven tonight.", json!({"time": "19:00"}), 1),
        ("Reset the alarm to 7:30 on Friday evening.", json!({"time": "19:30"}), 1),
        ("Reset the slot from 2 to 4 pm.", json!({"start": "14:00"}), 1),
        ("Reset the table for 3 guests tonight.", json!({"time": "15:00"}), 0),
        ("Reset the alarm to 5 in the morning.", json!({"time": "17:00"}), 0),
        ("Reset plan A.", json!({"plan": "plan A"}), 1),
        ("Reset a plan.", json!({"plan": "plan A"}), 0),
        ("Reset the sitter's pay to 14 an hour.", json!({"age": 1}), 0),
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
        (&text, json!("https://www.ana.com"), "goes"),
        (&text, json!("https://www.pay.example/"), "kept"),
        (&text, json!("https://pay.example:80@ana.com"), "goes"),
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
        agent.run("Ana paid 20 and 25 by card, at pay.example.").await.unwrap();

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
async fn an_extraction_keeps_no_guess_unless_the_instructions_ask_for_it() {
    let cases = [
        ("Extract the booking.", "city", json!("San Diego"), true),
        ("Extract the booking.", "has_dog", json!(true), true),
        ("Extract the booking, and judge its tone.", "tone", json!("Friendly"), false),
        ("Extract the booking.", "guests", json!(5), false),
        ("Read the booking.", "has_dog", json!(true), false),
    ];
    for (instructions, key, value, goes) in cases {
        let fields = json!({"name": {"type": "string"}, key: {}});
        let schema = json!({"type": "object", "properties": fields, "required": ["name"]});
        let reply = || Response::text(json!({"name": "Ana", key: value}).to_string());
        let model = ScriptedModel::new([reply(), reply()]);
        let builder = Agent::<(), Value>::builder().output_schema(schema);
        let builder = builder.instructions(instructions);
        let agent = builder.model(Grammar::small(model.clone()).unwrap()).build().unwrap();
        agent.run("Ana, with 2 adults and 3 children.").await.unwrap();

        let held = model.requests().remove(1).schema.unwrap();
        assert_eq!(held["properties"][key]["type"] == "null", goes, "{instructions} {key}");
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
        ("Give S-44 a detention.", "pupil_by_badge", 1),
        ("Give S-44 a detention.", "delete_file", 0),
        ("Give S-44 a detention.", "return_to_primary", 0),
        ("Give S-44 a detention.", "expire_pass", 0),
        ("Give S-44 a detention.", "check_out_pupil", 0),
        ("Give S-44 a detention.", "find_and_expel", 0),
        ("Take S-44 off the roll.", "withdraw_student", 1),
    ];
    for (prompt, name, calls) in cases {
        let replies = [Response::call(name, json!({"id": "S-44"})), Response::text("Ok.")];
        let mut builder =
            Agent::builder().model(Grammar::small(ScriptedModel::new(replies)).unwrap());
        for (name, description) in [
            ("withdraw_student", "Acts."),
            ("issue_detention", "Acts."),
            ("get_record", "Acts."),
            ("pupil_by_badge", "Finds a pupil."),
            ("return_to_primary", "Returns a pupil to primary school."),
            ("check_out_pupil", "Acts."),
            ("find_and_expel", "Acts."),
            ("expire_pass", "The pass no longer opens doors."),
            ("delete_file", "What removes a file for good."),
        ] {
            let schema = json!({"type": "object", "properties": {"id": {"type": "string"}}});
            let act = async |_, _: Value| Ok("done");
            builder = builder.tool(Tool::from_schema(name, description, schema, act));
        }
        let agent: Agent = builder.build().unwrap();
        assert_eq!(agent.run(prompt).await.unwrap().usage.tool_calls, calls, "{prompt} {name}");
    }
}

#[tokio::test]
async fn an_action_with_no_arguments_needs_a_word_of_the_users() {
    let cases = [
        ("Cheers, that's all for today.", "close_account", 0),
        ("I don't want my account.", "close_account", 1),
        ("Off, now.", "turn_off", 1),
        ("What time is it?", "now", 1),
    ];
    for (prompt, name, calls) in cases {
        let model = ScriptedModel::new([Response::call(name, json!({})), Response::text("Ok.")]);
        let act = async |_, _: Value| Ok("done");
        let tool = Tool::from_schema(name, "Acts.", json!({"type": "object"}), act);
        let builder = Agent::builder().tool(tool).model(Grammar::small(model).unwrap());
        let agent: Agent = builder.build().unwrap();
        assert_eq!(agent.run(prompt).await.unwrap().usage.tool_calls, calls, "{prompt}");
    }
}

#[tokio::test]
async fn a_number_must_have_been_given_for_its_parameter() {
    let cases = [
        ("Book a mug for me.", "quantity", 1, true),
        ("Book a double room.", "rooms", 1, true),
        ("Book it for a year.", "duration", 1, true),
        ("Book one seat.", "amount", 1, true),
        ("Book locker 1, or a locker near it.", "locker", 1, true),
        ("Book a locker, any one.", "locker", 1, false),
        ("Book a room.", "roomNumber", 1, false),
        ("Book a refund.", "amount", 1, false),
        ("Book a table.", "guests", 1, false),
        ("Book screening S-7.", "screening_id", 7, true),
        ("Book it for 1h30m.", "minutes", 30, true),
        ("Book it as on ticket QX7T4M.", "screening_id", 7, false),
        ("Book 7 seats.", "screening_id", 700, false),
        ("Book it for $2,400.", "budget", 2400, true),
        ("Book it for $2,400.", "bedrooms", 2, false),
        ("Book the sizes 100,200,300.", "size", 200, true),
    ];
    for (prompt, name, number, is_run) in cases {
        let schema = json!({"type": "object", "properties": {name: {"type": "integer"}}, "required": [name]});
        let book =
            Tool::from_schema("book", "Books.", schema, |_, _: Value| async { Ok("Booked.") });
        let replies = [Response::call("book", json!({name: number})), Response::text("Done.")];
        let model = Grammar::small(ScriptedModel::new(replies)).unwrap();
        let agent: Agent = Agent::builder().model(model).tool(book).build().unwrap();
        let run = agent.run(prompt).await.unwrap();
        assert_eq!(results(&run.messages)[0] == "Booked.", is_run, "{prompt} {name}");
    }
}

#[tokio::test]
async fn a_word_stands_in_for_no_label_and_fills_one_argument() {
    let job = |tag, priority| json!({"job_tag": tag, "priority": priority});
    let cases = [
        ("Make a poster rush.", "set_priority", job("poster", "rush"), 0),
        ("Make it rush.", "set_priority", job("rush", "rush"), 0),
        ("Make poster rush.", "set_priority", job("poster", "rush"), 1),
        ("Make job rush rush.", "set_priority", job("rush", "rush"), 1),
        ("J-7 is rush.", "abort", json!({"job_tag": "J-7"}), 0),
    ];
    for (prompt, name, arguments, calls) in cases {
        let tool = |name, fields: Value| {
            let required = Vec::from_iter(fields.as_object().unwrap().keys());
            let schema = json!({"type": "object", "properties": fields, "required": required});
            Tool::from_schema(name, "Acts.", schema, async |_, _: Value| Ok("done"))
        };
        let text = json!({"type": "string"});
        let replies = [Response::call(name, arguments), Response::text("Ok.")];
        let agent: Agent = Agent::builder()
            .model(Grammar::small(ScriptedModel::new(replies)).unwrap())
            .tool(tool(
                "set_priority",
                json!({"job_tag": text, "priority": {"enum": ["rush", "usual"]}}),
            ))
            .tool(tool("abort", json!({"job_tag": text})))
            .build()
            .unwrap();
        assert_eq!(agent.run(prompt).await.unwrap().usage.tool_calls, calls, "{prompt}");
    }
}
