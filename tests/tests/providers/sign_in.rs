//! Tokens and signatures that are asked for at each attempt, and providers of a user's own.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use serde_json::json;
use typed_agent::embedding::Purpose;
use typed_agent::model::Fallback;
use typed_agent::providers::{Attempt, HttpModel, HttpModelBuilder, Protocol, SignIn};
use typed_agent::{Agent, Error, ErrorKind};
use typed_agent_tests::server::{Reply, Seen, Server};
use typed_agent_tests::support::{add, assert_mentions, chat_text};

use crate::support::{MODELS, Said, has_result, refuse, say, streamed, text};

/// Its tokens are `a-long-token-0`, `a-long-token-1`, and so on.
fn counting(server: &Server, model: &str) -> HttpModelBuilder {
    let count = AtomicUsize::new(0);
    let next = move || std::future::ready(format!("a-long-token-{}\n", count.fetch_add(1, SeqCst)));
    HttpModel::builder(model).base_url(&server.url).bearer_with(next)
}

fn token(seen: &Seen) -> &str {
    seen.headers.lines().find_map(|line| line.strip_prefix("authorization: bearer ")).unwrap()
}

fn agent(model: HttpModelBuilder) -> Agent {
    Agent::builder().model(model.build().unwrap()).tool(add {}).build().unwrap()
}

#[tokio::test]
async fn each_attempt_has_a_new_token_and_one_that_expired_on_its_way_is_replaced() {
    for model in MODELS.into_iter().chain(["azure:deployment", "vertex:gemini-2.5-pro"]) {
        let server = Server::start(|seen| match token(seen) {
            "a-long-token-1" => refuse(503, "Busy."),
            "a-long-token-2" => refuse(401, "The token has expired."),
            _ if has_result(seen) => say(seen, text("3")),
            _ => say(seen, Said::Call("add", json!({"a": 1, "b": 2}))),
        });
        let run = streamed(agent(counting(&server, model).grammar(false)).run("1 + 2?")).await;
        assert_eq!(run.unwrap().output, "3");
        assert_eq!(token(server.seen().last().unwrap()), "a-long-token-3");
    }
}

#[tokio::test]
async fn a_token_that_is_refused_twice_ends_the_run_and_is_never_shown() {
    let server = Server::start(|seen| refuse(401, &format!("{} is not ours.", token(seen))));
    let shown = Arc::new(Mutex::new(String::new()));
    let log = shown.clone();
    let model = counting(&server, "azure:deployment")
        .on_exchange(move |exchange| *log.lock().unwrap() += &format!("{exchange:?}"));
    let error = agent(model).run("Hi").await.unwrap_err();
    assert_eq!((error.status(), server.seen().len()), (Some(401), 2));
    for shown in [format!("{error:?}"), shown.lock().unwrap().clone()] {
        assert!(shown.contains("[key] is not ours") && !shown.contains("a-long-token"), "{shown}");
    }
}

#[tokio::test]
async fn without_a_usable_token_nothing_is_sent() {
    let server = Server::scripted([chat_text("Hi")]);
    let cases =
        [(Err("Log in."), "Log in."), (Ok(" "), "empty"), (Ok("one\r\nx-two: 2"), "character")];
    for (given, words) in cases {
        let model = server.model("openai-chat:m").bearer_with(move || async move { given });
        let error = agent(model).run("Hi").await.unwrap_err();
        assert_mentions(&error, &["signing in failed", words]);
        assert_eq!(error.kind(), typed_agent::ErrorKind::Provider);
        assert!(!error.to_string().contains("x-two"));
    }
    assert!(server.seen().is_empty());

    let locked_out =
        server.model("openai-chat:m").bearer_with(|| async { Err::<String, _>("No.") });
    let second = server.model("openai-chat:m").build().unwrap();
    let model = Fallback::new(locked_out.build().unwrap(), second).unwrap();
    Agent::<(), String>::builder().model(model).build().unwrap().run("Hi").await.unwrap();
}

#[tokio::test]
async fn a_source_of_tokens_can_ask_for_a_retry() {
    let server = Server::scripted([chat_text("Hi")]);
    let count = AtomicUsize::new(0);
    let model = server.model("openai-chat:m").bearer_with(move || {
        let busy = Error::new(ErrorKind::Provider, "Busy.").with_status(503);
        std::future::ready(if count.fetch_add(1, SeqCst) == 0 { Err(busy) } else { Ok("token") })
    });
    assert_eq!(agent(model).run("Hi").await.unwrap().output, "Hi");
}

#[tokio::test(start_paused = true)]
async fn a_sign_in_that_hangs_ends() {
    let server = Server::scripted([chat_text("Hi")]);
    let model = server.model("vllm:m");
    let error =
        agent(model.bearer_with(std::future::pending::<String>)).run("Hi").await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Timeout);
    assert_mentions(error, &["signing in"]);
}

#[tokio::test]
async fn an_embedder_signs_in_too() {
    let vectors = Reply::json(200, json!({"data": [{"embedding": [1.0]}]}));
    let server = Server::scripted([refuse(401, "Expired."), vectors]);
    let embedder = counting(&server, "azure:embedding").build_embedder().unwrap();
    embedder.embed(&["Hi".to_owned()], Purpose::Query).await.unwrap();
    assert_eq!(token(&server.seen()[1]), "a-long-token-1");
}

struct SignsLength;

impl SignIn for SignsLength {
    async fn sign(
        &self,
        attempt: &mut Attempt<'_>,
    ) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
        Ok(attempt.set_header("x-signed", &attempt.body().len().to_string())?)
    }
}

#[tokio::test]
async fn a_provider_of_ones_own_has_its_name_its_protocol_and_its_signature() {
    let protocols = [
        (Protocol::ChatCompletions, "/chat/completions"),
        (Protocol::Responses, "/responses"),
        (Protocol::Messages, "/v1/messages"),
        (Protocol::GenerateContent, "/v1beta/models/large:generateContent"),
    ];
    for (protocol, path) in protocols {
        let server = Server::start(|seen| say(seen, text("Hi")));
        let model = HttpModel::builder("acme:large").protocol(protocol).base_url(&server.url);
        let run = agent(model.sign_in(SignsLength)).run("Hi").await.unwrap();
        assert_eq!(json!(run.messages[1])["model"], "acme:large");
        let seen = &server.seen()[0];
        assert_eq!(seen.path, path);
        assert_mentions(&seen.headers, &[&format!("x-signed: {}\r", seen.body.to_string().len())]);
    }
    let own = |name| HttpModel::builder(name).protocol(Protocol::Messages).build().unwrap_err();
    assert_mentions(own("acme:large"), &["`base_url`"]);
    assert_mentions(own("openai:gpt-5"), &["another prefix"]);
}

#[tokio::test]
async fn a_long_token_is_hidden_where_it_was_cut_short() {
    let token: String = (0..1000).map(|number| format!("{number:04}")).collect();
    let cut_short = format!("{}…", &token[..40]);
    let server = Server::start(|seen| say(seen, text("Hi")));
    let (sender, shown) = std::sync::mpsc::channel();
    let model = server.model("azure:shop").bearer_with(move || std::future::ready(token.clone()));
    let model = model.on_exchange(move |exchange| sender.send(exchange.request.clone()).unwrap());
    let agent: Agent = Agent::builder().model(model.build().unwrap()).build().unwrap();
    agent.run(format!("Well… {cut_short} and {cut_short}")).await.unwrap();
    assert_mentions(shown.recv().unwrap(), &["Well… [key] and [key]"]);
}
