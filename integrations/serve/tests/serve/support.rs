use std::future::ready;
use std::time::Duration;

use axum::Router;
use axum::http::StatusCode;
use axum::http::request::Parts;
use reqwest::{Method, RequestBuilder, Response};
use serde_json::{Value, json};
use tempfile::TempDir;
use typed_agent::model::{Delta, Request};
use typed_agent::{Agent, Citation, Error, HostedStage, HostedStep, HostedTool, Model, Part};
use typed_agent_serve::{Caller, Server, ServerBuilder};
use typed_agent_store::Store;

/// Does what the user's message says, or else repeats it.
pub struct Puppet;

impl Model for Puppet {
    fn name(&self) -> &str {
        "puppet"
    }

    async fn request(&self, request: Request<'_>) -> Result<typed_agent::model::Response, Error> {
        let (text, sink) = (request.messages().last().unwrap().text(), request.sink().unwrap());
        match &*text {
            "hang" => std::future::pending().await,
            "panic" => panic!("a secret"),
            "flood" => loop {
                sink.send(Delta::Text(&"x".repeat(4096)));
                sink.ready().await;
            },
            "restart" => {
                sink.send(Delta::Text("A false start"));
                sink.send(Delta::Restart);
                sink.send(Delta::Text("Heard: restart"));
            }
            "search" => return Ok(researched()),
            "defer" => return Ok(typed_agent::model::Response::call("export", "{}")),
            _ => {}
        }
        Ok(typed_agent::model::Response::text(format!("Heard: {text}")))
    }
}

fn researched() -> typed_agent::model::Response {
    let step = HostedStep::new(HostedTool::WebSearch, HostedStage::Called, "tides");
    let mut source = Citation::default();
    source.url = Some("https://example.com/moon".into());
    typed_agent::model::Response::new([
        Part::Hosted(step),
        Part::text("The moon."),
        Part::Citation(source),
    ])
}

/// Exports a report, some time later.
#[typed_agent::tool]
fn export() -> Result<String, typed_agent::ToolError> {
    Err(typed_agent::ToolError::deferred())
}

pub fn agent() -> Agent {
    Agent::builder().model(Puppet).tool(export {}).build().unwrap()
}

pub async fn store() -> (Store, TempDir) {
    let folder = TempDir::new().unwrap();
    (Store::sqlite(folder.path().join("test.db")).await.unwrap(), folder)
}

pub struct Site {
    pub url: String,
    client: reqwest::Client,
    _folder: TempDir,
}

impl Site {
    pub async fn new(router: Router, folder: TempDir) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, router).into_future());
        let client = reqwest::Client::builder().no_proxy().timeout(Duration::from_secs(60));
        Self { url, client: client.build().unwrap(), _folder: folder }
    }

    /// A server under a path with a parameter of the application's, whose callers name themselves.
    pub async fn of_server(adjust: fn(ServerBuilder) -> ServerBuilder) -> (Self, Server) {
        let identify = |request: Parts| {
            let name = request.headers.get("x-user").map(|name| name.to_str().unwrap());
            ready(name.map(|name| Caller::new(name, ())).ok_or(StatusCode::UNAUTHORIZED))
        };
        let (store, folder) = store().await;
        let server = adjust(Server::builder(agent(), identify).store(store)).build().await.unwrap();
        let mut site = Self::new(Router::new().nest("/{team}", server.router()), folder).await;
        site.url += "/sales";
        (site, server)
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}{path}", self.url))
    }

    pub async fn get(&self, user: &str, path: &str) -> Response {
        self.request(Method::GET, path).header("x-user", user).send().await.unwrap()
    }

    pub async fn post(&self, user: &str, path: &str, body: impl ToString) -> Response {
        let request = self.request(Method::POST, path).header("x-user", user);
        let request = request.header("content-type", "application/json; charset=utf-8");
        request.body(body.to_string()).send().await.unwrap()
    }

    pub async fn say(&self, user: &str, chat: &str, text: &str) -> Response {
        let message = json!({"role": "user", "parts": [{"type": "text", "text": text}]});
        self.post(user, "/vercel", json!({"id": chat, "messages": [message]})).await
    }
}

pub async fn text(response: Response) -> String {
    response.text().await.unwrap()
}

pub async fn json(response: Response) -> Value {
    text(response).await.parse().unwrap()
}
