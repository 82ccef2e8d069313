//! The worker process, which is this test program started again, and its agents.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::json;
use typed_agent::model::{Request, Response};
use typed_agent::testing::FunctionModel;
use typed_agent::{
    Error, ErrorKind, Message, Model, RunContext, ToolError, agent, step, tool, workflow,
};
use typed_agent_temporal::Agents;
use typed_agent_temporal::temporalio_sdk::{Runtime, Worker, WorkerOptions};

use crate::cluster::connect;

/// The worker of this name gets stuck in its tools, so that calls are under way when it is killed.
pub const DOOMED: &str = "doomed";
/// Stands for a key among the deps.
pub const SECRET: &str = "only-on-the-worker";

/// The outside world: a file that all workers append to.
struct World {
    file: PathBuf,
    worker: String,
    calls: AtomicUsize,
}

impl World {
    fn note(&self, event: &str) {
        let mut file = std::fs::File::options().append(true).open(&self.file).unwrap();
        file.write_all(format!("{} {event}\n", self.worker).as_bytes()).unwrap();
    }

    async fn serve(&self, what: String) {
        let call = self.calls.fetch_add(1, Ordering::Relaxed);
        let is_stuck = self.worker == DOOMED && call >= 6;
        if !is_stuck || !call.is_multiple_of(3) {
            self.note(&format!("did {what}"));
        }
        if is_stuck {
            self.note(&format!("stuck {what}"));
            std::future::pending().await
        }
    }
}

struct Deps {
    world: Arc<World>,
    customer: u32,
    key: &'static str,
}

/// Reads a price.
#[tool(idempotent)]
async fn look(ctx: RunContext<Deps>, item: u32) -> u32 {
    ctx.deps.world.serve(format!("look {}", ctx.deps.customer)).await;
    item * ctx.deps.customer
}

/// Takes money.
#[tool]
async fn charge(ctx: RunContext<Deps>, cents: u32) -> u32 {
    ctx.deps.world.serve(format!("charge {}", ctx.deps.customer)).await;
    cents
}

/// Pays money back.
#[tool(approval)]
async fn refund(ctx: RunContext<Deps>, cents: u32) -> String {
    assert_eq!(ctx.deps.key, SECRET);
    ctx.deps.world.serve(format!("refund {cents}")).await;
    format!("paid {cents}")
}

/// Reads so many bytes.
#[tool(idempotent)]
async fn read(bytes: usize) -> anyhow::Result<String> {
    anyhow::ensure!(bytes > 0, "nothing to read");
    Ok("x".repeat(bytes))
}

#[agent(deps = Deps, output = Vec<u32>, tools = [look, charge])]
struct Buyer;

#[agent(deps = Deps, tools = [refund, read])]
struct Clerk;

#[agent(output = usize, tools = [read], request_limit = 201)]
struct Reader;

#[agent(deps = Deps, handoffs = [Manager])]
struct Reception;

#[agent(deps = Deps)]
struct Manager;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Return {
    pub items: Vec<u32>,
    pub item: Option<u32>,
    pub price: Option<u32>,
    pub prices: Vec<u32>,
    pub fee: Option<u32>,
    pub cents: Option<u32>,
    pub receipt: Option<String>,
}

#[step(state = Return, writes = [price])]
async fn appraise(ctx: RunContext<Deps>, item: u32) -> u32 {
    ctx.deps.world.serve(format!("appraise {item}")).await;
    item * 10
}

#[step(state = Return, writes = [fee])]
fn ask_fee(ctx: RunContext) -> Result<u32, ToolError> {
    ctx.ask("What is the fee?")
}

#[step(state = Return, writes = [cents])]
fn add_up(prices: &[u32], fee: u32) -> anyhow::Result<u32> {
    prices
        .iter()
        .sum::<u32>()
        .checked_sub(fee)
        .ok_or_else(|| anyhow::anyhow!("the fee is too high"))
}

#[agent(state = Return, deps = Deps, output_key = receipt, tools = [refund], prompt = "refund {{\"cents\": {cents}}}")]
struct Cashier;

