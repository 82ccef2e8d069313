//! Many steps that wait at once.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use typed_agent::model::Response;
use typed_agent::testing::{FunctionModel, ScriptedModel};
use typed_agent::workflow::{Checkpoint, WorkflowJournal, WorkflowRecord};
use typed_agent::{Agent, Error, ErrorKind, RunContext, ToolError, agent, step, tool, workflow};

use crate::resume::stored;

#[derive(Clone, Default, Serialize, Deserialize)]
struct Stock {
    shelves: Vec<String>,
    shelf: Option<String>,
    count: Option<u32>,
    counts: Vec<u32>,
    copies: Copies,
}

thread_local! {
    static COPIES: AtomicUsize = const { AtomicUsize::new(0) };
}

/// Counts how often the state is copied.
#[derive(Default, Serialize, Deserialize)]
struct Copies;

impl Clone for Copies {
    fn clone(&self) -> Self {
        COPIES.with(|copies| copies.fetch_add(1, SeqCst));
        Self
    }
}

#[step(state = Stock, writes = [count])]
async fn count(ctx: RunContext, shelf: &str) -> Result<u32, ToolError> {
    ctx.ask(format!("How many on {shelf}?"))
}

#[workflow(state = Stock, steps = [
    map(over = shelves, item = shelf, result = count, into = counts, limit = 4, steps = [count]),
])]
struct Inventory;

fn stock(shelves: usize) -> Stock {
    Stock { shelves: (0..shelves).map(|shelf| shelf.to_string()).collect(), ..Stock::default() }
}

struct Nowhere;

impl WorkflowJournal for Nowhere {
    fn append<'a>(&'a self, _: &'a WorkflowRecord) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(async { Ok(()) })
    }
}

#[tokio::test]
async fn items_that_wait_share_a_few_copies_of_the_state() {
    let paused = Inventory::build().unwrap().run("", stock(200)).await.err().unwrap();
    assert_eq!(paused.into_checkpoint().paused().count(), 200);
    assert!(COPIES.with(|copies| copies.load(SeqCst)) < 10);
}

#[tokio::test]
async fn an_answer_adds_no_records_for_the_steps_that_still_wait() {
    let inventory = Inventory::build().unwrap();
    for has_journal in [false, true] {
        let (mut run, mut records) = (inventory.run("", stock(30)), 0);
        let done = loop {
            let mut checkpoint = match if has_journal { run.journal(Nowhere) } else { run }.await {
                Ok(done) => break done,
                Err(paused) => stored(&paused.into_checkpoint()),
            };
            records = checkpoint.records().len();
            let (_, step) = checkpoint.paused().next().unwrap();
            step.supply("count", 7).unwrap();
            run = inventory.resume(checkpoint, ()).unwrap();
        };
        assert_eq!(done.state.counts, [7; 30]);
        assert!(records < 30 * 7, "{records}");
    }
}

#[tokio::test]
async fn a_decision_is_saved_although_its_step_still_waits() {
    /// Burns.
    #[tool(approval)]
    fn burn() {}
    #[agent(state = Stock, tools = [burn])]
    struct Keeper;
    #[workflow(state = Stock, steps = [Keeper])]
    struct Clear;

    let mut twice = Response::call("burn", "{}");
    twice.parts.extend(twice.parts.clone());
    let clear = Clear::builder().model(ScriptedModel::new([twice])).build().unwrap();
    let paused = clear.run("Go.", stock(0)).journal(Nowhere).await.err().unwrap();
    let mut checkpoint = paused.into_checkpoint();
    let mut saved = checkpoint.records().to_vec();
    for (_, run) in checkpoint.paused() {
        run.deny(&run.pending()[0].call.id, "No.").unwrap();
    }
    let paused = clear.resume(checkpoint, ()).unwrap().journal(Nowhere).await.err().unwrap();
    saved.extend_from_slice(&paused.into_checkpoint().records()[saved.len()..]);
    let mut checkpoint = Checkpoint::from_records(saved).unwrap();
    assert_eq!(checkpoint.paused().next().unwrap().1.pending().len(), 1);
}

#[tokio::test]
async fn thousands_of_questions_in_a_tool_give_a_short_error_and_use_no_limit() {
    #[derive(Deserialize, schemars::JsonSchema)]
    struct Size {
        shelves: usize,
    }
    let model = FunctionModel::new(|request| {
        Ok(match request.messages() {
            [prompt] => Response::call("take", prompt.text()),
            messages => Response::text(messages.last().unwrap().text()),
        })
    });
    let start = |Size { shelves }| (String::new(), stock(shelves));
    let total = |stock: Stock| stock.counts.iter().sum::<u32>();
    let tool = Inventory::build().unwrap().as_tool("take", "Takes stock.", start, total);
    let agent: Agent = Agent::builder().model(model).tool(tool).tool_call_limit(1).build().unwrap();
    let paused = agent.run(r#"{"shelves": 2000}"#).await.unwrap_err();
    assert_eq!(paused.kind(), ErrorKind::Paused, "{paused}");
    assert!(paused.to_string().contains("and 1990 more"), "{paused}");
    let mut state = paused.into_state().unwrap();
    for pending in state.pending() {
        state.supply(&pending.call.id, 2).unwrap();
    }
    assert_eq!(agent.resume(state, ()).await.unwrap().output, "4000");
}
