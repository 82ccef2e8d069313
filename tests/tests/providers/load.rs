//! Thousands of streamed runs against a server that fails a fifth of its requests.

use std::collections::HashMap;
use std::sync::Mutex;

use futures_util::future::join_all;
use serde_json::{Value, json};
use typed_agent_tests::server::{Ending, Reply, Seen, Server};
use typed_agent_tests::support::{add, results};

use crate::support::{
    MODELS, Protocol, Said, forms, has_result, stream, streamed, text, text_agent,
};

const RUNS: u64 = 2000;

/// An overload as each provider reports one inside a stream.
fn overload(seen: &Seen) -> Value {
    match Protocol::of(seen) {
        Protocol::Chat => json!({"error": {"message": "Provider returned error", "code": 502}}),
        Protocol::Responses => {
            json!({"type": "response.failed", "response": {"status": "failed", "error": {"code": "server_error"}}})
        }
        Protocol::Messages => {
            json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}})
        }
        Protocol::Gemini => {
            json!({"error": {"code": 503, "status": "UNAVAILABLE", "message": "High demand."}})
        }
        Protocol::Ollama => json!({"error": "server busy, please try again"}),
    }
}

fn fault(kind: u8, seen: &Seen, first_event: Value) -> Reply {
    match kind {
        0 => Reply::nothing(Ending::Abort),
        1 => Reply::json(503, json!({})),
        2 => stream(seen, &[]).then(Ending::Abort),
        3 => stream(seen, &[first_event]).then(Ending::Abort),
        4 => stream(seen, &[first_event]),
        5 => stream(seen, &[overload(seen)]),
        6 => stream(seen, &[first_event, overload(seen)]),
        7 => Reply::json(429, json!({})),
        _ => stream(
            seen,
            &[
                json!({"type": "error", "error": {"type": "rate_limit_error", "message": "Slow down."}}),
            ],
        ),
    }
}

#[tokio::test]
async fn two_thousand_streamed_runs_end_right_though_a_fifth_of_requests_fail() {
    rlimit::increase_nofile_limit(16_384).unwrap();
    // Each request has its own seed, so the faults do not depend on the order of arrival.
    let attempts = Mutex::new(HashMap::new());
    let server = Server::start(move |seen| {
        let number: u64 = seen.body.to_string().split('#').nth(1).unwrap().parse().unwrap();
        let said = if has_result(seen) {
            text(number)
        } else {
            Said::Call("add", json!({"a": number, "b": 1}))
        };
        let (_, events) = forms(seen, &said);
        let seed = number * 2 + u64::from(has_result(seen));
        let mut attempts = attempts.lock().unwrap();
        let (random, count) = attempts.entry(seed).or_insert((fastrand::Rng::with_seed(seed), 0));
        *count += 1;
        // A rate limit that comes late would be waited out for many seconds.
        let kinds = if *count > 3 { 7 } else { 9 };
        if random.u8(..5) == 0 {
            fault(random.u8(..kinds), seen, events[0].clone())
        } else {
            stream(seen, &events)
        }
    });
    let agents =
        MODELS.map(|model| text_agent(&server, model).tool(add {}).retries(0).build().unwrap());
    let runs = (0..RUNS)
        .zip(agents.iter().cycle())
        .map(|(number, agent)| streamed(agent.run(format!("#{number}#"))));
    for (number, run) in (0..).zip(join_all(runs).await) {
        let run = run.unwrap();
        assert_eq!(
            (run.output, results(&run.messages)),
            (format!("{number}"), vec![&*format!("{}", number + 1)])
        );
    }
    assert!(server.seen().len() > 4850, "only {} requests", server.seen().len());
}
