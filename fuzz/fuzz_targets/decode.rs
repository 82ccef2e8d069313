//! Any reply gives a value or a correction, and a value that was read reads back as itself.

#![no_main]

use std::collections::BTreeMap;
use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use typed_agent::model::{Request, Response};
use typed_agent::{Agent, Error, ErrorKind, Model, OutputMode, Preview};

#[derive(Debug, PartialEq, Deserialize, JsonSchema, Preview, Serialize)]
struct Node {
    #[serde(alias = "title")]
    name: Option<String>,
    #[schemars(range(max = 1000))]
    top_k: Option<u32>,
    id: Option<i64>,
    #[serde(default)]
    days: Vec<Node>,
    #[serde(default)]
    tags: BTreeMap<String, (bool, u8)>,
    priority: Option<Choice>,
}

#[derive(Debug, PartialEq, Deserialize, JsonSchema, Preview, Serialize)]
#[serde(untagged)]
enum Choice {
    Level(Level),
    Number(u16),
    List(Vec<Choice>),
    Tagged(Tagged),
}

#[derive(Debug, PartialEq, Deserialize, JsonSchema, Serialize)]
enum Level {
    Low,
    High,
}

#[derive(Debug, PartialEq, Deserialize, JsonSchema, Serialize)]
#[serde(tag = "action")]
enum Tagged {
    Search { query: String },
    Stop,
}

struct Echo;

impl Model for Echo {
    fn name(&self) -> &str {
        "echo"
    }

    async fn request(&self, request: Request<'_>) -> Result<Response, Error> {
        Ok(Response::text(request.messages()[0].text()))
    }
}

static RUNTIME: LazyLock<tokio::runtime::Runtime> =
    LazyLock::new(|| tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap());
static AGENT: LazyLock<Agent<(), Node>> = LazyLock::new(|| {
    Agent::builder().model(Echo).output_mode(OutputMode::Native).retries(0).build().unwrap()
});

async fn read(text: &str) -> Option<Node> {
    let mut events = AGENT.run(text).stream();
    loop {
        match events.next().await? {
            Ok(typed_agent::Event::Done(run)) => return Some(run.output),
            Ok(_) => _ = events.preview(),
            Err(error) => assert_eq!(error.kind(), ErrorKind::RetriesExhausted),
        }
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    RUNTIME.block_on(async {
        if let Some(value) = read(text).await {
            assert_eq!(read(&serde_json::to_string(&value).unwrap()).await, Some(value));
        }
    });
});
