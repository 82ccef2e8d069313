//! What each protocol is sent, and how its streams are read.

use serde_json::{Value, json};
use typed_agent::providers::HttpModel;
use typed_agent::{Agent, Event, Message, Prompt, RunResult};
use typed_agent_tests::fixtures::{PROTOCOLS, Protocol};
use typed_agent_tests::server::{Reply, Seen, Server};

use typed_agent_tests::support::{
    add, assert_mentions, chat_delta, chat_reply, chat_text, events, results, streamed_text,
};

fn agent(server: &Server, name: &str) -> Agent {
    Agent::builder()
        .model(server.model(name).build().unwrap())
        .tool(add {})
        .instructions("Add.")
        .build()
        .unwrap()
}

async fn streamed(agent: &Agent, history: &[Message]) -> RunResult {
    let mut events = events(agent.run("go").history(history).stream()).await.unwrap();
    let text = streamed_text(&events);
    let Some(Event::Done(run)) = events.pop() else { panic!("no result") };
    assert_eq!(text, run.output);
    run
}

#[tokio::test]
async fn a_stream_reads_the_same_wherever_it_is_split() {
    for protocol in &PROTOCOLS {
        let calls = protocol.calls();
        // One byte a chunk, and then every cut into two.
        let cuts = (1..calls.len())
            .map(|at| vec![&calls[..at], &calls[at..]])
            .chain([calls.chunks(1).collect()]);
        let replies: Vec<_> = cuts
            .flat_map(|chunks| [protocol.reply(chunks), protocol.reply([&protocol.answer()[..]])])
            .collect();
        let server = Server::scripted(replies);
        let agent = agent(&server, protocol.model);
        let first = streamed(&agent, &[]).await;
        assert_eq!(
            (&*first.output, results(&first.messages)),
            ("fünf 😀", vec!["5", "2"]),
            "{}",
            protocol.model
        );
        assert_eq!(
            (first.usage.input_tokens, first.usage.output_tokens),
            (30, 7),
            "{}",
            protocol.model
        );
        for _ in 1..calls.len() {
            assert_eq!(streamed(&agent, &[]).await.messages, first.messages);
        }
    }
}

#[tokio::test]
async fn signatures_go_back_to_their_own_provider_and_to_no_other() {
    let serve = |protocol: &Protocol| {
        Server::scripted(
            [protocol.calls(), protocol.answer()].map(|body| protocol.reply([&body[..]])),
        )
    };
    for from in &PROTOCOLS {
        let history = streamed(&agent(&serve(from), from.model), &[]).await.messages;
        let history: Vec<Message> = serde_json::from_value(json!(history)).unwrap();
        for to in &PROTOCOLS {
            let server = serve(to);
            assert_eq!(streamed(&agent(&server, to.model), &history).await.output, "fünf 😀");
            let sent = server.seen()[0].body.to_string();
            assert_eq!(
                sent.matches("U0lHTkVE").count(),
                usize::from(from.model == to.model),
                "{} to {sent}",
                from.model
            );
            assert_mentions(sent, &["fünf 😀", "Add."]);
        }
    }
}

#[tokio::test]
async fn call_fragments_are_told_apart_without_indexes_or_ids() {
    let fragment = |call: Value| chat_delta(json!({"tool_calls": [call]}));
    let open = |id: &str, arguments: &str| {
        fragment(json!({"index": 0, "id": id, "function": {"name": "add", "arguments": arguments}}))
    };
    let fragments = [
        open("a", "{\"a\": 1,"),
        fragment(json!({"function": {"arguments": "\"b\": 1}"}})),
        open("b", "{\"a\": 2,"),
        open("b", "\"b\": 2}"),
        open("", "{\"a\": 3, \"b\": 3}"),
        open("a", "{\"a\": 4, \"b\": 4}"),
        "[DONE]".into(),
    ];
    let server = Server::scripted([Reply::events(fragments), chat_text("ok")]);
    assert_eq!(
        results(&streamed(&agent(&server, "mistral:m"), &[]).await.messages),
        ["2", "4", "6", "8"]
    );
    let messages = &server.seen()[1].body["messages"];
    let ids: std::collections::BTreeSet<_> =
        (0..4).map(|call| messages[2]["tool_calls"][call]["id"].as_str().unwrap()).collect();
    assert_eq!(
        ids,
        (3..7).map(|result| messages[result]["tool_call_id"].as_str().unwrap()).collect()
    );
    assert!(ids.len() == 4 && ids.iter().all(|id| id.len() == 9));
}

