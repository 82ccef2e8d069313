//! Runs on a real Temporal server, which `.ci/integrations` starts, with each worker in a process of its
//! own.

mod cluster;
mod worker;

use std::time::Duration;

use anyhow::Result;
use futures::future::try_join_all;
use serde_json::json;
use temporalio_client::{UntypedWorkflow, WorkflowStartOptions};
use temporalio_common::data_converters::{PayloadConverter, RawValue};
use typed_agent::run::{Decision, PendingCall, Waiting};
use typed_agent::{Agent, ErrorKind, Message};
use typed_agent_temporal::{Agents, RunHandle, RunRequest};

use crate::cluster::{Cluster, eventually};
use crate::worker::{DOOMED, Return, SECRET};

const REFUND: &str = r#"refund {"cents": 500}"#;

async fn next_pending(run: &RunHandle) -> Result<PendingCall> {
    eventually(async || match run.pending().await {
        // The query went to a worker that has been killed.
        Err(error) if error.kind() == ErrorKind::Connection => Ok(None),
        pending => Ok(pending?.pop()),
    })
    .await
}

/// Waits for a purchase, and settles its interrupted charge by what the world shows. Says whether
/// there was one.
async fn supervise(cluster: &Cluster, run: &RunHandle, customer: u32) -> Result<bool> {
    let mut was_interrupted = false;
    loop {
        let interrupted = async {
            // Spares the server a hundred eager pollers.
            loop {
                tokio::time::sleep(Duration::from_secs(4)).await;
                if let Some(pending) = run.pending().await.unwrap_or_default().pop() {
                    break pending;
                }
            }
        };
        let pending = tokio::select! {
            finished = run.result::<Vec<u32>>() => {
                let finished = finished?;
                assert_eq!((finished.output, finished.usage.requests), (vec![2 * customer, 7], 2));
                return Ok(was_interrupted);
            }
            pending = interrupted => pending,
        };
        assert_eq!((pending.waiting, &*pending.call.name), (Waiting::Interrupted, "charge"));
        assert!(run.decide(&pending.call.id, Decision::Approve).await.is_err());
        let is_done = cluster.count(&format!("did charge {customer}\n")) > 0;
        run.recover(
            &pending.call.id,
            if is_done { Decision::Supply("7".into()) } else { Decision::Approve },
        )
        .await?;
        was_interrupted = true;
    }
}

#[tokio::test]
#[ignore = "needs Temporal; run .ci/integrations"]
async fn two_workers_share_100_runs_and_one_is_killed() -> Result<()> {
    let cluster = Cluster::new().await?;
    let (doomed, _survivor) = (cluster.worker(DOOMED).await?, cluster.worker("survivor").await?);
    let mut runs = Vec::new();
    for customer in 0..100 {
        let request = RunRequest::new("Buyer", "Buy.")
            .context(customer)?
            .heartbeat_timeout(Duration::from_secs(10));
        runs.push((cluster.start(&customer.to_string(), request).await?, customer));
    }
    let signs = ["doomed stuck charge", "doomed stuck look", "survivor did"];
    eventually(async || Ok(signs.iter().all(|sign| cluster.count(sign) >= 5).then_some(())))
        .await?;
    drop(doomed);

    let all = try_join_all(runs.iter().map(|(run, customer)| supervise(&cluster, run, *customer)));
    let interrupted = tokio::time::timeout(Duration::from_secs(600), all).await??;
    for (customer, was_interrupted) in interrupted.into_iter().enumerate() {
        let count = |event: &str| cluster.count(&format!("{event} {customer}\n"));
        assert_eq!(count("did charge"), 1, "customer {customer}");
        assert!(was_interrupted || count("stuck charge") == 0, "customer {customer}");
        assert!(count("survivor did look") >= count("stuck look"), "customer {customer}");
    }
    Ok(())
}

