//! Retries for a user's own model, and the limit on requests in flight.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::json;
use tokio::time::{sleep, timeout};
use typed_agent::model::{ConcurrencyLimit, Delta, Request, Response, Retry};
use typed_agent::testing::FunctionModel;
use typed_agent::{Agent, AnyModel, Error, ErrorKind, Event, Model};
use typed_agent_tests::server::{Ending, Reply, Server, eventually};
use typed_agent_tests::support::{assert_mentions, chat_delta, chat_text, events};

use crate::support::streamed;

fn agent_on(model: impl Into<AnyModel>) -> Agent {
    Agent::builder().model(model).retries(0).build().unwrap()
}

/// A model that fails this often after it has streamed a word, and the count of its requests.
fn failing(times: usize, error: fn(Error) -> Error) -> (Retry, Arc<AtomicUsize>) {
    let count = Arc::new(AtomicUsize::new(0));
    let shared = count.clone();
    let model = FunctionModel::new(move |request| {
        if shared.fetch_add(1, SeqCst) >= times {
            return Ok(Response::text("ok"));
        }
        request.sink().inspect(|sink| sink.send(Delta::Text("Half")));
        Err(error(Error::new(ErrorKind::Provider, "No.")))
    });
    (Retry::new(model).unwrap(), count)
}

#[tokio::test]
async fn a_users_own_model_is_retried_like_ours() {
    let (model, count) = failing(2, |error| error.with_status(429));
    let run = streamed(agent_on(model).run("go")).await.unwrap();
    assert_eq!((&*run.output, run.usage.requests, count.load(SeqCst)), ("ok", 1, 3));

    let (model, count) = failing(9, |error| error.with_status(400));
    assert_eq!(
        (agent_on(model).run("go").await.unwrap_err().status(), count.load(SeqCst)),
        (Some(400), 1)
    );
}

#[tokio::test(start_paused = true)]
async fn the_waits_after_a_rate_limit_outlast_a_minute_and_then_end() {
    let (model, _) = failing(99, |error| error.with_status(429));
    let start = tokio::time::Instant::now();
    assert_mentions(agent_on(model).run("go").await.unwrap_err(), &["8 retries"]);
    assert!((61..120).contains(&start.elapsed().as_secs()), "{:?}", start.elapsed());
}

#[tokio::test]
async fn retries_around_retries_do_not_multiply() {
    let (model, count) = failing(99, |error| error.with_retry_after(Duration::ZERO));
    let error = agent_on(Retry::new(model.retries(3)).unwrap()).run("go").await.unwrap_err();
    assert_mentions(error, &["3 retries", "Retry::retries"]);
    assert_eq!(count.load(SeqCst), 4);
}

#[tokio::test]
async fn a_concurrency_limit_is_shared_among_agents() {
    #[derive(Clone, Default)]
    struct Counting(Arc<[AtomicUsize; 2]>);
    impl Model for Counting {
        fn name(&self) -> &str {
            "counting"
        }
        async fn request(&self, _: Request<'_>) -> Result<Response, Error> {
            let [now, most] = &*self.0;
            most.fetch_max(now.fetch_add(1, SeqCst) + 1, SeqCst);
            tokio::task::yield_now().await;
            now.fetch_sub(1, SeqCst);
            Ok(Response::text("ok"))
        }
    }
    let (model, limit) = (Counting::default(), ConcurrencyLimit::new(3));
    let agents = [(); 2].map(|()| agent_on(limit.apply(model.clone()).unwrap()));
    assert!(
        join_all((0..20).map(|run| agents[run % 2].run("go").into_future()))
            .await
            .iter()
            .all(Result::is_ok)
    );
    assert_eq!(model.0[1].load(SeqCst), 3);
}

#[tokio::test]
async fn a_stream_that_nobody_reads_gives_up_its_place() {
    let endless =
        Reply::events([chat_delta(json!({"content": "word"}))]).paced(Duration::from_millis(5));
    let server = Server::scripted([endless.then(Ending::Repeat), chat_text("ok")]);
    let agent =
        agent_on(ConcurrencyLimit::new(1).apply(server.model("xai:m").build().unwrap()).unwrap());
    let mut stalled = agent.run("go").stream();
    while !matches!(stalled.next().await, Some(Ok(Event::Text(_)))) {}
    assert_eq!(
        timeout(Duration::from_secs(30), agent.run("go")).await.unwrap().unwrap().output,
        "ok"
    );
}

#[tokio::test]
async fn a_stream_that_missed_its_turn_queues_again_behind_one_that_waits_for_its_server() {
    let server = Server::scripted([Reply::nothing(Ending::Hang)]);
    let agent =
        agent_on(ConcurrencyLimit::new(1).apply(server.model("xai:m").build().unwrap()).unwrap());
    let mut late = agent.run("late").stream();
    late.next().await.unwrap().unwrap();
    // It has asked for its place, and is then left alone.
    futures_util::FutureExt::now_or_never(Box::pin(late.next()));
    sleep(Duration::from_millis(50)).await;
    let waiting = tokio::spawn(events(agent.run("waiting").stream()));
    eventually("the second request is sent", || server.seen().len() == 1).await;
    timeout(Duration::from_millis(1500), late.next()).await.unwrap_err();
    assert_eq!(server.seen().len(), 1);
    waiting.abort();
}
