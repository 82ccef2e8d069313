//! Workflows that stop, are stored, and go on.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use futures_util::future::BoxFuture;
use futures_util::{StreamExt, TryStreamExt};
use serde::{Deserialize, Serialize};
use typed_agent::model::Response;
use typed_agent::testing::ScriptedModel;
use typed_agent::workflow::{Checkpoint, Workflow, WorkflowEvent, WorkflowJournal, WorkflowRecord};
use typed_agent::{Error, ErrorKind, RunContext, agent, step, tool, workflow};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Case {
    notes: u32,
    reply: Option<String>,
}

/// The side effects so far.
#[derive(Default)]
struct Ledger(Mutex<Vec<&'static str>>);

impl Ledger {
    fn entries(&self) -> Vec<&'static str> {
        self.0.lock().unwrap().clone()
    }
}

/// Refunds the order.
#[tool(approval)]
fn refund(ctx: RunContext<Ledger>) {
    ctx.deps.0.lock().unwrap().push("refund");
}

#[agent(state = Case, deps = Ledger, output_key = reply, tools = [refund])]
struct Clerk;

#[step(state = Case, writes = [notes])]
async fn note(ctx: RunContext<Ledger>, notes: u32) -> u32 {
    ctx.deps.0.lock().unwrap().push("note");
    notes + 1
}

#[workflow(state = Case, deps = Ledger, steps = [parallel(Clerk, repeat(max = 2, steps = note)), note])]
struct Handle;

fn handle(replies: impl IntoIterator<Item = Response>) -> Workflow<Case, Ledger> {
    Handle::builder().model(ScriptedModel::new(replies)).build().unwrap()
}

pub fn stored(checkpoint: &Checkpoint) -> Checkpoint {
    serde_json::from_str(&serde_json::to_string(checkpoint).unwrap()).unwrap()
}

async fn paused(ledger: &Arc<Ledger>) -> Checkpoint {
    let error = handle([Response::call("refund", "{}")])
        .run_with("Go", Case::default(), ledger.clone())
        .await
        .unwrap_err();
    assert_eq!((error.kind(), error.step()), (ErrorKind::Paused, Some("Clerk")));
    stored(&error.into_checkpoint())
}

fn approved(mut checkpoint: Checkpoint) -> Checkpoint {
    for (_, run) in checkpoint.paused() {
        run.approve(&run.pending()[0].call.id).unwrap();
    }
    checkpoint
}

/// Rows of JSON, which refuse a position twice.
#[derive(Clone, Default)]
pub struct Table(Arc<Mutex<Vec<String>>>);

impl Table {
    fn checkpoint(&self) -> Checkpoint {
        Checkpoint::from_records(
            self.0.lock().unwrap().iter().map(|row| serde_json::from_str(row).unwrap()),
        )
        .unwrap()
    }
}

impl WorkflowJournal for Table {
    fn append<'a>(&'a self, record: &'a WorkflowRecord) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(async {
            let mut rows = self.0.lock().unwrap();
            if record.sequence() != rows.len() as u64 {
                return Err(Error::new(ErrorKind::Storage, "conflict"));
            }
            rows.push(serde_json::to_string(record).unwrap());
            Ok(())
        })
    }
}

#[tokio::test]
async fn a_pause_resumes_elsewhere_and_repeats_nothing() {
    let ledger = Arc::default();
    let checkpoint = paused(&ledger).await;
    assert_eq!(ledger.entries(), ["note", "note"]);

    let undecided = handle([]).resume(checkpoint, ledger.clone()).unwrap().await.unwrap_err();
    assert_eq!(undecided.kind(), ErrorKind::Paused);

    let checkpoint = stored(&approved(undecided.into_checkpoint()));
    let result = handle([Response::text("Refunded.")])
        .resume(checkpoint, ledger.clone())
        .unwrap()
        .await
        .unwrap();
    assert_eq!(ledger.entries(), ["note", "note", "refund", "note"]);
    assert_eq!(result.state, Case { notes: 3, reply: Some("Refunded.".into()) });
    assert_eq!(result.usage.requests, 2);
}

#[tokio::test]
async fn an_agent_that_lost_its_model_goes_on_without_repeating_its_tool() {
    let ledger = Arc::default();
    let checkpoint = approved(paused(&ledger).await);
    let mut checkpoint =
        handle([]).resume(checkpoint, ledger.clone()).unwrap().await.unwrap_err().into_checkpoint();
    assert_eq!(checkpoint.paused().count(), 0);

    handle([Response::text("Refunded.")])
        .resume(stored(&checkpoint), ledger.clone())
        .unwrap()
        .await
        .unwrap();

    assert_eq!(ledger.entries(), ["note", "note", "refund", "note"]);
}

