//! Gemini and Claude on Vertex, and where the clouds' requests go.

use std::sync::{Arc, Mutex};

use serde_json::json;
use typed_agent::providers::{Attempt, HttpModel, HttpModelBuilder, SignIn};
use typed_agent::{Agent, Message};
use typed_agent_tests::fixtures::PROTOCOLS;
use typed_agent_tests::server::Server;
use typed_agent_tests::support::{add, assert_mentions};

use crate::support::refuse;

/// Notes where a request would go, and keeps it from being sent.
struct Stop(Arc<Mutex<String>>);

impl SignIn for Stop {
    async fn sign(
        &self,
        attempt: &mut Attempt<'_>,
    ) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
        attempt.url().clone_into(&mut self.0.lock().unwrap());
        Err("Not sent.".into())
    }
}

async fn url_of(model: HttpModelBuilder) -> String {
    let url = Arc::new(Mutex::default());
    // Whatever is sent after all goes to this server, and not to a cloud.
    let server = Server::scripted([refuse(400, "Sent.")]);
    let proxy = reqwest::Proxy::all(&server.url).unwrap();
    let model = model.configure_client(|client| client.proxy(proxy));
    let model = model.sign_in(Stop(url.clone())).build().unwrap();
    let agent: Agent = Agent::builder().model(model).max_tokens(100).build().unwrap();
    assert_mentions(agent.run("Hi").await.unwrap_err(), &["Not sent."]);
    url.lock().unwrap().clone()
}

#[tokio::test]
async fn each_region_has_its_server() {
    let vertex = |model, region| HttpModel::builder(model).project("shop").region(region);
    let cases = [
        (
            vertex("vertex:gemini-2.5-pro", "global"),
            "https://aiplatform.googleapis.com/v1/projects/shop/locations/global/publishers/google/models/gemini-2.5-pro:generateContent",
        ),
        (
            vertex("vertex:claude-haiku-4-5@20251001", "us-east5"),
            "https://us-east5-aiplatform.googleapis.com/v1/projects/shop/locations/us-east5/publishers/anthropic/models/claude-haiku-4-5@20251001:rawPredict",
        ),
        (
            vertex("vertex:a/../b?c", "eu"),
            "https://aiplatform.eu.rep.googleapis.com/v1/projects/shop/locations/eu/publishers/google/models/a%2F..%2Fb%3Fc:generateContent",
        ),
        (
            HttpModel::builder("vertex:m").base_url(
                "https://gateway.invalid/v1beta1/projects/p/locations/l/publishers/google",
            ),
            "https://gateway.invalid/v1beta1/projects/p/locations/l/publishers/google/models/m:generateContent",
        ),
        (
            HttpModel::builder("bedrock:m").region("eu-west-1"),
            "https://bedrock-runtime.eu-west-1.amazonaws.com/model/m/converse",
        ),
    ];
    for (model, url) in cases {
        assert_eq!(url_of(model).await, url);
    }
    let built = HttpModel::builder("vertex:m").api_key("key").project("../x").build();
    assert_mentions(built.unwrap_err(), &["is no project"]);
    let built = HttpModel::builder("openai:m").api_key("key").region("eu").build();
    assert_mentions(built.unwrap_err(), &["`region`"]);
}

#[tokio::test]
async fn claude_and_gemini_each_get_their_own_form_and_only_their_own_signatures() {
    let mut history: Vec<Message> = Vec::new();
    let mut bodies = Vec::new();
    for (protocol, model) in [(2, "vertex:claude-opus-5-5"), (3, "vertex:gemini-2.5-pro")] {
        let protocol = &PROTOCOLS[protocol];
        let replies = [protocol.calls(), protocol.answer()].map(|body| protocol.reply([&body[..]]));
        let server = Server::scripted(replies);
        let model = server.model(model).project("shop").build().unwrap();
        let agent: Agent = Agent::builder().model(model).tool(add {}).build().unwrap();
        history = agent.run("2 + 3?").history(history).await.unwrap().messages;
        bodies.extend(server.seen().into_iter().map(|seen| seen.body));
    }
    let claude = &bodies[1];
    assert_eq!(
        (&claude["anthropic_version"], claude.get("model")),
        (&json!("vertex-2023-10-16"), None)
    );
    let is_signed = bodies.iter().map(|body| body.to_string().contains("U0lHTkVE"));
    assert_eq!(Vec::from_iter(is_signed), [false, true, false, true]);
    assert!(!bodies[3]["contents"].to_string().contains(r#""id""#));
}