#[tokio::test]
#[ignore = "needs Temporal; run .ci/integrations"]
async fn a_refund_waits_across_a_restart_and_a_denial_reaches_the_model() -> Result<()> {
    let cluster = Cluster::new().await?;
    let first = cluster.worker("first").await?;
    let approved = cluster.start("approved", RunRequest::new("Clerk", REFUND)).await?;
    let denied = cluster.start("denied", RunRequest::new("Clerk", REFUND)).await?;
    for run in [&approved, &denied] {
        assert_eq!(next_pending(run).await?.waiting, Waiting::Approval);
    }
    drop(first);

    let _second = cluster.worker("second").await?;
    denied
        .decide(&next_pending(&denied).await?.call.id, Decision::Deny("Too late.".into()))
        .await?;
    assert_eq!(denied.result::<String>().await?.output, "Heard: The call was denied: Too late.");
    assert_eq!(cluster.count("did refund"), 0);

    let call = next_pending(&approved).await?.call.id;
    assert_eq!(
        approved.decide("other", Decision::Approve).await.unwrap_err().kind(),
        ErrorKind::Config
    );
    let (one, other) = tokio::join!(
        approved.decide(&call, Decision::Approve),
        approved.decide(&call, Decision::Approve)
    );
    assert!(one.is_ok() != other.is_ok());
    assert_eq!(approved.result::<String>().await?.output, "Heard: paid 500");
    assert_eq!(cluster.count("did refund 500"), 1);

    let stored = cluster.history_bytes("approved").await?;
    assert!(stored.contains("paid 500") && !stored.contains(SECRET));
    Ok(())
}

#[tokio::test]
#[ignore = "needs Temporal; run .ci/integrations"]
async fn a_run_of_200_turns_outgrows_a_payload_and_its_history_stays_linear() -> Result<()> {
    const PAGE: usize = 16_000;
    let cluster = Cluster::new().await?;
    let _worker = cluster.worker("only").await?;
    let run = cluster
        .start("long", RunRequest::new("Reader", json!({ "bytes": PAGE }).to_string()))
        .await?;
    let finished = run.result::<usize>().await?;
    assert_eq!((finished.output, finished.usage.requests), (200 * PAGE, 201));
    assert_eq!(run.messages().await?.len(), 1 + 2 * 201);

    let handle = cluster.client.get_workflow_handle::<UntypedWorkflow>(cluster.id("long"));
    let info =
        handle.describe(Default::default()).await?.raw().workflow_execution_info.clone().unwrap();
    println!("{} events, {} bytes", info.history_length, info.history_size_bytes);
    assert!(
        (200 * PAGE..300 * PAGE).contains(&(info.history_size_bytes as usize))
            && info.history_length < 3000
    );
    Ok(())
}

