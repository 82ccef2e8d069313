//! Where keys come from, where they go, and where they must not show.

use std::sync::{Arc, Mutex};

use serde_json::json;
use typed_agent::Agent;
use typed_agent::providers::{Exchange, HttpModel, HttpModelBuilder};
use typed_agent_tests::server::{Reply, Server};
use typed_agent_tests::support::{assert_mentions, chat_text};

use crate::support::{refuse, say, text};

const CHILD: &str = "CREDENTIALS_TEST_SERVER";

fn agent(model: HttpModelBuilder) -> Agent {
    Agent::builder().model(model.build().unwrap()).build().unwrap()
}

/// Runs in a process of its own, which has the variables.
async fn send_with_the_environment(url: &str, other_url: &str) {
    for name in ["openai:m", "anthropic:m", "google:m"] {
        agent(HttpModel::builder(name)).run("go").await.unwrap();
        agent(HttpModel::builder(name).base_url(other_url)).run("go").await.unwrap();
    }
    agent(HttpModel::builder("openai:m").base_url(format!("{url}/v2"))).run("go").await.unwrap();
    // These are only built, which fails where no key would be sent.
    let azure =
        |host: &str| HttpModel::builder("azure:m").base_url(format!("https://{host}")).build();
    azure("mine.openai.azure.com").unwrap();
    assert_mentions(
        azure("anyone.westus.cloudapp.azure.com").unwrap_err(),
        &["is not sent to a `base_url`"],
    );
    HttpModel::builder("openai:m").base_url("http://api.openai.com/v1").build().unwrap_err();
}

#[tokio::test]
async fn the_environments_keys_go_only_to_the_environments_server() {
    if let Some((url, other_url)) = std::env::var(CHILD).unwrap_or_default().split_once(' ') {
        return send_with_the_environment(url, other_url).await;
    }
    let [own, other] = [(); 2].map(|()| Server::start(|seen| say(seen, text("ok"))));
    let mut child = std::process::Command::new(std::env::current_exe().unwrap());
    child.arg("the_environments_keys_go_only").env(CHILD, format!("{} {}", own.url, other.url));
    child.env_remove("ANTHROPIC_API_KEY").env_remove("AZURE_OPENAI_ENDPOINT");
    child.envs(
        ["OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"]
            .map(|name| (name, &own.url)),
    );
    let names = "OPENAI_API_KEY OPENAI_ORG_ID OPENAI_PROJECT_ID ANTHROPIC_AUTH_TOKEN GOOGLE_API_KEY AZURE_OPENAI_API_KEY";
    child.envs(names.split(' ').map(|name| (name, format!("env-{name}"))));
    let output = tokio::task::spawn_blocking(move || child.output().unwrap()).await.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));

    let [openai, anthropic, google, other_path] = &own.seen()[..] else { panic!() };
    assert_mentions(
        &openai.headers,
        &["openai-organization: env-openai_org_id", "openai-project: env-openai_pro"],
    );
    assert_mentions(&other_path.headers, &["authorization: bearer env-openai_api_key"]);
    assert_mentions(&anthropic.headers, &["authorization: bearer env-anthropic_auth_token"]);
    assert_mentions(&google.headers, &["x-goog-api-key: env-google_api_key"]);
    assert_eq!(
        Vec::from_iter(other.seen().iter().map(|seen| seen.headers.contains("env-"))),
        [false; 3]
    );
}

fn logged(model: HttpModelBuilder) -> (Agent, Arc<Mutex<Vec<Exchange>>>) {
    let log = Arc::new(Mutex::new(Vec::new()));
    let shared = log.clone();
    (agent(model.on_exchange(move |exchange| shared.lock().unwrap().push(exchange.clone()))), log)
}

#[tokio::test]
async fn a_key_that_a_server_echoes_shows_nowhere() {
    let echo =
        "secret-key-123, header-SECRET, cookie-SECRET-value, url/SECRET+key, url%2FSECRET%2Bkey";
    let replies = [
        refuse(401, echo),
        Reply::events([json!({"error": {"message": echo}})]),
        Reply::new(
            403,
            "application/json",
            [json!({"echo": echo}).to_string().replace('/', "\\/")],
        ),
        Reply::new(200, "application/json", [format!("{}header-SECRET-and-more", "x".repeat(288))]),
    ];
    for reply in replies {
        let server = Server::scripted([reply]);
        let model = server
            .model("openai-chat:m")
            .base_url(format!("{}?key=url%2FSECRET%2Bkey", server.url));
        let model = model
            .header("x-gateway", "Token header-SECRET")
            .header("cookie", "id=cookie-SECRET-value; a=b");
        let (agent, log) = logged(model);
        let error = agent.run("go").await.unwrap_err();
        let shown = format!("{error} {error:?} {agent:?} {:?}", log.lock().unwrap());
        assert!(shown.contains("[key]") && !shown.to_lowercase().contains("secre"), "{shown}");
    }
}

#[tokio::test]
async fn each_attempt_is_shown_as_it_went_over_the_wire() {
    let server =
        Server::scripted([refuse(429, "Wait.").header("retry-after", "0"), chat_text("ok")]);
    let (agent, log) = logged(server.model("openai-chat:m").header("x-title", "Weather"));
    agent.run("Weather?").await.unwrap();
    let [refused, answered] = &log.lock().unwrap()[..] else { panic!() };
    assert_eq!((refused.status, answered.status), (Some(429), Some(200)));
    assert_eq!(answered.url, format!("{}/chat/completions", server.url));
    assert_eq!(answered.request, server.seen()[1].body.to_string());
    assert_mentions(&refused.response, &["Wait."]);
    assert_mentions(&answered.response, &[r#""content":"ok""#]);
    assert_mentions(
        json!(answered.headers),
        &[r#"["authorization","[key]"]"#, r#"["x-title","Weather"]"#],
    );
}

#[tokio::test]
async fn a_configured_client_keeps_the_providers_header_and_follows_no_redirect() {
    let other = Server::scripted([chat_text("ok")]);
    let server = Server::scripted([refuse(307, "Moved.").header("location", &other.url)]);
    let model = server.model("google:m").configure_client(|client| {
        client.user_agent("mine").redirect(reqwest::redirect::Policy::limited(3))
    });
    agent(model).run("go").await.unwrap_err();
    assert_mentions(
        &server.seen()[0].headers,
        &["user-agent: mine", "x-goog-api-key: secret-key-123"],
    );
    assert!(other.seen().is_empty());
}

#[tokio::test]
async fn a_refused_key_is_traced_to_where_it_came_from() {
    let server = Server::scripted([refuse(401, "API key is invalid.")]);
    let given = agent(server.model("groq:m")).run("go").await.unwrap_err();
    assert_mentions(given, &["API key is invalid.", "check the key that `api_key` is given"]);
    let none =
        agent(HttpModel::builder("groq:m").base_url(&server.url)).run("go").await.unwrap_err();
    assert_mentions(none, &["GROQ_API_KEY is not sent"]);
}
