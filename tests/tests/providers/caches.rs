//! Seeded properties that hold the shortcuts of `providers/cache` to the plain path.

use std::sync::{Arc, Mutex};

use fastrand::Rng;
use serde_json::{Value, json};
use typed_agent::model::{Delta, Request, Response, Sink, Thinking};
use typed_agent::{Agent, AnyModel, Error, Message, Model, ToolOutput, tool};
use typed_agent_tests::server::{Reply, Server};
use typed_agent_tests::support::add;

use crate::support::{MODELS, Said, say, text};

const TEXTS: [&str; 12] =
    ["a", "m", "é\n", "\\", "\"", "}", "{", "]}", " ", "", "a/b", "\"created_at\":1"];

fn pick<T: Copy>(random: &mut Rng, items: &[T]) -> T {
    items[random.usize(..items.len())]
}

/// Takes a picture.
#[tool]
async fn look() -> ToolOutput {
    ToolOutput::text("").image("image/png", b"png")
}

/// Sends each request to a model that has seen the earlier ones, and again to a new one that can
/// reuse nothing.
struct Twice {
    server: Server,
    name: &'static str,
    cached: AnyModel,
    bodies: Arc<Mutex<Vec<String>>>,
}

fn recorded(server: &Server, name: &str, bodies: &Arc<Mutex<Vec<String>>>) -> AnyModel {
    let bodies = bodies.clone();
    let model = server.model(name).grammar(false);
    model
        .on_exchange(move |exchange| bodies.lock().unwrap().push(exchange.request.clone()))
        .build()
        .unwrap()
}

impl Model for Twice {
    fn name(&self) -> &str {
        self.name
    }

    async fn request(&self, request: Request<'_>) -> Result<Response, Error> {
        let copy = request.messages().to_vec();
        recorded(&self.server, self.name, &self.bodies)
            .request(request.with_messages(&copy))
            .await?;
        let response = self.cached.request(request).await;
        let bodies = std::mem::take(&mut *self.bodies.lock().unwrap());
        assert_eq!(bodies[0], bodies[1]);
        serde_json::from_str::<Value>(&bodies[1]).unwrap();
        response
    }
}

#[tokio::test]
async fn a_reused_body_has_the_bytes_of_a_fresh_one() {
    for (seed, name) in (0..).zip(MODELS.into_iter().chain(["mistral:m"])) {
        let random = Mutex::new(Rng::with_seed(seed));
        let server = Server::start(move |seen| {
            let random = &mut *random.lock().unwrap();
            let said = match random.u8(..6) {
                0 => Said::Call("look", json!({})),
                1 | 2 => Said::Call("add", json!({"a": 1, "b": pick(random, &["2", "x"])})),
                3 => text(""),
                _ => text(pick(random, &TEXTS)),
            };
            say(seen, said)
        });
        let bodies = Arc::default();
        let model = AnyModel::from(Twice {
            cached: recorded(&server, name, &bodies),
            server,
            name,
            bodies,
        });
        let agents: [Agent; 3] = [1, 2, 100].map(|period| {
            let builder = Agent::builder().model(model.clone()).tool(add {}).retries(20);
            let builder = if period == 2 { builder } else { builder.tool(look {}) };
            builder
                .instructions_fn(move |ctx| {
                    "x".repeat((ctx.usage().requests / period % 3) as usize)
                })
                .build()
                .unwrap()
        });
        let (mut random, mut history, mut requests) = (Rng::with_seed(seed), Vec::new(), 0);
        for _ in 0..30 {
            let run = agents[random.usize(..3)]
                .run(format!("Go {}", pick(&mut random, &TEXTS)))
                .history(history);
            let run = run.settings(|settings| {
                settings.temperature = pick(&mut random, &[None, Some(0.0), Some(1.0)]);
                settings.thinking = pick(&mut random, &[None, None, Some(Thinking::Low)]);
                settings
                    .extra_body
                    .extend(random.bool().then(|| ("user".into(), random.u8(..2).into())));
            });
            let run = run.await.unwrap();
            requests += run.usage.requests;
            history = if random.bool() { run.messages } else { Vec::new() };
        }
        assert!(requests > 50, "too few runs had a second request");
    }
}

#[derive(Default)]
struct Deltas(Mutex<Vec<String>>);

impl Sink for Deltas {
    fn send(&self, delta: Delta<'_>) {
        self.0.lock().unwrap().push(format!("{delta:?}"));
    }
}