#[tokio::test]
async fn a_run_dropped_after_any_event_resumes_from_its_journal() {
    let reply = || [Response::text("No refund.")];
    for events_seen in 1..=9 {
        let (table, ledger) = (Table::default(), Arc::<Ledger>::default());
        let run =
            handle(reply()).run_with("Go", Case::default(), ledger.clone()).journal(table.clone());
        assert_eq!(run.stream().take(events_seen).count().await, events_seen);

        let recorded = table
            .0
            .lock()
            .unwrap()
            .iter()
            .filter(|row| row.contains(r#""entry":{"finished""#))
            .count();
        let run =
            handle(reply()).resume(table.checkpoint(), ledger.clone()).unwrap().journal(table);
        let events: Vec<_> = run.stream().try_collect().await.unwrap();

        let replayed = events
            .iter()
            .filter(|event| matches!(event, WorkflowEvent::StepFinished(step) if step.replayed));
        assert_eq!(replayed.count(), recorded);
        let Some(WorkflowEvent::Done(result)) = events.last() else { panic!("{events:?}") };
        assert_eq!(result.state, Case { notes: 3, reply: Some("No refund.".into()) });
        assert_eq!(ledger.entries().len(), 3);
    }
}

#[tokio::test]
async fn a_journal_lets_only_one_process_spend_an_approval() {
    let (table, ledger) = (Table::default(), Arc::<Ledger>::default());
    let run =
        handle([Response::call("refund", "{}")]).run_with("Go", Case::default(), ledger.clone());
    run.journal(table.clone()).await.unwrap_err();
    let checkpoint = approved(table.checkpoint());
    let resume = || {
        handle([Response::text("Refunded.")])
            .resume(checkpoint.clone(), ledger.clone())
            .unwrap()
            .journal(table.clone())
    };

    resume().await.unwrap();
    assert_eq!(resume().await.unwrap_err().kind(), ErrorKind::Storage);
    assert_eq!(ledger.entries(), ["note", "note", "refund", "note"]);
}

#[tokio::test]
async fn a_checkpoint_with_a_gap_or_of_other_wiring_is_refused() {
    #[workflow(state = Case, deps = Ledger, steps = [note])]
    struct Other;

    let checkpoint = paused(&Arc::default()).await;

    assert!(Checkpoint::from_records(checkpoint.records()[1..].to_vec()).is_err());
    let error = Other::build().unwrap().resume(checkpoint, Ledger::default()).unwrap_err();
    assert!(error.to_string().contains("made by `Handle`"), "{error}");
}

#[tokio::test]
async fn the_stored_format_is_read_and_a_newer_one_is_refused() {
    const SAMPLE: &str = r#"[
        {"version": 1, "sequence": 0, "usage": {}, "entry": {"started": {"id": "7", "workflow": "Handle",
            "outline": "[parallel(Clerk, repeat(note)), note]", "prompt": "Go", "state": {"notes": 5, "reply": null}}}},
        {"version": 1, "sequence": 1, "usage": {"requests": 1}, "entry": {"finished": {"path": "0/0",
            "result": {"content": "No.", "change": {"reply": "No."}, "signal": false}}}}
    ]"#;

    let result = handle([])
        .resume(serde_json::from_str(SAMPLE).unwrap(), Ledger::default())
        .unwrap()
        .await
        .unwrap();
    assert_eq!(
        (result.state, result.usage.requests),
        (Case { notes: 8, reply: Some("No.".into()) }, 1)
    );

    let newer =
        serde_json::from_str::<Checkpoint>(&SAMPLE.replace(r#""version": 1"#, r#""version": 99"#))
            .unwrap_err();
    assert!(newer.to_string().contains("format 99"), "{newer}");
}

#[tokio::test]
async fn a_step_that_runs_again_has_the_same_idempotency_key() {
    #[step(state = Case)]
    fn charge(ctx: RunContext<Mutex<Vec<String>>>) -> Result<(), &'static str> {
        let mut keys = ctx.deps.lock().unwrap();
        keys.push(ctx.idempotency_key());
        if keys.len() == 1 { Err("the bank is closed") } else { Ok(()) }
    }

    #[workflow(state = Case, deps = Mutex<Vec<String>>, steps = [charge, charge])]
    struct Charge;

    let (workflow, keys) = (Charge::build().unwrap(), Arc::<Mutex<Vec<String>>>::default());
    let failed = workflow.run_with("Go", Case::default(), keys.clone()).await.unwrap_err();
    workflow.resume(stored(&failed.into_checkpoint()), keys.clone()).unwrap().await.unwrap();
    workflow.run_with("Go", Case::default(), keys.clone()).await.unwrap();

    let keys = keys.lock().unwrap();
    assert_eq!(keys[0], keys[1]);
    assert_eq!(BTreeSet::from_iter(keys.iter()).len(), 4);
}
