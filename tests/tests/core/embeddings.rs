use serde_json::{Value, json};
use typed_agent::embedding::{AnyEmbedder, Purpose};
use typed_agent::{Error, ErrorKind};
use typed_agent_tests::server::{Ending, Reply, Server};

use crate::support::assert_mentions;

async fn embed_one(server: &Server, name: &str) -> Result<Vec<Vec<f32>>, Error> {
    let embedder = server.model(name).api_key("sk-very-secret").build_embedder()?;
    embedder.embed(&["Hello".into()], Purpose::Query).await
}

#[tokio::test]
async fn many_texts_go_in_batches_and_come_back_in_order() {
    let server = Server::start(|seen| {
        let item = |(index, text): (usize, &Value)| json!({"index": index, "embedding": [text.as_str().unwrap().parse::<f32>().unwrap()]});
        let backwards: Vec<_> =
            seen.body["input"].as_array().unwrap().iter().enumerate().rev().map(item).collect();
        Reply::json(200, json!({"data": backwards}))
    });
    let embedder = server.model("openai:text-embedding-3-small").build_embedder().unwrap();
    let texts: Vec<_> = (0..150).map(|number| number.to_string()).collect();
    let vectors = embedder.embed(&texts, Purpose::Document).await.unwrap();
    assert_eq!(vectors.concat(), (0..150_u8).map(f32::from).collect::<Vec<_>>());
    assert!(embedder.embed(&[], Purpose::Document).await.unwrap().is_empty());
    assert_eq!(server.seen().len(), 3);
    assert!(server.seen()[0].path.ends_with("/embeddings"));
}

#[tokio::test]
async fn ollama_and_gemini_are_asked_in_their_own_ways() {
    let replies = [json!({"embeddings": [[0.5]]}), json!({"embeddings": [{"values": [0.25]}]})];
    let server = Server::scripted(replies.map(|reply| Reply::json(200, reply)));
    assert_eq!(embed_one(&server, "ollama:all-minilm").await.unwrap(), [[0.5]]);
    assert_eq!(embed_one(&server, "google:gemini-embedding-001").await.unwrap(), [[0.25]]);

    let [ollama, gemini] = &server.seen()[..] else { panic!("two requests were due") };
    assert!(ollama.path.ends_with("/api/embed"));
    assert_eq!(ollama.body, json!({"model": "all-minilm", "input": ["Hello"], "truncate": false}));
    assert!(gemini.path.ends_with("/v1beta/models/gemini-embedding-001:batchEmbedContents"));
    assert!(gemini.headers.contains("x-goog-api-key: sk-very-secret"));
    assert_eq!(gemini.body["requests"][0]["content"], json!({"parts": [{"text": "Hello"}]}));
    assert_eq!(gemini.body["requests"][0]["taskType"], "RETRIEVAL_QUERY");
}

#[tokio::test]
async fn a_passing_failure_is_retried() {
    let server = Server::scripted([
        Reply::json(429, json!({"error": "Slow down"})).header("retry-after-ms", "1"),
        Reply::json(200, json!({"error": {"code": 503, "message": "Overloaded"}})),
        Reply::json(200, json!({"data": [{"embedding": [1.0]}]})),
    ]);
    assert_eq!(embed_one(&server, "openai:small").await.unwrap(), [[1.0]]);
}

#[tokio::test]
async fn a_lasting_failure_is_explained_without_the_key() {
    let failures = [
        (Reply::json(401, json!({"error": "sk-very-secret is wrong"})), "[key] is wrong"),
        (
            Reply::json(400, json!({"error": "the input length exceeds the context length"})),
            "split the text",
        ),
        (Reply::json(200, json!({"data": []})), "0 vectors for 1 texts"),
        (Reply::new(200, "text/html", ["<h1>Welcome</h1>"]), "Welcome"),
    ];
    for (reply, message) in failures {
        let error = embed_one(&Server::scripted([reply]), "openai:small").await.unwrap_err();
        assert_mentions(error, &["openai:small", message]);
    }
}

#[tokio::test]
async fn a_silent_server_is_given_up() {
    let server = Server::start(|_| Reply::new(200, "application/json", ["{"]).then(Ending::Hang));
    let builder =
        server.model("openai:small").silence_timeout(std::time::Duration::from_millis(50));
    let error = builder
        .build_embedder()
        .unwrap()
        .embed(&["Hello".into()], Purpose::Query)
        .await
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Timeout);
}

#[tokio::test]
async fn a_string_that_names_no_embedder_says_why() {
    for (name, message) in
        [("anthropic:claude", "gives no embeddings"), ("minilm", "write `provider:name`")]
    {
        assert_mentions(
            AnyEmbedder::from(name).embed(&["Hello".into()], Purpose::Query).await.unwrap_err(),
            &[message],
        );
    }
}