/// The events that a model's streams repeat, with `$` for a piece of text and `#` for a counter,
/// and their last one.
const STREAMS: [(&str, &[&str], &str); 5] = [
    (
        "xai:m",
        &[
            r#"{"model":"m","choices":[{"delta":{"content":$}}],"obfuscation":$}"#,
            r#"{"id":$,"choices":[{"delta":{"content":$}}]}"#,
            r#"{"choices":[{"delta":{"reasoning_content":$}}]}"#,
            r#"{"choices":[{"delta":{"content":$}}],"usage":{"prompt_tokens":#}}"#,
            r#"{"choices":[{"delta":{"tool_calls":[{"index":0,"id":"c#","function":{"name":"f","arguments":"{"}}]}}]}"#,
            r#"{"choices":[{"delta":{"tool_calls":[{"index":0,"id":"x","function":{"arguments":$}}]}}]}"#,
        ],
        "[DONE]",
    ),
    (
        "openai:m",
        &[
            r#"{"type":"response.output_text.delta","sequence_number":#,"delta":$,"obfuscation":$}"#,
            r#"{"type":"response.reasoning_summary_text.delta","delta":$}"#,
            r#"{"type":"response.output_item.added","output_index":1,"item":{"type":"function_call","name":"zz"}}"#,
            r#"{"type":"response.function_call_arguments.delta","output_index":1,"delta":$}"#,
        ],
        r#"{"type":"response.completed","response":{}}"#,
    ),
    (
        "anthropic:m",
        &[
            r#"{"type":"content_block_delta","delta":{"text":$}  }"#,
            r#"{"type":"content_block_delta","delta":{"thinking":$}}"#,
            r#"{"type":"content_block_delta","delta":{"signature":$}}"#,
            r#"{"type":"content_block_start","index":1,"content_block":{"type":"tool_use","name":"zz"}}"#,
            r#"{"type":"content_block_delta","index":1,"delta":{"partial_json":$}}"#,
        ],
        r#"{"type":"message_stop"}"#,
    ),
    (
        "google:m",
        &[
            r#"{"candidates":[{"content":{"parts":[{"text":$}]}}]}"#,
            r#"{"candidates":[{"content":{"parts":[{"text":$,"thought":true}]}}]}"#,
            r#"{"candidates":[{"content":{"parts":[{"text":$,"thoughtSignature":$}]}}]}"#,
            r#"{"candidates":[{"content":{"parts":[{"text":$},{"text":$}]}}]}"#,
        ],
        r#"{"candidates":[{"finishReason":"STOP"}]}"#,
    ),
    (
        "ollama:m",
        &[
            r#"{"created_at":$,"message":{"content":$}}"#,
            r#"{"message":{"content":$,"thinking":$}}"#,
        ],
        r#"{"done":true}"#,
    ),
];

fn fill(form: &str, random: &mut Rng) -> String {
    let piece = |character| match character {
        '$' if random.u8(..8) == 0 => r#""\u0061""#.to_owned(),
        '$' => json!(pick(random, &TEXTS)).to_string(),
        '#' => random.u8(..3).to_string(),
        other => other.to_string(),
    };
    form.chars().map(piece).collect()
}

#[tokio::test]
async fn events_that_are_skipped_give_what_parsing_them_gives() {
    for (name, forms, last) in STREAMS {
        let next = Arc::new(Mutex::new(Reply::default()));
        let served = next.clone();
        let server = Server::start(move |_| served.lock().unwrap().clone());
        let model = server.model(name).grammar(false).build().unwrap();
        for seed in 0..150 {
            let (mut random, mut alike) = (Rng::with_seed(seed), Vec::new());
            for _ in 0..8 {
                let form = pick(&mut random, forms);
                alike.extend((0..random.u8(1..8)).map(|_| fill(form, &mut random)));
            }
            // A field that differs each time keeps every event on the plain path.
            let unlike = alike
                .iter()
                .enumerate()
                .map(|(number, event)| format!("{{\"n{number}\":0,{}", &event[1..]));
            let mut readings = Vec::new();
            for events in [unlike.collect(), alike.clone()] {
                let body = events
                    .into_iter()
                    .chain([last.to_owned()])
                    .map(|event| format!("data: {event}\n\n"));
                *next.lock().unwrap() =
                    Reply::new(200, "text/event-stream", [body.collect::<String>()]);
                let (deltas, messages) = (Deltas::default(), [Message::user("go")]);
                let response =
                    model.request(Request::new("", &messages).with_sink(&deltas)).await.unwrap();
                readings.push((response, deltas.0.into_inner().unwrap()));
            }
            assert_eq!(readings[0], readings[1], "{alike:#?}");
        }
    }
}