#[tokio::test]
async fn malformed_arguments_are_replayed_as_a_valid_object() {
    let server = Server::scripted([
        chat_reply(json!({"tool_calls": [{"function": {"name": "add", "arguments": "{\"a\": "}}]})),
        chat_text("ok"),
    ]);
    agent(&server, "openai-chat:m").run("go").await.unwrap();
    assert_eq!(
        server.seen()[1].body["messages"][2]["tool_calls"][0]["function"]["arguments"],
        r#"{"raw":"{\"a\":"}"#
    );
}

#[tokio::test]
async fn instructions_that_change_are_sent_with_the_whole_history() {
    let call = chat_reply(
        json!({"tool_calls": [{"function": {"name": "add", "arguments": {"a": 1, "b": 1}}}]}),
    );
    let server = Server::scripted([call.clone(), call, chat_text("ok")]);
    let builder = Agent::<(), String>::builder()
        .model(server.model("openai-chat:m").build().unwrap())
        .tool(add {});
    builder
        .instructions_fn(|ctx| "x".repeat(ctx.usage().requests as usize))
        .build()
        .unwrap()
        .run("go")
        .await
        .unwrap();
    let sent: Vec<_> = server
        .seen()
        .iter()
        .map(|seen| {
            (
                seen.body["messages"][0]["content"].clone(),
                seen.body["messages"].as_array().unwrap().len(),
            )
        })
        .collect();
    assert_eq!(sent, [(json!("go"), 1), (json!("x"), 4), (json!("xx"), 6)]);
}

#[tokio::test]
async fn no_run_of_an_agent_is_sent_with_what_was_meant_for_the_last() {
    let server = Server::scripted([chat_text("ok")]);
    let model = |name: &str| server.model(name).build().unwrap();
    let builder = Agent::<&str, String>::builder().model(model("openai-chat:one"));
    let agent = builder.instructions_fn(|ctx| format!("Serve {}.", *ctx.deps)).build().unwrap();
    agent.run_with("go", "Ada").await.unwrap();
    agent.run_with("go", "Ben").await.unwrap();
    events(agent.run_with("go", "Ben").stream()).await.unwrap();
    events(agent.run_with("go", "Ben").model(model("openai-chat:two")).stream()).await.unwrap();
    let head = |seen: Seen| {
        json!([seen.body["messages"][0]["content"], seen.body["stream"], seen.body["model"]])
    };
    assert_eq!(
        Value::from_iter(server.seen().into_iter().map(head)),
        json!([
            ["Serve Ada.", null, "one"],
            ["Serve Ben.", null, "one"],
            ["Serve Ben.", true, "one"],
            ["Serve Ben.", true, "two"]
        ])
    );
}

#[tokio::test]
async fn settings_are_named_for_each_model_and_extras_pass_through() {
    let server = Server::scripted([chat_text("ok")]);
    for name in ["openai-chat:gpt-5", "vllm:m"] {
        let model = server.model(name).header("x-team", "search").build().unwrap();
        let builder = Agent::<(), String>::builder().model(model).temperature(0.5).max_tokens(9);
        let agent = builder
            .settings(|settings| settings.extra_body.extend([("user".into(), "ada".into())]))
            .build()
            .unwrap();
        agent.run(Prompt::from("go").image("image/png", b"png")).await.unwrap();
    }
    let [reasoner, plain] = &server.seen()[..] else { panic!() };
    let limits = |body: &Value| {
        json!([
            body["max_completion_tokens"],
            body["max_tokens"],
            body["temperature"],
            body["user"]
        ])
    };
    assert_eq!(
        (limits(&reasoner.body), limits(&plain.body)),
        (json!([9, null, null, "ada"]), json!([null, 9, 0.5, "ada"]))
    );
    assert_mentions(&plain.headers, &["x-team: search", "authorization: bearer secret-key-123"]);
    assert_mentions(&plain.body, &["data:image/png;base64,cG5n"]);
}

#[tokio::test]
async fn a_refused_forced_choice_becomes_an_instruction() {
    let server = Server::start(|seen| match seen.body.get("tool_choice") {
        Some(_) => Reply::json(400, json!({"error": {"message": "tool_choice is not supported"}})),
        None => chat_text("[1]"),
    });
    let agent = Agent::<(), Vec<u8>>::builder()
        .model(server.model("openai-chat:m").build().unwrap())
        .build()
        .unwrap();
    assert_eq!(agent.run("go").await.unwrap().output, [1]);
    assert_mentions(&server.seen()[1].body["messages"][0], &["by calling final_result"]);
}

