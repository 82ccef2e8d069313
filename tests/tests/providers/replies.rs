//! Replies that are easy to misread.

use serde_json::{Value, json};
use typed_agent::{ErrorKind, Message, Part, Usage};
use typed_agent_tests::server::{Reply, Server};
use typed_agent_tests::support::{add, chat_delta, chat_text};

use crate::support::{say, streamed, text, text_agent};

#[tokio::test]
async fn text_that_was_cut_off_is_no_answer() {
    use ErrorKind::{ContentFilter, Provider, Truncated};
    let chat =
        |reason| json!({"choices": [{"message": {"content": "Half"}, "finish_reason": reason}]});
    let gemini = |reason| json!({"candidates": [{"content": {"parts": [{"text": "Half"}]}, "finishReason": reason}]});
    let claude =
        |reason| json!({"content": [{"type": "text", "text": "Half"}], "stop_reason": reason});
    let responses = |status, reason| {
        let output = json!([{"type": "message", "content": [{"text": "Half"}]}]);
        json!({"status": status, "incomplete_details": {"reason": reason}, "output": output})
    };
    let cases = [
        ("openai-chat", chat("SAFETY"), ContentFilter),
        ("openai-chat", chat("abort"), Provider),
        ("openai-chat", chat("a_reason_of_next_year"), Provider),
        ("google", gemini("CONTINUATION"), Truncated),
        ("google", gemini("ESCALATION"), ContentFilter),
        ("google", gemini("MALFORMED_RESPONSE"), Provider),
        ("google", gemini("OTHER"), Provider),
        ("anthropic", claude("a_reason_of_next_year"), Provider),
        ("anthropic", claude("model_context_window_exceeded"), Truncated),
        ("openai", responses("incomplete", "steered"), Provider),
        ("openai", responses("cancelled", ""), Provider),
        (
            "ollama",
            json!({"message": {"content": "Half"}, "done": true, "done_reason": "unload"}),
            Provider,
        ),
    ];
    for (prefix, body, kind) in cases {
        let server = Server::scripted([Reply::json(200, body.clone())]);
        let result = text_agent(&server, &format!("{prefix}:m")).build().unwrap().run("go").await;
        assert_eq!(result.err().map(|error| error.kind()), Some(kind), "{body}");
    }
}

#[tokio::test]
async fn an_error_before_done_fails_the_stream_and_a_missing_reason_does_not() {
    let start = format!("data: {}\n\n", chat_delta(json!({"content": "Half"})));
    let errors = [
        "error: {\"message\":\"No.\"}\n\n",
        "event: error\ndata: No.\n\n",
        "data: {\"error\":\"No.\"}\n\n",
        "",
    ];
    for error in errors {
        let server = Server::scripted([Reply::new(
            200,
            "text/event-stream",
            [&*start, error, "data: [DONE]\n\n"],
        )]);
        let result = streamed(text_agent(&server, "llamacpp:m").build().unwrap().run("go")).await;
        assert_eq!(result.is_ok(), error.is_empty(), "{error}");
    }
}

#[tokio::test]
async fn commentary_is_no_part_of_the_answer() {
    let message = |phase, text| json!({"type": "message", "id": "m", "phase": phase, "content": [{"text": text}]});
    for phase in [json!("final_answer"), Value::Null] {
        let items = [message(json!("commentary"), "Working on it."), message(phase, "42")];
        let whole = json!({"status": "completed", "output": items});
        let events = items.iter().flat_map(|item| {
            [
                json!({"type": "response.output_item.added", "item": item}),
                json!({"type": "response.output_text.delta", "delta": item["content"][0]["text"]}),
                json!({"type": "response.output_item.done", "item": item}),
            ]
        });
        let stream =
            Reply::events(events.chain([json!({"type": "response.completed", "response": whole})]));
        let server = Server::scripted([Reply::json(200, whole), stream]);
        let agent = text_agent(&server, "openai:gpt-5.6-sol").build().unwrap();
        assert_eq!(agent.run("go").await.unwrap().output, "42");
        assert_eq!(streamed(agent.run("go")).await.unwrap().output, "42");
    }
}

#[tokio::test]
async fn odd_bookkeeping_neither_loses_a_call_nor_doubles_one() {
    const WHOLE: &str = r#"{"a":1,"b":2}"#;
    let (head, tail) = WHOLE.split_at(7);
    // Each fragment's id, name and arguments, and then the ids of the calls that they make.
    let cases: [(&[[&str; 3]], &[&str]); 10] = [
        (&[["x", "add", head], ["y", "", tail]], &["x"]),
        (&[["x", "add", head], ["y", "", tail], ["z", "", ""]], &["x"]),
        (&[["x", "add", head], ["y", "add", tail], ["z", "add", ""]], &["x"]),
        (&[["x", "add", head], ["", "add", tail], ["", "add", ""]], &["x"]),
        (&[["x", "add", head], ["", "", tail], ["x", "add", WHOLE]], &["x"]),
        (&[["x", "add", "{}"], ["", "", head], ["", "", tail]], &["x"]),
        (&[["x", "", ""], ["", "add", ""], ["", "", WHOLE]], &["x"]),
        (&[["x", "add", WHOLE], ["y", "add", ""], ["", "", head], ["", "", tail]], &["x", "y"]),
        (&[["x", "add", WHOLE], ["y", "", ""], ["", "add", ""], ["", "", WHOLE]], &["x", "y"]),
        (&[["x", "add", WHOLE], ["y", "add", WHOLE]], &["x", "y"]),
    ];
    for (fragments, ids) in cases {
        let event = |[id, name, arguments]: &[&str; 3]| {
            chat_delta(
                json!({"tool_calls": [{"index": 0, "id": id, "function": {"name": name, "arguments": arguments}}]}),
            )
        };
        let stream = Reply::events(fragments.iter().map(event).chain(["[DONE]".into()]));
        let server = Server::scripted([stream, chat_text("ok")]);
        let run = streamed(text_agent(&server, "vllm:m").tool(add {}).build().unwrap().run("go"))
            .await
            .unwrap();
        let calls = Vec::from_iter(
            run.messages[1].calls().map(|call| (&*call.id, &*call.name, &*call.arguments)),
        );
        assert_eq!(
            calls,
            Vec::from_iter(ids.iter().map(|id| (*id, "add", WHOLE))),
            "{fragments:?}"
        );
    }
}

