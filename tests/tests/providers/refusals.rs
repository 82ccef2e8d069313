//! What is made of a server's errors, and what a model remembers of them.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use typed_agent::model::Thinking;
use typed_agent::{Agent, ErrorKind, Message};
use typed_agent_tests::server::{Reply, Server};
use typed_agent_tests::support::{add, assert_mentions};

use crate::support::{refuse, say, streamed, text, text_agent, turns};

fn error(code: &str, message: &str) -> Value {
    json!({"error": {"code": code, "message": message}})
}

#[tokio::test]
async fn a_spent_quota_and_an_overflow_are_named_and_not_sent_again() {
    use ErrorKind::{ContextOverflow, QuotaExceeded};
    let daily = json!([{"violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}]}, {"retryDelay": "1s"}]);
    let upstream =
        json!({"raw": error("", "prompt is too long: 210000 tokens > 200000 maximum").to_string()});
    let cases = [
        (
            "openai",
            429,
            error("insufficient_quota", "You exceeded your current quota."),
            QuotaExceeded,
        ),
        ("openai", 200, error("project_spend_limit_exceeded", "No."), QuotaExceeded),
        (
            "anthropic",
            400,
            error("", "Your credit balance is too low to access the API."),
            QuotaExceeded,
        ),
        ("deepseek", 402, error("", "Insufficient Balance"), QuotaExceeded),
        (
            "google",
            429,
            json!({"error": {"status": "RESOURCE_EXHAUSTED", "details": daily}}),
            QuotaExceeded,
        ),
        ("openai-chat", 400, error("context_length_exceeded", "Too much."), ContextOverflow),
        ("azure", 200, error("context_length_exceeded", "Too much."), ContextOverflow),
        (
            "azure-chat",
            400,
            error("", "This model's maximum context length is 128000 tokens."),
            ContextOverflow,
        ),
        (
            "groq",
            400,
            error("", "Please reduce the length of the messages or completion."),
            ContextOverflow,
        ),
        (
            "xai",
            400,
            json!({"error": "This model's maximum prompt length is 131072."}),
            ContextOverflow,
        ),
        (
            "google",
            400,
            error("", "The input token count exceeds the maximum number of tokens."),
            ContextOverflow,
        ),
        (
            "openai",
            429,
            error("rate_limit_exceeded", "Request too large for gpt-4o (TPM)."),
            ContextOverflow,
        ),
        (
            "openrouter",
            400,
            json!({"error": {"message": "Error", "metadata": upstream}}),
            ContextOverflow,
        ),
    ];
    for (prefix, status, body, kind) in cases {
        let server = Server::scripted([Reply::json(status, body)]);
        let error = text_agent(&server, &format!("{prefix}:m"))
            .build()
            .unwrap()
            .run("go")
            .await
            .unwrap_err();
        assert_eq!((error.kind(), server.seen().len()), (kind, 1), "{error}");
    }
}

#[tokio::test]
async fn geminis_wait_is_read_from_the_body() {
    let limited =
        json!({"error": {"status": "RESOURCE_EXHAUSTED", "details": [{"retryDelay": "0.7s"}]}});
    let answer =
        json!({"candidates": [{"content": {"parts": [{"text": "ok"}]}, "finishReason": "STOP"}]});
    let server = Server::scripted([Reply::json(429, limited), Reply::json(200, answer)]);
    let start = Instant::now();
    text_agent(&server, "google:m").build().unwrap().run("go").await.unwrap();
    assert!(start.elapsed() >= Duration::from_millis(700));
}

#[tokio::test]
async fn a_gateways_overload_is_retried_whatever_type_it_is_given() {
    let server = Server::scripted([refuse(503, "No capacity.").header("retry-after", "0")]);
    text_agent(&server, "vllm:m").build().unwrap().run("go").await.unwrap_err();
    assert_eq!(server.seen().len(), 9);
}

#[tokio::test]
async fn a_value_out_of_range_is_the_users_to_mend() {
    let server = Server::start(|seen| {
        match (seen.body["temperature"].as_f64(), seen.body["max_tokens"].as_u64()) {
            (Some(3.0..), _) => refuse(400, "Temperature must be between 0 and 2, got 9"),
            (_, Some(8193..)) => {
                refuse(400, "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]")
            }
            _ => say(seen, text("ok")),
        }
    });
    let builder = || text_agent(&server, "deepseek:m");
    assert_mentions(
        builder().temperature(9.0).build().unwrap().run("go").await.unwrap_err(),
        &["between 0 and 2"],
    );
    assert_mentions(
        builder().max_tokens(9000).build().unwrap().run("go").await.unwrap_err(),
        &["valid range"],
    );
}

#[tokio::test]
async fn a_limit_moves_to_the_field_that_is_taken_and_our_own_is_lowered() {
    let server = Server::start(|seen| match seen.body["max_tokens"].as_u64() {
        Some(8193..) => {
            refuse(400, "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]")
        }
        Some(50) => {
            refuse(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        }
        _ => say(seen, text("ok")),
    });
    text_agent(&server, "openai-chat:alias")
        .max_tokens(50)
        .build()
        .unwrap()
        .run("go")
        .await
        .unwrap();
    assert_eq!(server.seen()[1].body["max_completion_tokens"], 50);
    text_agent(&server, "anthropic:m").build().unwrap().run("go").await.unwrap();
    assert_eq!(server.seen()[3].body["max_tokens"], 4096);
}

#[tokio::test]
async fn a_wrong_guess_at_the_refused_parameter_is_not_remembered() {
    let server = Server::start(|seen| match seen.body["tools"][0]["strict"] == true {
        true => refuse(400, "Function 'read_temperature' cannot be strict."),
        false => say(seen, text("ok")),
    });
    let agent = text_agent(&server, "openai:gpt-4o").tool(add {}).temperature(0.0).build().unwrap();
    agent.run("go").await.unwrap();
    let before = server.seen().len();
    agent.run("go").await.unwrap();
    let [again] = &server.seen()[before..] else { panic!("it was refused again") };
    assert_eq!(again.body["temperature"], 0.0);
}

#[tokio::test]
async fn what_one_conversation_lacks_does_not_stop_the_thinking_of_the_next() {
    let server = Server::start(|seen| match seen.body.get("thinking") {
        Some(_) if turns(seen).len() > 1 => refuse(
            400,
            "messages.1.content.0.type: Expected `thinking` or `redacted_thinking`, but found `text`.",
        ),
        _ => say(seen, text("ok")),
    });
    let builder = text_agent(&server, "anthropic:claude-haiku-4-5");
    let agent: Agent =
        builder.settings(|settings| settings.thinking = Some(Thinking::High)).build().unwrap();
    agent.run("go").history([Message::user("Hi."), Message::assistant("Hello.")]).await.unwrap();
    agent.run("go").await.unwrap();
    assert_eq!(server.seen()[2].body["thinking"]["type"], "enabled");
}

#[tokio::test]
async fn a_stop_that_the_server_does_not_take_still_ends_the_answer() {
    let server = Server::start(|seen| say(seen, text("one, two; three. four")));
    for model in ["xai:grok-4.7", "openai:gpt-5"] {
        let builder = text_agent(&server, model)
            .settings(|settings| settings.stop = vec![".".into(), ";".into()]);
        assert_eq!(streamed(builder.build().unwrap().run("go")).await.unwrap().output, "one, two");
    }
}
