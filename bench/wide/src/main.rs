//! Times each feature on a usual input and on ten times as much, to show what grows faster than its input.
//!
//! Times are CPU of the whole process, so those over HTTP include the small server's reading.

mod server;

use std::time::Instant;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use typed_agent::model::{Request, Response};
use typed_agent::workflow::Outcome;
use typed_agent::{Agent, AgentBuilder, Error, Message, Model, Prompt, RunContext, RunState, Tool, step, workflow};

/// Gives the first reply to a prompt, and the second to results. Unlike the test kit, it records nothing.
struct Canned(Response, Response);

impl Model for Canned {
    fn name(&self) -> &str {
        "canned"
    }

    async fn request(&self, request: Request<'_>) -> Result<Response, Error> {
        Ok(if matches!(request.messages().last(), Some(Message::User { .. })) { &self.0 } else { &self.1 }.clone())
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
    ballast: String,
}

#[step(state = Ledger, writes = [left])]
async fn count_down(left: usize) -> Outcome<usize> {
    if left == 1 { Outcome::new(0).exit_loop() } else { Outcome::new(left - 1) }
}

#[workflow(state = Ledger, steps = [repeat(max = 1000, steps = [count_down])])]
struct Countdown;

fn tool(name: &str, bytes: usize) -> Tool {
    let result = "a \"line\" of text\n".repeat(bytes / 17 + 1);
    let schema = json!({"type": "object", "properties": {"query": {"type": "string"}}});
    Tool::from_schema(name, "Reads.", schema, move |_: RunContext, _: Value| std::future::ready(Ok(result.clone())))
}

fn reader(bytes: usize) -> AgentBuilder {
    Agent::builder().tool(tool("read", bytes)).request_limit(1000)
}

fn plain<O: Send + 'static>(builder: AgentBuilder<(), O>, prompt: impl Into<Prompt>) -> impl AsyncFn() {
    let (agent, prompt) = (builder.build().unwrap(), prompt.into());
    async move || drop(agent.run(prompt.clone()).await.unwrap())
}

async fn row<F: AsyncFn()>(name: &str, size: usize, prepare: impl Fn(usize) -> F) {
    let mut times = Vec::new();
    for size in [size, size * 10] {
        let work = prepare(size);
        work().await;
        let (start, cpu, mut runs) = (Instant::now(), common::cpu_us(), 0.0);
        while start.elapsed().as_millis() < 200 {
            work().await;
            runs += 1.0;
        }
        times.push((common::cpu_us() - cpu) / runs / 1e3);
    }
    println!("| {name} | {size} | {:.3} | {:.3} | {:.1} |", times[0], times[1], times[1] / times[0]);
}

async fn protocols() {
    for protocol in server::PROTOCOLS {
        row(&format!("{protocol}: turns of 2 KiB"), 20, |turns| {
            plain(reader(2048).model(server::model(protocol, turns, 1)), "go")
        })
        .await;
        row(&format!("{protocol}: streamed deltas"), 2000, |words| {
            let agent = reader(1).model(server::model(protocol, 1, words)).build().unwrap();
            async move || {
                let mut events = agent.run("go").stream();
                while events.next().await.transpose().unwrap().is_some() {}
            }
        })
        .await;
    }
    let chat = |turns| server::model("openai-chat", turns, 1);
    row("KiB of image, over 10 turns", 200, |kib| {
        plain(reader(1).model(chat(10)), Prompt::from("go").image("image/png", vec![7; kib << 10]))
    })
    .await;
    row("KiB of tool result", 100, |kib| plain(reader(kib << 10).model(chat(2)), "go")).await;
    row("tools", 20, |tools| {
        plain((1..tools).fold(reader(1), |agent, n| agent.tool(tool(&format!("t{n}"), 1))).model(chat(2)), "go")
    })
    .await;
}

async fn core() {
    let rows = |row: &str, count| {
        let reply = Response::output(format!("{{\"value\": [{}]}}", vec![row; count].join(",")));
        plain(Agent::<(), Vec<Row>>::builder().model(Canned(reply, Response::default())), "go")
    };
    row("clean rows with constraints", 1000, |count| rows(r#"{"id": 7, "name": "seven"}"#, count)).await;
    row("rows to repair", 1000, |count| rows("{id: '7', name: 'seven', extra: None,}", count)).await;
    let calls = |count| {
        Canned((0..count).fold(Response::default(), |reply, _| reply.and_call("read", "{}")), Response::text("ok"))
    };
    row("parallel calls", 100, |count| plain(reader(1).model(calls(count)), "go")).await;
    row("saving and loading messages of 2 KiB", 100, |count| {
        let agent = reader(1).model(calls(0)).build().unwrap();
        let state = agent.run("go").history(vec![Message::user("x".repeat(2048)); count]).begin().unwrap();
        async move || drop(serde_json::from_str::<RunState>(&serde_json::to_string(&state).unwrap()).unwrap())
    })
    .await;
    row("workflow steps over 1 MiB of state", 100, |left| {
        let workflow = Countdown::build().unwrap();
        async move || drop(workflow.run("go", Ledger { left, ballast: "x".repeat(1 << 20) }).await.unwrap())
    })
    .await;
}

/// Blocking runs a second, on each number of threads, with one shared agent.
fn threads() {
    let agent = reader(1).model(Canned(Response::call("read", "{}"), Response::text("ok"))).build().unwrap();
    for threads in [1, 2] {
        let start = Instant::now();
        std::thread::scope(|scope| {
            for _ in 0..threads {
                scope.spawn(|| (0..50_000).for_each(|_| drop(agent.run("go").blocking().unwrap())));
            }
        });
        println!(
            "{threads} thread(s): {:.0} blocking runs a second",
            f64::from(threads) * 50_000.0 / start.elapsed().as_secs_f64()
        );
    }
}

fn main() -> std::io::Result<()> {
    println!("| Input | Size | ms | ms at 10 times the size | Growth |\n|---|--:|--:|--:|--:|");
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        protocols().await;
        core().await;
    });
    threads();
    Ok(())
}