/// A reply of each protocol with a part that only its provider knows, a source, and every count.
fn rich_replies() -> [(&'static str, Reply); 4] {
    let source = json!({"url": "https://example.org", "title": "Lakes"});
    let claude_event =
        |kind: &str, key: &str, value| json!({"type": format!("content_block_{kind}"), key: value});
    let claude = Reply::events([
        json!({"type": "message_start", "message": {"usage":
            {"input_tokens": 50, "cache_read_input_tokens": 20, "cache_creation_input_tokens": 30}}}),
        claude_event(
            "start",
            "content_block",
            json!({"type": "server_tool_use", "name": "search", "input": {}}),
        ),
        claude_event("delta", "delta", json!({"partial_json": r#"{"query":"OPAQUE"}"#})),
        json!({"type": "content_block_stop"}),
        claude_event("start", "content_block", json!({"type": "text", "text": ""})),
        claude_event("delta", "delta", json!({"citation": source})),
        claude_event("delta", "delta", json!({"text": "Deep."})),
        json!({"type": "content_block_stop"}),
        json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"},
            "usage": {"output_tokens": 9, "output_tokens_details": {"thinking_tokens": 4}}}),
        json!({"type": "message_stop"}),
    ]);
    let cached = json!({"cached_tokens": 20, "cache_write_tokens": 30});
    let responses = json!({
        "output": [
            {"type": "web_search_call", "action": {"query": "OPAQUE"}},
            {"type": "message", "content": [{"text": "Deep.", "annotations": [source]}]},
        ],
        "usage": {"input_tokens": 100, "output_tokens": 9,
            "input_tokens_details": cached, "output_tokens_details": {"reasoning_tokens": 4}},
    });
    let chat = json!({
        "choices": [{"message":
            {"content": "Deep.", "annotations": [{"url_citation": source}], "extra_content": {"a": "OPAQUE"}}}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 9,
            "prompt_tokens_details": cached, "completion_tokens_details": {"reasoning_tokens": 4}},
    });
    let gemini = json!({
        "candidates": [{"content": {"parts": [{"executableCode": {"code": "OPAQUE"}}, {"text": "Deep."}]},
            "groundingMetadata": {"groundingChunks": [{"web": {"uri": "https://example.org", "title": "Lakes"}}]}}],
        "usageMetadata":
            {"promptTokenCount": 100, "cachedContentTokenCount": 20, "candidatesTokenCount": 5, "thoughtsTokenCount": 4},
    });
    let whole = |body| Reply::json(200, body);
    [
        ("anthropic:m", claude),
        ("openai:m", whole(responses)),
        ("openrouter:m", whole(chat)),
        ("google:m", whole(gemini)),
    ]
}

#[tokio::test]
async fn a_reply_keeps_its_sources_its_model_its_usage_and_what_only_its_provider_knows() {
    for (name, reply) in rich_replies() {
        let server = Server::scripted([reply]);
        let run = text_agent(&server, name).build().unwrap().run("go").await.unwrap();
        let history: Vec<Message> = serde_json::from_value(json!(run.messages)).unwrap();
        let Message::Assistant { parts, model, usage, .. } = &history[1] else { panic!() };
        let [.., Part::Text { text: answer, .. }, Part::Citation(source)] = &parts[..] else {
            panic!("{parts:?}")
        };
        assert_eq!((&**answer, source.url.as_deref()), ("Deep.", Some("https://example.org")));
        assert_eq!(model.as_deref(), Some(name));
        let Usage {
            input_tokens,
            cached_tokens,
            cache_write_tokens,
            output_tokens,
            reasoning_tokens,
            ..
        } = *usage;
        assert_eq!(
            [input_tokens, cached_tokens, output_tokens, reasoning_tokens],
            [100, 20, 9, 4],
            "{name}"
        );
        assert_eq!(cache_write_tokens, if name == "google:m" { 0 } else { 30 });

        for (next, _) in rich_replies() {
            let server = Server::start(|seen| say(seen, text("ok")));
            text_agent(&server, next)
                .build()
                .unwrap()
                .run("more")
                .history(history.clone())
                .await
                .unwrap();
            assert_eq!(
                server.seen()[0].body.to_string().contains("OPAQUE"),
                next == name,
                "{name} to {next}"
            );
        }
    }
}