#[tokio::test]
async fn ollama_hosts_are_read_as_ollama_reads_them() {
    let server =
        Server::scripted([Reply::json(200, json!({"message": {"content": "ok"}, "done": true}))]);
    let port = server.url.rsplit(':').next().unwrap();
    let forms = [
        "127.0.0.1:PORT",
        ":PORT",
        "0.0.0.0:PORT",
        " \"localhost:PORT\" ",
        "http://127.0.0.1:PORT/",
        "127.0.0.1:PORT/proxy",
    ];
    for form in forms {
        let model =
            HttpModel::builder("ollama:m").base_url(form.replace("PORT", port)).build().unwrap();
        Agent::<(), String>::builder().model(model).build().unwrap().run("go").await.unwrap();
    }
    let paths: Vec<_> = server.seen().into_iter().map(|seen| seen.path).collect();
    assert_eq!(paths[3..], ["/api/chat", "/api/chat", "/proxy/api/chat"]);
}

#[tokio::test]
async fn events_that_look_alike_are_each_read_in_full() {
    let event = |content: &str| {
        format!(r#"{{"model":"m","choices":[{{"delta":{{"content":{content}}}}}]}}"#)
    };
    let contents = [
        r#""a""#,
        r#""b""#,
        r#""m""#,
        r#""c""#,
        r#""\n\"""#,
        "null",
        r#""d""#,
        r#""e","reasoning":"f""#,
        r#""g""#,
    ];
    let server =
        Server::scripted([Reply::events(contents.map(event).into_iter().chain(["[DONE]".into()]))]);
    assert_eq!(streamed(&agent(&server, "openai-chat:m"), &[]).await.output, "abmc\n\"deg");
}

#[tokio::test]
async fn padding_and_counters_around_a_delta_change_nothing() {
    let paddings =
        [r#""x""#, r#""""#, r#""a""#, r#""\"\\""#, "7", "null", r#""x","error":null"#, r#""y""#];
    let texts = ["a", "é\n", "\\", "\"", "x", "obfuscation", "}"];
    let mut random = fastrand::Rng::with_seed(1);
    let pieces: Vec<_> = (0..500).map(|_| texts[random.usize(..texts.len())]).collect();
    let event = |(number, text): (usize, &&str)| {
        let (padding, spaces) =
            (paddings[random.usize(..paddings.len())], " ".repeat(random.usize(..3)));
        let choices = json!([{"delta": {"content": text}}]);
        format!(
            r#"{{"sequence_number":{number},"choices":{choices},"obfuscation":{padding}{spaces}}}"#
        )
    };
    let server = Server::scripted([Reply::events(
        pieces.iter().enumerate().map(event).chain(["[DONE]".into()]),
    )]);
    assert_eq!(streamed(&agent(&server, "openai-chat:m"), &[]).await.output, pieces.concat());
}

#[tokio::test]
async fn mistral_gets_a_reply_between_a_result_and_the_next_prompt() {
    let server = Server::scripted([chat_reply(
        json!({"tool_calls": [{"function": {"name": "final_result", "arguments": {"value": 1}}}]}),
    )]);
    let agent = Agent::<(), u8>::builder()
        .model(server.model("mistral:m").build().unwrap())
        .build()
        .unwrap();
    agent.run("again").history(agent.run("go").await.unwrap().messages).await.unwrap();
    let roles: Value = server.seen()[1].body["messages"]
        .as_array()
        .unwrap()
        .iter()
        .map(|message| message["role"].clone())
        .collect();
    assert_eq!(roles, json!(["user", "assistant", "tool", "assistant", "user"]));
}

#[tokio::test]
async fn a_bad_call_gets_a_correction_that_the_server_accepts() {
    let unparsed = Reply::json(
        400,
        json!({"error": {"message": "Failed to call a function.", "code": "tool_use_failed"}}),
    );
    let made_up = chat_reply(json!({"tool_calls": [{"function": {"name": "multi.parallel"}}]}));
    let server = Server::scripted([
        unparsed,
        made_up,
        chat_text("<tool_call>{\"name\" \"add\"}"),
        chat_text("ok"),
    ]);
    assert_eq!(agent(&server, "groq:m").run("go").await.unwrap().output, "ok");
    assert_mentions(&server.seen()[2].body, &["\"name\":\"_multi_parallel\""]);
}
