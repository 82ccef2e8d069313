//! A crash after each record of a run that nests workflows, agents and hand-offs.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use typed_agent::model::Response;
use typed_agent::run::{Journal, Record, Waiting};
use typed_agent::testing::FunctionModel;
use typed_agent::workflow::{Checkpoint, Workflow, WorkflowJournal, WorkflowRecord};
use typed_agent::{
    Agent, Error, ErrorKind, RunContext, RunState, ToolError, Usage, agent, step, tool, workflow,
};

/// The idempotency key of each effect so far.
#[derive(Clone, Default)]
struct Effects(Arc<Mutex<Vec<String>>>);

impl Effects {
    fn all(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }

    /// Fails if more were repeated than the caller has allowed.
    fn distinct(&self, allowed_repeats: usize) -> usize {
        let distinct = BTreeSet::from_iter(self.all()).len();
        assert!(self.all().len() <= distinct + allowed_repeats);
        distinct
    }
}

/// Pays.
#[tool(approval)]
fn pay(ctx: RunContext<Effects>) -> &'static str {
    ctx.deps.0.lock().unwrap().push(ctx.idempotency_key());
    "paid"
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Bill {
    amount: Option<u32>,
    receipt: Option<String>,
}

#[step(state = Bill, writes = [amount])]
async fn price(ctx: RunContext) -> Result<u32, ToolError> {
    ctx.require_approval()?;
    Ok(ctx.ask::<u32>("How many?")? * ctx.ask::<u32>("At what price?")?)
}

/// Pays.
#[agent(deps = Effects, tools = [pay])]
struct Cashier;

#[agent(state = Bill, deps = Effects, output_key = receipt, handoffs = [Cashier], prompt = "Pay {amount}")]
struct Counter;

#[workflow(state = Bill, deps = Effects, steps = [price, Counter])]
struct Settle;

#[derive(Clone, Default, Serialize, Deserialize)]
struct Day {
    bills: Vec<Bill>,
    bill: Option<Bill>,
    settled: Vec<Bill>,
    report: Option<String>,
}

#[agent(state = Day, deps = Effects, output_key = report)]
struct Manager;

#[workflow(state = Day, deps = Effects, steps = [parallel(
    Manager,
    map(over = bills, item = bill, result = bill, into = settled, limit = 2, steps = [
        on(field = bill, step = Settle),
    ]),
)])]
struct Close;

#[derive(Deserialize, JsonSchema)]
struct Wish {
    prompt: String,
}

/// Calls its tool unless it has, and then repeats the result.
fn model() -> FunctionModel {
    FunctionModel::new(|request| {
        let (tool, last) = (request.tools()[0].name(), request.messages().last().unwrap());
        let response = match tool {
            _ if last.results().iter().any(|result| result.name == tool) => {
                Response::text(last.text())
            }
            "pay" | "transfer_to_cashier" => Response::call(tool, "{}"),
            _ => Response::call(tool, r#"{"prompt": "Go."}"#),
        };
        Ok(response.with_usage(Usage::tokens(10, 1).with_cost(0.25)))
    })
}

/// A workflow in a sub-agent in a workflow.
fn close() -> Workflow<Day, Effects> {
    let start = |Wish { prompt }| (prompt, Bill::default());
    let settle = Settle::builder().model(model()).build().unwrap();
    let settle = settle.as_tool("settle", "Settles.", start, |bill| bill);
    let deputy: Agent<Effects> = Agent::builder().model(model()).tool(settle).build().unwrap();
    let manage = move |manager: typed_agent::AgentBuilder<Effects>| {
        manager.tool(deputy.as_tool("deputy", "Helps."))
    };
    Close::builder().model(model()).agent(Manager, manage).build().unwrap()
}

fn day() -> Day {
    Day { bills: vec![Bill::default(); 2], ..Day::default() }
}

fn summary(day: Day) -> String {
    serde_json::to_string(&(day.settled, day.report)).unwrap()
}

/// A record's JSON, with the effects that had happened when it was saved.
type Saved = (String, Vec<String>);

#[derive(Clone)]
struct Disk {
    effects: Effects,
    records: Arc<Mutex<Vec<Saved>>>,
}

impl Disk {
    fn new() -> Self {
        Self { effects: Effects::default(), records: Arc::default() }
    }

    fn len(&self) -> usize {
        self.records.lock().unwrap().len()
    }

    /// What is left if the process dies just before it saves the record `end`.
    fn cut(&self, end: usize) -> Self {
        let records = self.records.lock().unwrap();
        let effects = Effects(Arc::new(Mutex::new(records[end].1.clone())));
        Self { effects, records: Arc::new(Mutex::new(records[..end].to_vec())) }
    }

    fn read<T: DeserializeOwned>(&self) -> Vec<T> {
        let records = self.records.lock().unwrap();
        records.iter().map(|(json, _)| serde_json::from_str(json).unwrap()).collect()
    }

    fn write(&self, sequence: u64, record: impl Serialize) -> BoxFuture<'_, Result<(), Error>> {
        assert_eq!(sequence as usize, self.len());
        let json = serde_json::to_string(&record).unwrap();
        self.records.lock().unwrap().push((json, self.effects.all()));
        Box::pin(async { Ok(()) })
    }
}

