//! Values that JSON would change: a run keeps them, and nothing stores them as something else.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::TryStreamExt;
use serde::{Deserialize, Serialize};
use typed_agent::model::Response;
use typed_agent::testing::ScriptedModel;
use typed_agent::workflow::WorkflowEvent;
use typed_agent::{ErrorKind, RunContext, agent, step, workflow};

use crate::resume::{Table, stored};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
struct Quote {
    price: u32,
    #[serde(skip)]
    secret: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Sale {
    ceiling: Option<f64>,
    quotes: Option<Vec<Quote>>,
    quote: Option<Quote>,
    raised: Option<Quote>,
    results: Vec<Quote>,
}

#[tokio::test]
async fn values_move_unchanged_through_parallel_map_agents_and_events() {
    #[step(state = Sale, writes = [ceiling])]
    fn unlimited() -> f64 {
        f64::INFINITY
    }

    #[step(state = Sale, writes = [quotes])]
    fn fetch() -> Vec<Quote> {
        vec![Quote { price: 1, secret: 10 }, Quote { price: 2, secret: 20 }]
    }

    #[step(state = Sale, writes = [raised])]
    fn raise(quote: &Quote) -> Quote {
        Quote { secret: quote.secret + 1, ..*quote }
    }

    #[agent(state = Sale, output = Quote, output_key = quote, validators = [|quote| Ok(Quote { secret: 7, ..quote })])]
    struct Quoter;

    #[workflow(state = Sale, steps = [
        parallel(unlimited, fetch),
        map(over = quotes, item = quote, result = raised, into = results, limit = 2, steps = raise),
        Quoter,
    ])]
    struct Sell;

    let workflow = Sell::builder()
        .model(ScriptedModel::new([Response::output(r#"{"price": 3}"#)]))
        .build()
        .unwrap();
    let events: Vec<_> = workflow.run("Go", Sale::default()).stream().try_collect().await.unwrap();
    let Some(WorkflowEvent::Done(done)) = events.last() else { panic!("{events:?}") };

    assert_eq!(done.state.ceiling, Some(f64::INFINITY));
    assert_eq!(
        done.state.results,
        [Quote { price: 1, secret: 11 }, Quote { price: 2, secret: 21 }]
    );
    assert_eq!(done.state.quote, Some(Quote { price: 3, secret: 7 }));
    let mut replayed = Sale::default();
    for event in &events {
        if let WorkflowEvent::StepFinished(step) = event {
            workflow.apply(&step.change, &mut replayed).unwrap();
        }
    }
    assert_eq!(replayed, done.state);
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Slot<T> {
    value: Option<T>,
}

/// What a run writes, and whether it has failed once.
struct Source<T>(T, AtomicBool);

#[step(state = Slot<T>)]
fn fail_once<T>(ctx: &RunContext<Source<T>>) -> Result<(), &'static str> {
    if ctx.deps.1.swap(true, Ordering::Relaxed) { Ok(()) } else { Err("not yet") }
}

/// Writes `$value`, stops and resumes. `$is_storable` says whether JSON holds it, and `$is_intact`
/// whether it arrived.
macro_rules! assert_kept {
    ($type:ty, $value:expr, $is_storable:expr, $is_intact:expr) => {{
        #[step(state = Slot<$type>, writes = [value])]
        fn write(ctx: &RunContext<Source<$type>>) -> $type {
            ctx.deps.0.clone()
        }

        #[workflow(state = Slot<$type>, deps = Source<$type>, steps = [write, fail_once])]
        struct Written;

        #[workflow(state = Slot<$type>, deps = Source<$type>, steps = [fail_once])]
        struct Given;

        let is_intact: fn(&$type) -> bool = $is_intact;
        for (workflow, value) in
            [(Written::build().unwrap(), None), (Given::build().unwrap(), Some($value))]
        {
            let source = |has_failed| Source($value, AtomicBool::new(has_failed));
            let state = Slot { value };

            let mut checkpoint = workflow
                .run_with("Go", state.clone(), source(false))
                .await
                .err()
                .unwrap()
                .into_checkpoint();
            match serde_json::to_string(&checkpoint) {
                Ok(_) if $is_storable => checkpoint = stored(&checkpoint),
                Err(error) if !$is_storable => {
                    assert!(error.to_string().contains("cannot be stored"), "{error}")
                }
                other => panic!("{}: {other:?}", stringify!($type)),
            }
            let resumed = workflow.resume(checkpoint, source(true)).unwrap().await.unwrap();
            assert!(is_intact(&resumed.state.value.unwrap()), stringify!($type));

            let journalled =
                workflow.run_with("Go", state, source(true)).journal(Table::default()).await;
            assert_eq!(
                journalled.err().map(|error| error.kind()),
                (!$is_storable).then_some(ErrorKind::Storage)
            );
        }
    }};
}

#[tokio::test]
async fn what_json_would_change_is_never_stored_but_resumes_from_memory() {
    /// Neither `PartialEq` nor `Debug`.
    #[derive(Clone, Serialize, Deserialize)]
    struct Opaque(Vec<Option<f32>>);

    assert_kept!(f64, f64::NAN, false, |value| value.is_nan());
    assert_kept!(Opaque, Opaque(vec![Some(f32::INFINITY)]), false, |value| value.0[0].is_some());
    assert_kept!(Option<u8>, None, false, Option::is_none);
    assert_kept!(HashMap<(u8, u8), u8>, HashMap::from([((1, 2), 3)]), false, |value| value[&(1, 2)] == 3);
}

#[tokio::test]
async fn what_serde_is_not_told_is_found_by_comparing() {
    #[derive(Clone, Debug, Serialize, Deserialize)]
    struct OnlyDebug {
        #[serde(skip)]
        secret: u32,
    }

    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    #[serde(untagged)]
    enum Alike {
        First(u8),
        Second(u8),
    }

    assert_kept!(Quote, Quote { price: 1, secret: 2 }, false, |value| value.secret == 2);
    assert_kept!(OnlyDebug, OnlyDebug { secret: 2 }, false, |value| value.secret == 2);
    assert_kept!(Alike, Alike::Second(1), false, |value| *value == Alike::Second(1));
}

#[tokio::test]
async fn what_json_holds_is_stored_in_any_order() {
    #[derive(Clone, Debug, Serialize, Deserialize)]
    struct Unordered(HashMap<u32, HashSet<String>>);

    fn unordered() -> Unordered {
        Unordered((0..50).map(|key| (key, (0..9).map(|item| item.to_string()).collect())).collect())
    }

    assert_kept!(Unordered, unordered(), true, |value| value.0 == unordered().0);
    assert_kept!(Quote, Quote { price: 1, secret: 0 }, true, |value| value.price == 1);
    assert_kept!((f32, f64), (0.1, -0.0), true, |value| value.0 == 0.1
        && value.1.is_sign_negative());
}
