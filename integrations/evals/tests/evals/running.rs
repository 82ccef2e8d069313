use std::future::pending;
use std::io::Write;
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tokio::sync::Notify;
use typed_agent::model::Response;
use typed_agent::testing::ScriptedModel;
use typed_agent::{Agent, tool};
use typed_agent_evals::{Case, Eval};

use crate::numbers;

#[tokio::test]
async fn a_failure_or_a_panic_is_the_result_of_its_case() {
    let task = |number: &usize, _| {
        let number = *number;
        assert_ne!(number, 0, "before the future");
        async move {
            assert_ne!(number, 1, "inside the future");
            anyhow::ensure!(number != 2, "no luck");
            Ok(number)
        }
    };
    let report = numbers(4).run_fn("test", task).await.unwrap();
    let error = |case: usize| report.cases[case].runs[0].error.clone().unwrap();
    assert!(error(0).contains("before the future") && error(1).contains("inside the future"));
    assert_eq!(error(2), "no luck");
    assert_eq!(report.pass_rate().value, 0.25);
}

/// Never returns.
#[tool]
async fn hang() {
    pending().await
}

#[tokio::test(start_paused = true)]
async fn a_run_that_hangs_fails_and_keeps_its_transcript() {
    let model = ScriptedModel::new([Response::call("hang", "{}")]);
    let agent: Agent = Agent::builder().model(model).tool(hang {}).build().unwrap();
    let eval = Eval::new([Case::new("only", "Go", ())]).timeout(Duration::from_secs(1));
    let report = eval.run("test", |prompt| agent.run(*prompt)).await.unwrap();
    let run = &report.cases[0].runs[0];
    assert!(run.error.as_ref().unwrap().contains("`timeout` of 1s"));
    assert_eq!(run.trace.calls[0].name, "hang");
    assert_eq!(run.trace.messages[0].text(), "Go");
}

#[tokio::test]
async fn cases_repeat_and_run_together_up_to_the_limit() {
    let running = &AtomicUsize::new(0);
    let most = &AtomicUsize::new(0);
    let eval = numbers(5).repeat(2).concurrency(3);
    let report = eval.run_fn("test", |number, _| async move {
        most.fetch_max(running.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
        tokio::task::yield_now().await;
        running.fetch_sub(1, Ordering::SeqCst);
        anyhow::Ok(*number)
    });
    assert!(report.await.unwrap().cases.iter().all(|case| case.passes() == 2));
    assert_eq!(most.load(Ordering::SeqCst), 3);
}

#[tokio::test]
async fn an_eval_can_be_spawned() {
    let agent: Agent =
        Agent::builder().model(ScriptedModel::new([Response::text("Hi")])).build().unwrap();
    let eval = Eval::new([Case::new("only", "Go".to_owned(), "Hi".to_owned())]).output_equals();
    let task = tokio::spawn(async move { eval.run("test", |prompt| agent.run(prompt)).await });
    task.await.unwrap().unwrap().assert_pass_rate(1.0);
}

#[tokio::test]
async fn a_wrong_setup_is_refused() {
    let twins = Eval::new([Case::new("a", 1, 1), Case::new("a", 2, 2)]);
    for eval in [
        numbers(0),
        numbers(1).repeat(0),
        numbers(1).concurrency(0),
        numbers(1).output_equals(),
        twins,
    ] {
        assert!(eval.run_fn("test", |_, _| async { anyhow::Ok(0) }).await.is_err());
    }
}

const NAME: &str = "../ollama:qwen/2.5";

/// Runs cases 0 and 1 of four, and is dropped during case 2.
async fn interrupt(folder: &Path) {
    let eval = numbers(4).concurrency(1).resume_in(folder);
    let stop = &Notify::new();
    let running = eval.run_fn(NAME, |number, _| async move {
        if *number == 2 {
            let rival =
                numbers(4).resume_in(folder).run_fn(NAME, |_, _| async { anyhow::Ok(0) }).await;
            assert!(rival.unwrap_err().to_string().contains("running already"));
            stop.notify_one();
            pending::<()>().await;
        }
        anyhow::Ok(*number)
    });
    tokio::select! {
        _ = running => panic!("the eval was not interrupted"),
        () = stop.notified() => {}
    }
}

/// The inputs that had to be run.
async fn finish(eval: Eval<usize, usize>, folder: &Path) -> Vec<usize> {
    let started = Mutex::new(Vec::new());
    let eval = eval.resume_in(folder);
    let report = eval.run_fn(NAME, |number, _| {
        started.lock().unwrap().push(*number);
        async { anyhow::Ok(*number) }
    });
    report.await.unwrap().assert_pass_rate(1.0);
    started.into_inner().unwrap()
}

#[tokio::test]
async fn an_interrupted_eval_goes_on_and_a_finished_one_starts_afresh() {
    let folder = tempfile::tempdir().unwrap();
    interrupt(folder.path()).await;
    let saved = folder.path().read_dir().unwrap().next().unwrap().unwrap().path();
    std::fs::File::options()
        .append(true)
        .open(saved)
        .unwrap()
        .write_all(b"{\"case\": \"half a li")
        .unwrap();
    interrupt(folder.path()).await;

    let (heard, names) = std::sync::mpsc::channel();
    let eval = numbers(4).on_run(move |case, _| heard.send(case.name.clone()).unwrap());
    assert_eq!(finish(eval, folder.path()).await, [2, 3]);
    assert_eq!(Vec::from_iter(names), ["0", "1", "2", "3"]);
    assert_eq!(finish(numbers(4), folder.path()).await, [0, 1, 2, 3]);
}

#[tokio::test]
async fn a_saved_run_does_not_count_for_another_input_or_other_checks() {
    let folder = tempfile::tempdir().unwrap();
    interrupt(folder.path()).await;
    let edited = Eval::new([Case::new("0", 0, 0), Case::new("1", 7, 7)]).output_equals();
    assert_eq!(finish(edited, folder.path()).await, [7]);

    interrupt(folder.path()).await;
    assert_eq!(finish(numbers(2).max_tokens(9), folder.path()).await, [0, 1]);
}
