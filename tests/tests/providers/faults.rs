//! Servers that fail, stall or lie.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use serde_json::json;
use typed_agent::model::Fallback;
use typed_agent::providers::{HttpModel, HttpModelBuilder};
use typed_agent::{Agent, AnyModel, ErrorKind};
use typed_agent_tests::server::{Ending, Reply, Server, eventually};

use typed_agent_tests::support::{
    add, assert_mentions, chat_delta, chat_reply, chat_text, events, streamed_text,
};

fn agent_on(model: impl Into<AnyModel>) -> Agent {
    Agent::builder().model(model).retries(0).build().unwrap()
}

fn agent(model: HttpModelBuilder) -> Agent {
    agent_on(model.build().unwrap())
}

fn status(status: u16) -> Reply {
    Reply::json(status, json!({"error": {"message": "the provider's words, with secret-key-123"}}))
}

fn word() -> String {
    chat_delta(json!({"content": "word "}))
}

#[tokio::test]
async fn transient_failures_are_retried_apart_from_corrections() {
    let soon = |code| status(code).header("retry-after-ms", "1");
    let server = Server::scripted([
        Reply::nothing(Ending::Abort),
        status(500),
        soon(408),
        soon(429),
        soon(529),
        chat_text("hi"),
    ]);
    let run = agent(server.model("openai-chat:m")).run("go").await.unwrap();
    assert_eq!((&*run.output, run.usage.requests, server.seen().len()), ("hi", 1, 6));
}

#[tokio::test]
async fn retry_after_is_honoured_up_to_a_cap() {
    let server = Server::scripted([
        status(429).header("retry-after", "0.6"),
        status(429).header("retry-after", "3600"),
    ]);
    let start = Instant::now();
    let error = agent(server.model("openai-chat:m")).run("go").await.unwrap_err();
    assert!(start.elapsed() >= Duration::from_millis(600));
    assert_mentions(error, &["3600 s", "60 s"]);
    assert_eq!(server.seen().len(), 2);
}

#[tokio::test]
async fn other_statuses_fail_at_once_in_the_providers_words_without_the_key() {
    for (reply, code) in [
        (status(400), 400),
        (status(401), 401),
        (status(503).header("x-should-retry", "false"), 503),
    ] {
        let server = Server::scripted([reply]);
        let agent = agent(server.model("anthropic:m"));
        let error = agent.run("go").await.unwrap_err();
        assert_eq!(
            (error.kind(), error.status(), server.seen().len()),
            (ErrorKind::Provider, Some(code), 1)
        );
        assert_mentions(&error, &["the provider's words"]);
        assert!(
            !format!("{error} {error:?} {agent:?} {:?}", server.model("anthropic:m"))
                .contains("secret-key")
        );
    }
    let server = Server::scripted([status(500).header("retry-after", "0")]);
    assert_mentions(
        agent(server.model("openai:m")).run("go").await.unwrap_err(),
        &["8 retries", "network_retries"],
    );
}

#[tokio::test]
async fn set_up_mistakes_say_what_to_do() {
    assert_mentions(
        HttpModel::builder("groq:m")
            .api_key("")
            .base_url("https://api.groq.com/v1")
            .build()
            .unwrap_err(),
        &["GROQ_API_KEY"],
    );
    let server = Server::scripted([Reply::json(404, json!({"error": "model 'qwen' not found"}))]);
    assert_mentions(
        agent(server.model("ollama:qwen")).run("go").await.unwrap_err(),
        &["ollama pull qwen"],
    );
    // A port that is ours, and on which nothing listens.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let model = HttpModel::builder("ollama:qwen")
        .base_url(socket.local_addr().unwrap().to_string())
        .network_retries(0);
    let error = agent(model).run("go").await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Connection);
    assert_mentions(error, &["ollama serve"]);
}

