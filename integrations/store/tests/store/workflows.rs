use anyhow::Result;
use serde::{Deserialize, Serialize};
use typed_agent::workflow::Workflow;
use typed_agent::{ErrorKind, RunContext, ToolError, agent, step, tool, workflow};
use typed_agent_store::{Store, StoreError, StoredWorkflow};

use crate::support::{Place, Till, clerk_model, is_conflict, refund};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Case {
    pub ticket: Option<u64>,
    pub reply: Option<String>,
}

/// Differs each time, so a second execution shows.
#[step(state = Case, writes = [ticket])]
fn open_ticket() -> u64 {
    static NEXT: std::sync::atomic::AtomicU64 = std::sync::atomic::AtomicU64::new(1);
    NEXT.fetch_add(1, std::sync::atomic::Ordering::Relaxed)
}

#[agent(state = Case, deps = Till, tools = [refund], output_key = reply)]
struct Handler;

#[workflow(state = Case, deps = Till, steps = [open_ticket, Handler])]
struct Complaint;

pub fn complaint() -> Workflow<Case, Till> {
    Complaint::builder().model(clerk_model()).build().unwrap()
}

pub async fn load_approved(store: &Store, id: &str) -> Result<StoredWorkflow> {
    let mut stored = store.workflow(id).await?;
    for (_, run) in stored.paused() {
        run.approve(&run.pending()[0].call.id)?;
    }
    Ok(stored)
}

pub async fn a_workflow_resumes_once_after_its_finished_steps(place: Place) -> Result<()> {
    let (store, till, workflow) = (place.open().await?, Till::default(), complaint());
    let run = || workflow.run_with("Refund me.", Case::default(), till.clone());
    let paused = store.workflow("case").await?.start(run()).await.err().unwrap();
    assert_eq!(paused.kind(), ErrorKind::Paused);
    assert!(is_conflict(&store.workflow("case").await?.start(run()).await.err().unwrap()));

    let store = place.open().await?;
    let (first, second) =
        (load_approved(&store, "case").await?, load_approved(&store, "case").await?);
    let done = first.resume(&workflow, till.clone())?.await?;
    assert!(is_conflict(&second.resume(&workflow, till.clone())?.await.err().unwrap()));
    assert_eq!(
        (done.state.ticket, done.state.reply.as_deref()),
        (paused.state().ticket, Some("Heard: paid 500"))
    );
    assert_eq!(till.paid(), [500]);

    assert_eq!(store.workflows(None, 9).await?[0].id, "case");
    assert!(store.delete_workflow("case").await?);
    assert!(store.workflow("case").await?.resume(&workflow, till).is_err());
    Ok(())
}

/// Pays money back, and then loses its connection.
#[tool(name = "refund", approval)]
async fn shaky_refund(ctx: RunContext<Till>, cents: u32) -> Result<(), ToolError> {
    ctx.deps.pay(cents);
    Err(std::io::Error::other("the line broke").into())
}

#[agent(state = Case, deps = Till, tools = [shaky_refund], output_key = reply)]
struct ShakyHandler;

#[workflow(state = Case, deps = Till, steps = [ShakyHandler])]
struct ShakyComplaint;

pub async fn a_repeated_approval_does_not_run_a_started_call_of_a_step(place: Place) -> Result<()> {
    let (store, till) = (place.open().await?, Till::default());
    let workflow = ShakyComplaint::builder().model(clerk_model()).build()?;
    let run = workflow.run_with("Refund me.", Case::default(), till.clone());
    assert_eq!(
        store.workflow("case").await?.start(run).await.err().unwrap().kind(),
        ErrorKind::Paused
    );
    assert!(load_approved(&store, "case").await?.resume(&workflow, till.clone())?.await.is_err());

    let again = load_approved(&store, "case").await?.resume(&workflow, till.clone());
    assert!(matches!(StoreError::of(&again.err().unwrap()), Some(StoreError::NotWaiting(_))));
    assert_eq!(till.paid(), [500]);

    let recovered = load_approved(&store, "case").await?.recovering();
    assert!(recovered.resume(&workflow, till.clone())?.await.is_err());
    assert_eq!(till.paid(), [500, 500]);
    Ok(())
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Outline {
    tree: Option<serde_json::Value>,
}

#[step(state = Outline, writes = [tree])]
fn grow() -> serde_json::Value {
    (0..127).fold(serde_json::Value::Null, |inner, _| vec![inner].into())
}

#[workflow(state = Outline, steps = [grow])]
struct Garden;

pub async fn a_deeply_nested_value_is_read_back(place: Place) -> Result<()> {
    let (store, workflow) = (place.open().await?, Garden::build()?);
    let done =
        store.workflow("tree").await?.start(workflow.run("Grow.", Outline::default())).await?;
    assert_eq!(
        store.workflow("tree").await?.resume(&workflow, ())?.await?.state.tree,
        done.state.tree
    );
    Ok(())
}
