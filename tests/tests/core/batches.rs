//! Many runs, and limits on their rate. The clock is tokio's paused one.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::{StreamExt, stream};
use tokio::time::{Instant, sleep};
use typed_agent::model::{RateLimit, Request, Response, Retry};
use typed_agent::testing::{FunctionModel, ScriptedModel};
use typed_agent::{Agent, AnyModel, Batch, Error, ErrorKind, Model, Tool};

/// Takes as many seconds as the prompt says, and repeats it.
#[derive(Clone, Default)]
struct Slow(Arc<[AtomicUsize; 2]>);

impl Model for Slow {
    fn name(&self) -> &str {
        "slow"
    }

    async fn request(&self, request: Request<'_>) -> Result<Response, Error> {
        let ([now, most], text) = (&*self.0, request.messages()[0].text());
        most.fetch_max(now.fetch_add(1, SeqCst) + 1, SeqCst);
        sleep(Duration::from_secs(text.parse().unwrap_or(0))).await;
        now.fetch_sub(1, SeqCst);
        match &*text {
            "fail" => Err(Error::new(ErrorKind::Provider, "no")),
            "panic" => panic!("in the model"),
            _ => Ok(Response::text(text)),
        }
    }
}

fn agent(model: impl Into<AnyModel>) -> Agent {
    Agent::builder().model(model).build().unwrap()
}

/// The most that any 60 seconds hold.
fn busiest_minute(sent: &[(Instant, u64)]) -> u64 {
    let from = |start: Instant| {
        let minute = start..start + Duration::from_secs(60);
        sent.iter().filter(|(at, _)| minute.contains(at)).map(|(_, amount)| amount).sum()
    };
    sent.iter().map(|(start, _)| from(*start)).max().unwrap()
}

#[tokio::test(start_paused = true)]
async fn each_input_gets_a_result_as_its_run_ends() {
    let mut batch = agent(Slow::default()).run_many(["9", "fail", "panic", "1"]).concurrency(2);
    let mut seen = Vec::new();
    while let Some(item) = batch.next().await {
        seen.push((item.index, item.input, item.result.ok().map(|run| run.output)));
    }
    let ok = |text: &str| Some(text.to_owned());
    assert_eq!(seen, [(1, "fail", None), (2, "panic", None), (3, "1", ok("1")), (0, "9", ok("9"))]);
    assert_eq!(batch.progress().to_string(), "4 of 4 done, 2 failed");
    assert_eq!(batch.progress().usage.requests, 2);
}

#[tokio::test(start_paused = true)]
async fn an_endless_stream_is_read_only_as_far_as_there_is_room() {
    let (model, taken) = (Slow::default(), AtomicUsize::new(0));
    let agent = agent(model.clone());
    let inputs = stream::iter(0..).then(async |number: u64| {
        taken.fetch_add(1, SeqCst);
        number % 7 + 1
    });
    let batch = Batch::new(inputs, |seconds| agent.run(seconds.to_string())).concurrency(5);
    assert_eq!(batch.take(100).count().await, 100);
    assert_eq!((model.0[1].load(SeqCst), taken.load(SeqCst)), (5, 104));
}