#[tokio::test]
async fn silence_times_out_but_a_long_live_stream_does_not() {
    let impatient = |server: &Server, millis| {
        agent(server.model("openai-chat:m").silence_timeout(Duration::from_millis(millis)))
    };
    let keep_alives = Reply::new(200, "text/event-stream", [": wait\n\n"])
        .paced(Duration::from_millis(5))
        .then(Ending::Repeat);
    for reply in
        [Reply::nothing(Ending::Hang), Reply::events([word()]).then(Ending::Hang), keep_alives]
    {
        let error =
            events(impatient(&Server::scripted([reply]), 50).run("go").stream()).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Timeout);
        assert_mentions(error, &["silence_timeout"]);
    }
    let live = Reply::events(vec![word(); 40].into_iter().chain(["[DONE]".into()]))
        .paced(Duration::from_millis(50))
        .then(Ending::Hang);
    assert_eq!(
        streamed_text(
            &events(impatient(&Server::scripted([live]), 1500).run("go").stream()).await.unwrap()
        )
        .len(),
        200
    );
}

#[tokio::test]
async fn a_failed_stream_is_never_a_shorter_answer() {
    let anthropic = |rest: &[serde_json::Value]| {
        let delta = json!({"type": "content_block_delta", "index": 0, "delta": {"text": "word"}});
        Reply::events([&delta].into_iter().chain(rest))
    };
    let responses = |rest: &[serde_json::Value]| {
        Reply::events(
            [&json!({"type": "response.output_text.delta", "delta": "word"})]
                .into_iter()
                .chain(rest),
        )
    };
    let gemini = json!({"candidates": [{"content": {"parts": [{"text": "word"}]}}]});
    let finish = |reason: &str| {
        Reply::events([
            word(),
            json!({"choices": [{"finish_reason": reason}]}).to_string(),
            "[DONE]".into(),
        ])
    };
    let (ollama, error) = (
        json!({"message": {"content": "word"}}),
        json!({"type": "error", "error": {"message": "overloaded"}}),
    );
    use ErrorKind::{ContentFilter, Incomplete, Protocol, Provider, Refusal, Truncated};
    let cases = [
        ("openai-chat", Reply::events([word()]), Incomplete),
        ("openai-chat", Reply::events([word()]).then(Ending::Abort), Incomplete),
        (
            "openai-chat",
            Reply::new(200, "text/event-stream", [format!("data: {}\n\ndata: {{\"cho", word())]),
            Incomplete,
        ),
        ("openai-chat", Reply::events([word(), error.to_string()]), Provider),
        ("openai-chat", Reply::events([word(), "<html>".into()]), Protocol),
        ("openai-chat", Reply::json(200, error.clone()), Provider),
        ("openai-chat", finish("length"), Truncated),
        ("openai-chat", finish("content_filter"), ContentFilter),
        ("openai-chat", chat_reply(json!({"content": null, "refusal": "no"})), Refusal),
        ("anthropic", anthropic(&[]), Incomplete),
        ("anthropic", anthropic(std::slice::from_ref(&error)), Provider),
        (
            "anthropic",
            anthropic(&[
                json!({"type": "message_delta", "delta": {"stop_reason": "refusal"}}),
                json!({"type": "message_stop"}),
            ]),
            Refusal,
        ),
        ("openai", responses(&[]), Incomplete),
        (
            "openai",
            responses(&[
                json!({"type": "response.failed", "response": {"status": "failed", "error": {"message": "x"}}}),
            ]),
            Provider,
        ),
        ("google", Reply::events([&gemini]), Incomplete),
        (
            "google",
            Reply::events([&gemini, &json!({"candidates": [{"finishReason": "SAFETY"}]})]),
            ContentFilter,
        ),
        ("ollama", Reply::new(200, "application/x-ndjson", [format!("{ollama}\n")]), Incomplete),
        (
            "ollama",
            Reply::new(
                200,
                "application/x-ndjson",
                [format!("{ollama}\n{{\"error\": \"crashed\"}}\n")],
            ),
            Provider,
        ),
    ];
    for (index, (prefix, reply, kind)) in cases.into_iter().enumerate() {
        let server = Server::scripted([reply]);
        let error = events(
            agent(server.model(&format!("{prefix}:m")).network_retries(0)).run("go").stream(),
        )
        .await
        .unwrap_err();
        assert_eq!(error.kind(), kind, "case {index}: {error}");
    }
}

