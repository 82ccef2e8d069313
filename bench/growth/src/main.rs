//! Times each feature on a usual input and on ten times as much, to show what grows faster than its
//! input.
//!
//! Times are CPU of the whole process, so those over HTTP include the small server's reading.

mod measure;
mod server;
mod teams;

use std::time::Instant;

use measure::Interface::{Awaited, Blocking, Streamed};
use measure::{block_on, row};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use typed_agent::history::KeepTokens;
use typed_agent::model::{Request, Response};
use typed_agent::workflow::Outcome;
use typed_agent::{
    Agent, AgentBuilder, AnyModel, Error, Message, Model, Prompt, RunContext, RunState, Tool,
    agent, step, tool, workflow,
};

/// Gives the first reply to a prompt, and the second to results. Unlike the test kit, it records
/// nothing.
struct Canned(Response, Response);

impl Model for Canned {
    fn name(&self) -> &str {
        "canned"
    }

    async fn request(&self, request: Request<'_>) -> Result<Response, Error> {
        Ok(if matches!(request.messages().last(), Some(Message::User { .. })) {
            &self.0
        } else {
            &self.1
        }
        .clone())
    }
}

#[derive(Deserialize, JsonSchema)]
#[expect(dead_code, reason = "the fields exist to be decoded")]
struct Row {
    #[schemars(range(max = 100))]
    id: u32,
    #[schemars(regex(pattern = "^[a-z]+$"))]
    name: String,
}

#[derive(Clone, Default, Deserialize, Serialize)]
struct Ledger {
    left: usize,
    entries: Vec<usize>,
    results: Vec<usize>,
    ballast: String,
}

#[step(state = Ledger, writes = [left])]
async fn count_down(left: usize) -> Outcome<usize> {
    if left == 1 { Outcome::new(0).exit_loop() } else { Outcome::new(left - 1) }
}

#[workflow(state = Ledger, steps = [repeat(max = 1000, steps = [count_down])])]
struct Countdown;

#[workflow(state = Ledger, steps = [map(over = entries, item = left, result = left, into = results, limit = 4, steps = [count_down])])]
struct CountEach;

fn text(bytes: usize) -> String {
    "a \"line\" of text\n".repeat(bytes / 17 + 1)
}

/// Reads.
#[tool]
async fn read(page: u32) -> String {
    std::hint::black_box(page);
    text(2048)
}

#[agent(tools = [read], request_limit = 1000)]
struct Reader;

fn built_tool(name: &str, bytes: usize) -> Tool {
    let schema = json!({"type": "object", "properties": {"page": {"type": "integer"}}});
    Tool::from_schema(name, "Reads.", schema, move |_: RunContext, _: Value| {
        std::future::ready(Ok(text(bytes)))
    })
}

fn reader(bytes: usize) -> AgentBuilder {
    Agent::builder().tool(built_tool("read", bytes)).request_limit(1000)
}

fn awaited<O: Send + 'static>(builder: AgentBuilder<(), O>) -> impl Fn() {
    Awaited.runs(builder, "go".into())
}

fn chat(turns: usize) -> AnyModel {
    server::model("openai-chat", turns, 1)
}

fn interfaces() {
    for interface in [Awaited, Streamed, Blocking] {
        for (name, builder) in
            [("macro", Reader::builder as fn() -> _), ("builder", || reader(2048))]
        {
            row(&format!("{interface:?}, {name}: turns of 2 KiB"), 20, |turns| {
                interface.runs(builder().model(chat(turns)), "go".into())
            });
        }
    }
}

fn protocols() {
    for protocol in server::PROTOCOLS {
        let model = |turns, words| server::model(protocol, turns, words);
        row(&format!("{protocol}: turns of 2 KiB"), 20, |turns| {
            // The grammar layer refuses a page that the conversation does not name.
            let pages = Vec::from_iter((1..turns).map(|page| page.to_string())).join(", ");
            Awaited.runs(reader(2048).model(model(turns, 1)), format!("Read {pages}.").into())
        });
        row(&format!("{protocol}: streamed deltas"), 2000, |words| {
            Streamed.runs(reader(1).model(model(1, words)), "go".into())
        });
    }
    row("KiB of image, over 10 turns", 200, |kib| {
        Awaited.runs(
            reader(1).model(chat(10)),
            Prompt::from("go").image("image/png", vec![7; kib << 10]),
        )
    });
    row("KiB of tool result", 100, |kib| awaited(reader(kib << 10).model(chat(2))));
    row("tools", 20, |tools| {
        awaited(
            (1..tools)
                .fold(reader(1), |agent, n| agent.tool(built_tool(&format!("t{n}"), 1)))
                .model(chat(2)),
        )
    });
    row("turns of 2 KiB, trimmed to 8,000 tokens", 20, |turns| {
        awaited(reader(2048).hook(KeepTokens(8000)).model(chat(turns)))
    });
}

fn core() {
    let rows = |row: &str, count| {
        let reply = Response::output(format!("{{\"value\": [{}]}}", vec![row; count].join(",")));
        awaited(Agent::<(), Vec<Row>>::builder().model(Canned(reply, Response::default())))
    };
    row("clean rows with constraints", 1000, |count| rows(r#"{"id": 7, "name": "seven"}"#, count));
    row("rows to repair", 1000, |count| rows("{id: '7', name: 'seven', extra: None,}", count));
    let calls = |count| {
        Canned(
            (0..count).fold(Response::default(), |reply, _| reply.and_call("read", "{}")),
            Response::text("ok"),
        )
    };
    row("parallel calls", 100, |count| awaited(reader(1).model(calls(count))));
    row("saving and loading messages of 2 KiB", 100, |count| {
        let agent = reader(1).model(calls(0)).build().unwrap();
        let state =
            agent.run("go").history(vec![Message::user(text(2048)); count]).begin().unwrap();
        move || {
            drop(serde_json::from_str::<RunState>(&serde_json::to_string(&state).unwrap()).unwrap())
        }
    });
    let ledger = |count| Ledger {
        left: count,
        entries: vec![2; count],
        results: Vec::new(),
        ballast: text(1 << 20),
    };
    for (name, workflow) in
        [("steps", Countdown::build().unwrap()), ("map items", CountEach::build().unwrap())]
    {
        let workflow = &workflow;
        row(&format!("workflow {name} over 1 MiB of state"), 100, |count| {
            move || drop(block_on(workflow.run("go", ledger(count))).unwrap())
        });
    }
}

/// Runs a second, on each number of threads, with one shared agent.
fn threads() {
    const RUNS: u32 = 200_000;
    let agent = reader(1)
        .model(Canned(Response::call("read", "{}"), Response::text("ok")))
        .build()
        .unwrap();
    for threads in [1, 2] {
        let start = Instant::now();
        std::thread::scope(|scope| {
            for _ in 0..threads {
                scope.spawn(|| (0..RUNS).for_each(|_| drop(agent.run("go").blocking().unwrap())));
            }
        });
        let rate = f64::from(threads * RUNS) / start.elapsed().as_secs_f64();
        println!("{threads} thread(s): {rate:.0} blocking runs a second");
    }
}

fn main() {
    println!("{}", measure::HEADER);
    interfaces();
    protocols();
    core();
    teams::rows();
    threads();
}