impl Journal for Disk {
    fn append<'a>(&'a self, sequence: u64, record: &'a Record) -> BoxFuture<'a, Result<(), Error>> {
        self.write(sequence, record)
    }
}

impl WorkflowJournal for Disk {
    fn append<'a>(&'a self, record: &'a WorkflowRecord) -> BoxFuture<'a, Result<(), Error>> {
        self.write(record.sequence(), record)
    }
}

/// Decides on one call, and leaves the others waiting.
fn decide_last(run: &mut RunState, repeats: &mut usize) {
    let Some(pending) = run.pending().pop() else { return };
    *repeats += usize::from(pending.waiting == Waiting::Interrupted);
    match pending.waiting {
        Waiting::Input => run.supply(&pending.call.id, 3).unwrap(),
        _ => run.approve(&pending.call.id).unwrap(),
    }
}

type Ended = (String, Usage, usize);

async fn finish_workflow(workflow: &Workflow<Day, Effects>, disk: &Disk) -> Ended {
    let mut repeats = 0;
    for _ in 0..20 {
        let mut checkpoint = Checkpoint::from_records(disk.read()).unwrap();
        checkpoint.paused().take(1).for_each(|(_, run)| decide_last(run, &mut repeats));
        let run = workflow.resume(checkpoint, disk.effects.clone()).unwrap();
        match run.journal(disk.clone()).await {
            Ok(done) => return (summary(done.state), done.usage, disk.effects.distinct(repeats)),
            Err(error) => assert_eq!(error.kind(), ErrorKind::Paused, "{error}"),
        }
    }
    panic!("it never ends");
}

#[tokio::test]
async fn a_stored_workflow_repeats_and_loses_nothing() {
    let (workflow, disk) = (close(), Disk::new());
    let run = workflow.run_with("Go.", day(), disk.effects.clone());
    assert_eq!(run.journal(disk.clone()).await.err().unwrap().kind(), ErrorKind::Paused);
    let whole = finish_workflow(&workflow, &disk).await;
    assert_eq!((whole.1.requests, whole.1.cost(), whole.2), (13, Some(3.25), 3));
    assert_eq!(whole.1.tool_calls, 8);
    for end in 1..disk.len() {
        assert_eq!(finish_workflow(&workflow, &disk.cut(end)).await, whole, "cut at {end}");
    }
}

async fn finish_agent(agent: &Agent<Effects>, disk: &Disk) -> Ended {
    let mut repeats = 0;
    for _ in 0..20 {
        let mut state = RunState::replay(disk.read()).unwrap();
        decide_last(&mut state, &mut repeats);
        match agent.resume(state, disk.effects.clone()).journal(disk.clone()).await {
            Ok(run) => return (run.output, run.usage, disk.effects.distinct(repeats)),
            Err(error) => assert_eq!(error.kind(), ErrorKind::Paused, "{error}"),
        }
    }
    panic!("it never ends");
}

#[tokio::test]
async fn a_workflow_that_is_a_tool_repeats_and_loses_nothing() {
    let tool = close().as_tool("close", "Closes.", |Wish { prompt }| (prompt, day()), summary);
    let agent = Agent::builder().model(model()).tool(tool).build().unwrap();
    let disk = Disk::new();
    let run = agent.run_with("Go.", disk.effects.clone());
    assert_eq!(run.journal(disk.clone()).await.unwrap_err().kind(), ErrorKind::Paused);
    let whole = finish_agent(&agent, &disk).await;
    assert_eq!((whole.1.requests, whole.1.cost(), whole.2), (15, Some(3.75), 3));
    for end in 1..disk.len() {
        assert_eq!(finish_agent(&agent, &disk.cut(end)).await, whole, "cut at {end}");
    }
    // A step that waits is no call of a tool.
    assert_eq!(whole.1.tool_calls, 9);
}