#[tokio::test]
async fn endless_bodies_and_events_are_refused() {
    let megabyte = "x".repeat(1 << 20);
    let replies = [
        Reply::new(200, "application/json", [megabyte.clone()]),
        Reply::events([chat_delta(json!({"content": megabyte}))]),
        Reply::new(200, "text/event-stream", [megabyte]),
    ];
    for reply in replies {
        let server = Server::scripted([reply.then(Ending::Repeat)]);
        assert_eq!(
            agent(server.model("openai-chat:m")).run("go").await.unwrap_err().kind(),
            ErrorKind::TooLarge
        );
    }
}

#[tokio::test]
async fn a_redirect_never_carries_the_key_to_another_host() {
    let other = Server::scripted([status(400)]);
    let server = Server::scripted([status(307).header("location", &other.url)]);
    let client = || reqwest::Client::builder().no_proxy();
    for prefix in ["openai", "anthropic", "google"] {
        assert_mentions(
            agent(server.model(&format!("{prefix}:m"))).run("go").await.unwrap_err(),
            &["redirects are not followed"],
        );
    }
    assert!(other.seen().is_empty());
    for name in ["anthropic:m", "google:m"] {
        agent(server.model(name).client(client().build().unwrap())).run("go").await.unwrap_err();
        assert_mentions(
            server.seen().pop().unwrap().headers,
            &["authorization: bearer secret-key"],
        );
        assert!(!other.seen().pop().unwrap().headers.contains("secret-key"));
    }
}

#[tokio::test]
async fn ollama_is_told_not_to_cut_and_its_context_grows() {
    let server = Server::start(|seen| match seen.body["options"]["num_ctx"].as_u64() {
        Some(16384..) => Reply::json(200, json!({"message": {"content": "whole"}, "done": true})),
        _ => Reply::json(400, json!({"error": "the input length exceeds the context length"})),
    });
    assert_eq!(agent(server.model("ollama:m")).run("go").await.unwrap().output, "whole");
    assert!(
        server
            .seen()
            .iter()
            .all(|seen| seen.body["truncate"] == false && seen.body["shift"] == false)
    );
    let error = agent(server.model("ollama:m").context_size(2048)).run("go").await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::ContextOverflow);
}

#[tokio::test]
async fn a_fallback_takes_over_and_voids_what_was_streamed() {
    let (first, second) =
        (Server::scripted([Reply::events([word()])]), Server::scripted([chat_text("second")]));
    let model = |server: &Server| server.model("openai-chat:m").network_retries(0).build().unwrap();
    let agent = agent_on(Fallback::new(model(&first), model(&second)).unwrap());
    assert_eq!(streamed_text(&events(agent.run("go").stream()).await.unwrap()), "second");
}

#[tokio::test]
async fn two_thousand_runs_survive_a_fifth_of_requests_failing_and_leave_nothing_behind() {
    rlimit::increase_nofile_limit(16_384).unwrap();
    let rng = Mutex::new(fastrand::Rng::with_seed(7));
    let server = Server::start(move |seen| {
        match (rng.lock().unwrap().u8(..15), &seen.body["messages"]) {
            (0, _) => status(500),
            (1, _) => status(429),
            (2, _) => Reply::nothing(Ending::Abort),
            (_, messages) if messages[2].is_object() => {
                chat_reply(json!({"content": messages[2]["content"]}))
            }
            (_, messages) => chat_reply(
                json!({"tool_calls": [{"function": {"name": "add", "arguments": {"a": messages[0]["content"], "b": 1}}}]}),
            ),
        }
    });
    let tasks = || tokio::runtime::Handle::current().metrics().num_alive_tasks();
    let before = tasks();
    let agent: Agent = Agent::builder()
        .model(server.model("openai-chat:m").build().unwrap())
        .tool(add {})
        .build()
        .unwrap();
    let runs = join_all((0..2000).map(|number| agent.run(number.to_string()).into_future())).await;
    for (number, run) in runs.into_iter().enumerate() {
        assert_eq!(run.unwrap().output, (number + 1).to_string());
    }
    assert!(server.seen().len() > 4800);
    drop(agent);
    eventually("all is cleaned up", || server.connections() == 0 && tasks() == before).await;
}
