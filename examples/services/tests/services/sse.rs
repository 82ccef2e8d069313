use std::process::Stdio;

use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Child;
use typed_agent_tests::server::{Reply, Server, eventually};

use crate::support::{calls, command, says, soon, stalls_after};

struct Service {
    url: String,
    _process: Child,
}

impl Service {
    async fn start(model: &Server) -> Self {
        let mut command = command(env!("CARGO_BIN_EXE_sse"), model);
        let mut process = command
            .arg("0")
            .env("TENANTS", "acme:key-1,globex:key-2")
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let url = soon(BufReader::new(process.stdout.take().unwrap()).lines().next_line())
            .await
            .unwrap()
            .unwrap();
        Self { url, _process: process }
    }

    async fn ask(&self, key: &str, prompt: &str) -> reqwest::Response {
        let request =
            reqwest::Client::builder().no_proxy().build().unwrap().post(&self.url).bearer_auth(key);
        let request = request
            .header("content-type", "application/json")
            .body(json!({"prompt": prompt}).to_string());
        soon(request.send()).await.unwrap()
    }

    async fn events(&self, key: &str, prompt: &str) -> String {
        soon(self.ask(key, prompt).await.text()).await.unwrap()
    }
}

#[tokio::test]
async fn each_tenant_gets_its_own_deps() {
    let model = Server::start(|seen| match seen.body["messages"].as_array().unwrap().as_slice() {
        [_, prompt] => calls("open_ticket", json!({"title": prompt["content"]})),
        messages => says(messages[0]["content"].as_str().unwrap()),
    });
    let service = Service::start(&model).await;
    let (acme, globex) =
        tokio::join!(service.events("key-1", "no wifi"), service.events("key-2", "no coffee"));

    let names: Vec<_> = acme.lines().filter_map(|line| line.strip_prefix("event: ")).collect();
    assert_eq!(names, ["tool_call", "tool_result", "text", "done"]);
    assert!(
        acme.contains("help desk of acme") && acme.contains("wifi") && !acme.contains("coffee"),
        "{acme}"
    );
    assert!(globex.contains("help desk of globex") && !globex.contains("wifi"), "{globex}");
    assert!(model.seen().iter().all(|seen| !seen.body.to_string().contains("key-")));
}

#[tokio::test]
async fn a_client_that_goes_away_cancels_its_run() {
    let model = Server::scripted([stalls_after("Once upon")]);
    let service = Service::start(&model).await;
    let (mut response, mut received) = (service.ask("key-1", "A story").await, Vec::new());
    while !String::from_utf8_lossy(&received).contains("Once upon") {
        received.extend(soon(response.chunk()).await.unwrap().unwrap());
    }
    assert_eq!(model.connections(), 1);

    drop(response);
    eventually("the model request is cancelled", || model.connections() == 0).await;
    assert_eq!(model.seen().len(), 1);
}

#[tokio::test]
async fn strangers_are_refused_and_errors_say_only_their_kind() {
    let model =
        Server::scripted([Reply::json(400, json!({"error": {"message": "an internal detail"}}))]);
    let service = Service::start(&model).await;
    assert_eq!(service.ask("key-3", "Hello").await.status(), 401);
    assert!(model.seen().is_empty());
    assert_eq!(
        service.events("key-1", "Hello").await,
        "event: error\ndata: {\"kind\":\"provider\"}\n\n"
    );
}