#[tokio::test]
#[ignore = "needs Temporal; run .ci/integrations"]
async fn errors_keep_their_kind_and_a_broken_connection_is_retried() -> Result<()> {
    let cluster = Cluster::new().await?;
    let _worker = cluster.worker("only").await?;
    let failures = [
        (RunRequest::new("Clerk", r#"read {"bytes": 0}"#), ErrorKind::Tool, "nothing to read"),
        (
            RunRequest::new("Clerk", r#"read {"bytes": 3000000}"#),
            ErrorKind::TooLarge,
            "limit on Temporal",
        ),
        (
            RunRequest::new("Reader", r#"{"bytes": 1500000}"#),
            ErrorKind::LimitExceeded,
            "32 MiB of records",
        ),
        (RunRequest::new("Nobody", "Hello.").attempts(0), ErrorKind::Config, "no agent `Nobody`"),
        (RunRequest::new("Buyer", "Buy.").attempts(1), ErrorKind::Config, "context does not fit"),
    ];
    for (request, kind, message) in failures {
        let error = cluster.start(message, request).await?.result::<String>().await.unwrap_err();
        assert!(error.kind() == kind && error.to_string().contains(message), "{error:?}");
    }
    let failed = cluster.start("spent", RunRequest::new("Clerk", r#"read {"bytes": 0}"#)).await?;
    failed.result::<String>().await.unwrap_err();
    assert_eq!(failed.usage().await.map(|usage| (usage.requests, usage.tool_calls))?, (1, 1));
    let huge = RunRequest::new("Clerk", "x".repeat(2 << 20));
    assert_eq!(cluster.start("huge", huge).await.unwrap_err().kind(), ErrorKind::TooLarge);

    let history = vec![Message::user("Hi.\0"), Message::assistant("Hello.")];
    let request =
        RunRequest::new("Clerk", "break once").history(history.clone()).step_timeout(Duration::MAX);
    let run = cluster.start("retried", request.clone()).await?;
    assert_eq!(run.result::<String>().await?.output, "Heard: break once");
    assert_eq!(run.messages().await?[..2], history);
    assert_eq!(cluster.start("retried", request).await.unwrap_err().kind(), ErrorKind::Config);

    let run = cluster.start("cancelled", RunRequest::new("Clerk", REFUND)).await?;
    next_pending(&run).await?;
    run.cancel().await?;
    assert_eq!(run.result::<String>().await.unwrap_err().kind(), ErrorKind::Cancelled);
    assert!(run.pending().await?.is_empty());
    Ok(())
}

#[tokio::test]
#[ignore = "needs Temporal; run .ci/integrations"]
async fn a_run_in_a_newer_format_is_left_for_a_newer_worker() -> Result<()> {
    let cluster = Cluster::new().await?;
    let _worker = cluster.worker("only").await?;
    let input =
        RawValue::from_value(&json!({ "version": 99, "body": {} }), &PayloadConverter::default());
    let options = WorkflowStartOptions::new(&cluster.queue, cluster.id("newer")).build();
    cluster.client.start_workflow(UntypedWorkflow::new("typed_agent.run"), input, options).await?;
    let history = eventually(async || {
        let history = format!("{:?}", cluster.history("newer").into_events().await?);
        Ok(history.contains("stored in format 99").then_some(history))
    });
    let history = history.await?;
    assert!(
        history.contains("WorkflowTaskFailed") && !history.contains("WorkflowExecutionFailed"),
        "{history}"
    );
    Ok(())
}

#[tokio::test]
#[ignore = "needs Temporal; run .ci/integrations"]
async fn a_hand_off_and_an_inner_run_outlive_their_worker() -> Result<()> {
    let cluster = Cluster::new().await?;
    let first = cluster.worker("first").await?;
    let run = cluster.start("team", RunRequest::new("Reception", REFUND)).await?;
    let pending = next_pending(&run).await?;
    assert_eq!((&pending.path[..], &*pending.call.name), (&["clerk".to_owned()][..], "refund"));
    drop(first);

    let _second = cluster.worker("second").await?;
    run.decide(&next_pending(&run).await?.call.id, Decision::Approve).await?;
    let done = run.result::<String>().await?;
    assert_eq!(
        (&*done.output, done.usage.requests, cluster.count("did refund 500")),
        ("Heard: paid 500", 5, 1)
    );

    let unlucky = cluster.start("unlucky", RunRequest::new("Reception", "break once")).await?;
    assert_eq!(unlucky.result::<String>().await?.output, "Heard: break once");
    Ok(())
}

#[test]
fn two_agents_of_one_name_are_refused() -> Result<()> {
    let agent: Agent =
        Agent::builder().name("twin").model(typed_agent::testing::AutoModel::new()).build()?;
    let mut options = temporalio_sdk::WorkerOptions::new("unused").build();
    let error =
        Agents::new().agent(agent.clone(), ()).agent(agent, ()).register(&mut options).unwrap_err();
    assert!(error.to_string().contains("two agents are named `twin`"));
    Ok(())
}

#[tokio::test]
#[ignore = "needs Temporal; run .ci/integrations"]
async fn a_workflow_outlives_its_worker_and_waits_for_people() -> Result<()> {
    let cluster = Cluster::new().await?;
    let doomed = cluster.worker(DOOMED).await?;
    let request = |items: Vec<u32>| {
        let request = RunRequest::workflow("TakeBack", "", Return { items, ..Return::default() });
        request.map(|request| request.heartbeat_timeout(Duration::from_secs(5)))
    };
    let run = cluster.start("return", request((1..=12).collect())?).await?;
    eventually(async || Ok((cluster.count("stuck appraise") == 3).then_some(()))).await?;
    drop(doomed);
    let _heir = cluster.worker("heir").await?;

    let asked = next_pending(&run).await?;
    assert_eq!(asked.question.unwrap().text, "What is the fee?");
    assert!(run.decide(&asked.call.id, Decision::Supply("a lot".into())).await.is_err());
    run.decide(&asked.call.id, Decision::Supply("30".into())).await?;
    let refund = next_pending(&run).await?;
    assert_eq!((refund.waiting, &*refund.call.name), (Waiting::Approval, "refund"));
    run.decide(&refund.call.id, Decision::Approve).await?;
    let done = run.result::<Return>().await?;
    assert_eq!((done.output.receipt.as_deref(), done.usage.requests), (Some("Heard: paid 750"), 2));
    assert_eq!((cluster.count("heir did appraise"), cluster.count("did refund")), (6, 1));

    let failing = cluster.start("failing", request(vec![1])?).await?;
    failing.decide(&next_pending(&failing).await?.call.id, Decision::Supply("30".into())).await?;
    let error = failing.result::<Return>().await.unwrap_err().to_string();
    assert!(error.contains("the fee is too high") && error.contains("`add_up`"), "{error}");
    Ok(())
}