#[workflow(state = Return, deps = Deps, steps = [
    parallel(ask_fee, map(over = items, item = item, result = price, into = prices, limit = 3, steps = [appraise])),
    add_up,
    Cashier,
])]
struct TakeBack;

/// Hands off to a manager, who gives the prompt to a clerk.
fn department() -> Result<typed_agent::Agent<Deps>> {
    let model = FunctionModel::new(|request| {
        Ok(match results(&request)[..] {
            [] => Response::call("transfer_to_manager", "{}"),
            [_] => Response::call("clerk", json!({ "prompt": request.messages()[0].text() })),
            [.., last] => Response::text(last),
        })
    });
    let clerk = Clerk::builder().model(clerk_model()).build()?.as_tool("clerk", "Serves.");
    Ok(Reception::builder()
        .model(model)
        .target(Manager, move |manager| manager.tool(clerk.clone()))
        .build()?)
}

fn results<'a>(request: &Request<'a>) -> Vec<&'a str> {
    request.messages().iter().flat_map(Message::results).map(|result| &*result.content).collect()
}

fn buy(request: Request<'_>) -> Result<Response, Error> {
    let numbers: Vec<u32> =
        results(&request).iter().map(|result| result.parse().unwrap()).collect();
    Ok(match numbers[..] {
        [] => {
            Response::call("look", json!({ "item": 2 })).and_call("charge", json!({ "cents": 7 }))
        }
        _ => Response::output(json!({ "value": numbers })),
    })
}

/// Makes the call that the prompt spells out, then repeats the result. Its connection breaks on
/// request, once.
fn clerk_model() -> FunctionModel {
    let breaks = AtomicUsize::new(0);
    FunctionModel::new(move |request| {
        let last = request.messages().last().unwrap().text();
        match last.split_once(' ') {
            Some((tool @ ("refund" | "read"), arguments)) => Ok(Response::call(tool, arguments)),
            Some(("break", _)) if breaks.fetch_add(1, Ordering::Relaxed) == 0 => {
                Err(Error::new(ErrorKind::Connection, "the line broke"))
            }
            _ => Ok(Response::text(format!("Heard: {last}"))),
        }
    })
}

/// Reads 200 times as the prompt says, and answers with the bytes that it sees.
/// A `FunctionModel` would keep every request.
struct Bookworm;

impl Model for Bookworm {
    fn name(&self) -> &str {
        "test:bookworm"
    }

    async fn request(&self, request: Request<'_>) -> Result<Response, Error> {
        Ok(match results(&request) {
            pages if pages.len() < 200 => Response::call("read", request.messages()[0].text()),
            pages => Response::output(json!({ "value": pages.concat().len() })),
        })
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "the worker process of the other tests"]
async fn child() -> Result<()> {
    let Ok(job) = std::env::var("TEST_CHILD_JOB") else { return Ok(()) };
    let (queue, file, worker): (String, PathBuf, String) = serde_json::from_str(&job)?;
    // The read ends if the parent does, so no worker is left behind.
    std::thread::spawn(|| {
        let _ = std::io::stdin().read_line(&mut String::new());
        std::process::exit(1)
    });
    let world = Arc::new(World { file, worker, calls: AtomicUsize::new(0) });
    let deps = {
        let world = world.clone();
        move |customer| Deps { world: world.clone(), customer, key: SECRET }
    };
    let mut options = WorkerOptions::new(queue)
        .sticky_queue_schedule_to_start_timeout(Duration::from_secs(2))
        .max_heartbeat_throttle_interval(Duration::from_secs(1))
        .build();
    Agents::new()
        .agent(Clerk::builder().model(clerk_model()).build()?, deps(0))
        .agent(department()?, deps(0))
        .workflow(TakeBack::builder().model(clerk_model()).build()?, deps(0))
        .agent(Reader::builder().model(Bookworm).build()?, ())
        .agent_with(
            Buyer::builder().model(FunctionModel::new(buy)).build()?,
            move |customer: u32| std::future::ready(Ok(deps(customer))),
        )
        .register(&mut options)?;
    let runtime = Runtime::from_current_tokio(Default::default())?;
    let mut worker = Worker::new(&runtime, connect().await?, options)?;
    world.note("ready");
    Ok(worker.run().await?)
}
