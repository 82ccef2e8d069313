use std::sync::{Arc, Mutex};

use futures_util::future::BoxFuture;
use serde_json::json;
use typed_agent::model::Response;
use typed_agent::run::{Journal, Record, Waiting};
use typed_agent::testing::FunctionModel;
use typed_agent::{Agent, Error, ErrorKind, RunContext, RunState, ToolError, tool};

use crate::support::{assert_mentions, events, results};

type Ledger = Mutex<Vec<u32>>;

/// Refunds money.
#[tool(approval)]
fn refund(ctx: RunContext<Ledger>, #[schemars(range(max = 500))] amount: u32) -> String {
    ctx.deps.lock().unwrap().push(amount);
    format!("refunded {amount}")
}

/// Asks a person.
#[tool]
async fn survey() -> Result<String, ToolError> {
    Err(ToolError::deferred())
}

/// Calls a tool, then answers with what it was told.
fn agent(name: &'static str) -> Agent<Ledger> {
    let model = FunctionModel::new(move |request| {
        Ok(results(request.messages()).pop().map_or_else(
            || Response::call(name, json!({"amount": 90, "prompt": "go"})),
            Response::text,
        ))
    });
    let builder = Agent::builder().model(model).tool(refund {}).tool(survey {});
    if name == "inner" {
        builder.tool(agent("refund").as_tool("inner", "Delegates."))
    } else {
        builder
    }
    .build()
    .unwrap()
}

async fn paused(agent: &Agent<Ledger>, ledger: &Arc<Ledger>) -> (RunState, String) {
    let error = agent.run_with("go", ledger.clone()).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Paused);
    let state: RunState =
        serde_json::from_str(&serde_json::to_string(error.state().unwrap()).unwrap()).unwrap();
    let id = state.pending()[0].call.id.clone();
    (state, id)
}

#[tokio::test]
async fn a_call_is_approved_edited_denied_or_supplied() {
    type Decide = fn(&mut RunState, &str) -> Result<(), Error>;
    let cases: [(_, Decide, _, &[u32]); 5] = [
        ("refund", |state, id| state.approve(id), "refunded 90", &[90]),
        ("refund", |state, id| state.edit(id, json!({"amount": 40})), "refunded 40", &[40]),
        ("refund", |state, id| state.edit(id, json!({"amount": 501})), "at most 500", &[]),
        ("refund", |state, id| state.deny(id, "too much"), "too much", &[]),
        ("survey", |state, id| state.supply(id, "five stars"), "five stars", &[]),
    ];
    for (name, decide, told, refunded) in cases {
        let (agent, ledger) = (agent(name), Arc::new(Ledger::default()));
        let (mut state, id) = paused(&agent, &ledger).await;
        assert_eq!(
            agent.resume(state.clone(), ledger.clone()).await.unwrap_err().kind(),
            ErrorKind::Paused
        );
        decide(&mut state, &id).unwrap();
        assert!(decide(&mut state, &id).is_err());
        let run = agent.resume(state, ledger.clone()).await.unwrap();
        assert_mentions(run.output, &[told]);
        assert_eq!((&ledger.lock().unwrap()[..], run.usage.tool_calls), (refunded, 1));
    }
}

#[tokio::test]
async fn no_entry_point_runs_a_call_unapproved() {
    let ledger = Arc::new(Ledger::default());
    let run = || agent("refund").run_with("go", ledger.clone());
    assert_eq!(events(run().stream()).await.unwrap_err().kind(), ErrorKind::Paused);
    let blocking = run();
    assert_eq!(
        std::thread::spawn(|| blocking.blocking()).join().unwrap().unwrap_err().kind(),
        ErrorKind::Paused
    );
    assert_mentions(
        agent("inner").run_with("go", ledger.clone()).await.unwrap_err(),
        &["paused", "`refund` needs approval"],
    );
    assert!(ledger.lock().unwrap().is_empty());
}

#[derive(Clone, Default)]
struct Memory(Arc<Mutex<Vec<Record>>>);

impl Journal for Memory {
    fn append<'a>(&'a self, sequence: u64, record: &'a Record) -> BoxFuture<'a, Result<(), Error>> {
        let mut records = self.0.lock().unwrap();
        let is_next = sequence == records.len() as u64;
        records.extend(is_next.then(|| record.clone()));
        Box::pin(
            async move { is_next.then_some(()).ok_or(Error::new(ErrorKind::Storage, "conflict")) },
        )
    }
}

#[tokio::test]
async fn a_journal_spends_an_approval_once_and_shows_what_was_interrupted() {
    let (agent, ledger, journal) =
        (agent("refund"), Arc::new(Ledger::default()), Memory::default());
    agent.run_with("go", ledger.clone()).journal(journal.clone()).await.unwrap_err();
    let records = || journal.0.lock().unwrap().clone();
    let mut state = RunState::replay(records()).unwrap();
    state.approve(&state.pending()[0].call.id).unwrap();
    agent.resume(state.clone(), ledger.clone()).journal(journal.clone()).await.unwrap();
    assert_eq!(
        agent.resume(state, ledger.clone()).journal(journal.clone()).await.unwrap_err().kind(),
        ErrorKind::Storage
    );

    let started =
        records().iter().rposition(|record| matches!(record, Record::Started(_))).unwrap();
    let crashed = RunState::replay(records()[..=started].to_vec()).unwrap();
    assert_eq!(crashed.pending()[0].waiting, Waiting::Interrupted);
    assert_eq!(agent.resume(crashed, ledger.clone()).await.unwrap_err().kind(), ErrorKind::Paused);
    assert_eq!(
        agent.resume(RunState::replay(records()).unwrap(), ledger.clone()).await.unwrap().output,
        "refunded 90"
    );
    assert_eq!(*ledger.lock().unwrap(), [90]);
}

#[tokio::test]
async fn a_newer_format_is_refused() {
    let mut stored = json!(paused(&agent("refund"), &Arc::default()).await.0);
    stored["version"] = 99.into();
    assert_mentions(
        serde_json::from_value::<RunState>(stored).unwrap_err(),
        &["format 99", "upgrade"],
    );
}

#[tokio::test]
async fn an_approved_call_is_not_lost_on_an_agent_without_its_tool() {
    let (right, ledger) = (agent("refund"), Arc::new(Ledger::default()));
    let (mut state, id) = paused(&right, &ledger).await;
    state.approve(&id).unwrap();
    let wrong: Agent = Agent::builder().model(right.model().clone()).build().unwrap();
    let error = wrong.resume(state, ()).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Config);
    assert_eq!(
        right.resume(error.into_state().unwrap(), ledger).await.unwrap().output,
        "refunded 90"
    );
}