#[tokio::test(start_paused = true)]
async fn retries_and_sub_agents_obey_the_limit_on_requests() {
    let sent = Arc::new(Mutex::new(Vec::new()));
    let (log, inner_log) = (sent.clone(), sent.clone());
    let flaky = FunctionModel::new(move |request| {
        let mut log = log.lock().unwrap();
        log.push((Instant::now(), 1));
        match request.messages().len() {
            _ if log.len() % 3 == 0 => Err(Error::new(ErrorKind::Provider, "").with_status(503)),
            1 => Ok(Response::call("helper", r#"{"prompt": "Help."}"#)),
            _ => Ok(Response::text("Done.")),
        }
    });
    let helper = agent(FunctionModel::new(move |_| {
        inner_log.lock().unwrap().push((Instant::now(), 1));
        Ok(Response::text("Helped."))
    }));
    let limit = RateLimit::per_minute().requests(10);
    // A limit that is on the model as well counts each request once.
    let model = limit.apply(Retry::new(flaky).unwrap().retries(30)).unwrap();
    let lead: Agent =
        Agent::builder().model(model).tool(helper.as_tool("helper", "Helps.")).build().unwrap();
    let items = lead.run_many(["Go."; 20]).rate_limit(&limit).all().await;
    assert!(items.iter().enumerate().all(|(at, item)| item.index == at && item.result.is_ok()));
    let sent = sent.lock().unwrap();
    assert!(sent.len() > 60);
    assert_eq!(busiest_minute(&sent), 10);
}

#[tokio::test(start_paused = true)]
async fn long_replies_to_short_prompts_obey_the_limit_on_tokens() {
    struct Wordy(Arc<Mutex<Vec<(Instant, u64)>>>);

    impl Model for Wordy {
        fn name(&self) -> &str {
            "wordy"
        }

        async fn request(&self, _: Request<'_>) -> Result<Response, Error> {
            self.0.lock().unwrap().push((Instant::now(), 1000));
            sleep(Duration::from_secs(5)).await;
            let mut response = Response::text("A long story.");
            response.usage.output_tokens = 1000;
            Ok(response)
        }
    }

    let sent = Arc::default();
    let limit = RateLimit::per_minute().tokens(4500);
    let batch = agent(Wordy(Arc::clone(&sent))).run_many(["Tell."; 30]).concurrency(30);
    assert_eq!(batch.rate_limit(&limit).all().await.len(), 30);
    assert_eq!(busiest_minute(&sent.lock().unwrap()), 4000);

    let tiny = RateLimit::per_minute().tokens(1);
    let items = agent(Wordy(sent)).run_many(["Tell."; 2]).rate_limit(&tiny).all().await;
    assert!(items.iter().all(|item| item.result.is_ok()));
}

#[tokio::test(start_paused = true)]
async fn a_large_request_gets_its_turn_among_endless_small_ones() {
    let limit = RateLimit::per_minute().tokens(100);
    let small = std::iter::repeat(format!("{:0>40}", 7));
    let inputs = small.clone().take(5).chain(["0".repeat(380)]).chain(small);
    let batch = agent(Slow::default()).run_many(inputs).concurrency(3).rate_limit(&limit);
    assert!(batch.take(100).any(|item| async move { item.index == 5 }).await);
}

#[tokio::test(start_paused = true)]
async fn a_first_request_that_is_dropped_holds_up_no_other() {
    let agent = agent(RateLimit::per_minute().tokens(1000).apply(Slow::default()).unwrap());
    let start = Instant::now();
    tokio::time::timeout(Duration::from_secs(1), agent.run("9")).await.unwrap_err();
    agent.run("0").await.unwrap();
    assert!(start.elapsed() < Duration::from_secs(2));
}

#[tokio::test(start_paused = true)]
async fn a_batch_with_a_limit_of_its_own_obeys_that_of_the_batch_around_it() {
    let sort = |_, _: serde_json::Value| async {
        let generous = RateLimit::per_minute().requests(100);
        Ok(agent(Slow::default()).run_many(["0"; 10]).rate_limit(&generous).all().await.len())
    };
    let sort = Tool::from_schema("sort", "Sorts.", serde_json::json!({"type": "object"}), sort);
    let model = ScriptedModel::new([Response::call("sort", "{}"), Response::text("Done.")]);
    let lead: Agent = Agent::builder().model(model).tool(sort).build().unwrap();
    let (start, limit) = (Instant::now(), RateLimit::per_minute().requests(10));
    assert!(lead.run_many(["Go."]).rate_limit(&limit).all().await[0].result.is_ok());
    assert!(start.elapsed() >= Duration::from_secs(60));
}
