//! How workflows run: state, combinators, events and diagrams.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use futures_util::TryStreamExt;
use serde::{Deserialize, Serialize};
use typed_agent::model::Response;
use typed_agent::testing::{AutoModel, FunctionModel, ScriptedModel};
use typed_agent::workflow::{LoopEnd, Outcome, WorkflowEvent, WorkflowResult};
use typed_agent::{
    ErrorKind, Limits, ModelRetry, Part, Provides, RunContext, agent, step, tool, workflow,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
struct Post {
    topics: Vec<String>,
    topic: Option<String>,
    draft: Option<String>,
    drafts: Option<Vec<String>>,
    review: Option<String>,
    count: u32,
    others: u32,
}

#[agent(state = Post, output_key = draft, instructions = "Write. {review?}")]
struct Writer;

#[agent(state = Post, output_key = review, instructions = "Review {draft} on {topics}.")]
struct Reviewer;

#[step(state = Post, writes = [count])]
fn count(count: u32) -> u32 {
    count + 1
}

#[step(state = Post, writes = [others])]
async fn count_others(others: u32) -> u32 {
    tokio::task::yield_now().await;
    others + 1
}

#[step(state = Post)]
fn leave() -> Outcome {
    Outcome::new(()).message("Leaving.").exit_loop()
}

#[step(state = Post)]
fn fail() -> std::io::Result<()> {
    Err(std::io::Error::other("out of ink"))
}

/// Answers with its instructions.
fn echo() -> FunctionModel {
    FunctionModel::new(|request| Ok(Response::text(request.instructions().trim())))
}

fn loops(result: &WorkflowResult<Post>) -> Vec<(&str, u32, LoopEnd)> {
    result.loops.iter().map(|report| (&*report.name, report.passes, report.end)).collect()
}

#[tokio::test]
async fn w2_an_agent_alone_reads_the_given_state_and_fails_early_on_an_unset_key() {
    let model = echo();
    let reviewer = Reviewer::builder().model(model.clone()).build().unwrap();

    let unset = reviewer.run("Go").state(Arc::new(Post::default())).await.unwrap_err();
    assert!(unset.to_string().contains("`draft`"), "{unset}");
    let stateless = reviewer.run("Go").await.unwrap_err();
    assert!(stateless.to_string().contains(".state("), "{stateless}");
    assert!(model.requests().is_empty());

    let post =
        Post { draft: Some("{topics}".into()), topics: vec!["tea".into()], ..Post::default() };
    assert_eq!(
        reviewer.run("Go").state(Arc::new(post)).await.unwrap().output,
        r#"Review {topics} on ["tea"]."#
    );
}

#[tokio::test]
async fn w2_a_missing_given_key_fails_before_any_step() {
    #[workflow(state = Post, given = [draft], steps = [count, Reviewer])]
    struct Review;

    let error = Review::builder()
        .model(echo())
        .build()
        .unwrap()
        .run("Go", Post::default())
        .await
        .unwrap_err();

    assert!(error.to_string().contains("`draft`"), "{error}");
    assert_eq!((error.kind(), error.state().count), (ErrorKind::Config, 0));
}

#[tokio::test]
async fn w2_an_optional_key_is_empty_on_the_first_pass() {
    #[workflow(state = Post, steps = [repeat(max = 2, steps = [Writer, Reviewer])])]
    struct Revise;

    let model = echo();
    Revise::builder()
        .model(model.clone())
        .build()
        .unwrap()
        .run("Go", Post::default())
        .await
        .unwrap();

    assert_eq!(model.requests()[0].instructions.trim(), "Write.");
    assert_eq!(model.requests()[2].instructions, "Write. Review Write. on [].");
}

#[tokio::test]
async fn w3_the_output_key_takes_only_the_validated_output() {
    /// Looks something up.
    #[tool]
    fn look_up() {}

    #[workflow(state = Post, steps = [Writer])]
    struct Write;

    let model = ScriptedModel::new([
        Response::text("Let me look.").and_call("look_up", "{}"),
        Response::text("Bad"),
        Response::new([Part::Thinking { text: "Hmm.".into(), replay: None }, Part::text("Good")]),
    ]);
    let check = |_: &RunContext, text: String| {
        if text == "Bad" { Err(ModelRetry::new("No.").into()) } else { Ok(text) }
    };
    let workflow = Write::builder()
        .model(model)
        .agent(Writer, move |writer| writer.tool(look_up {}).validator(check));
    let events: Vec<_> =
        workflow.build().unwrap().run("Go", Post::default()).stream().try_collect().await.unwrap();

    let [
        WorkflowEvent::StepStarted { .. },
        ..,
        WorkflowEvent::StepFinished(step),
        WorkflowEvent::Done(_),
    ] = &events[..]
    else {
        panic!("{events:?}");
    };
    assert_eq!((&*step.author, step.content.as_deref()), ("Writer", Some("Good")));
    assert_eq!(Vec::from_iter(step.change.iter()), [("draft", &"Good".into())]);
}

#[tokio::test]
async fn w4_an_exit_leaves_only_the_nearest_loop() {
    #[workflow(state = Post, steps = [
        repeat(name = "outer", max = 2, steps = [
            repeat(name = "inner", max = 9, steps = [parallel(leave, [count_others, count_others]), fail]),
            count,
        ]),
        leave,
        count,
    ])]
    struct Loops;

    let result = Loops::build().unwrap().run("Go", Post::default()).await.unwrap();

    assert_eq!((result.state.count, result.state.others), (3, 4));
    let inner = ("inner", 1, LoopEnd::Exited);
    assert_eq!(loops(&result), [inner, inner, ("outer", 2, LoopEnd::Exhausted)]);
}

#[test]
fn w5_a_loop_reports_whether_its_test_or_its_maximum_ended_it() {
    fn is_enough(post: &Post) -> bool {
        post.count >= 5
    }

    #[workflow(state = Post, steps = [repeat(max = 3, steps = [count, branch(when = is_enough, then = leave)])])]
    struct Count;

    let from = |count| {
        Count::build().unwrap().run("Go", Post { count, ..Post::default() }).blocking().unwrap()
    };

    assert_eq!(loops(&from(0)), [("repeat", 3, LoopEnd::Exhausted)]);
    assert_eq!(loops(&from(2)), [("repeat", 3, LoopEnd::Exited)]);
    assert_eq!(loops(&from(4)), [("repeat", 1, LoopEnd::Exited)]);
}

#[tokio::test]
async fn w6_branches_see_a_snapshot_and_a_failure_keeps_their_work() {
    #[step(state = Post, writes = [others])]
    async fn copy_count(count: u32) -> u32 {
        count + 100
    }

    #[step(state = Post)]
    async fn linger() {
        tokio::time::sleep(Duration::from_millis(30)).await;
    }

    #[workflow(state = Post, steps = [parallel(fail, count, [linger, copy_count]), count])]
    struct Race;

    let error = Race::build().unwrap().run("Go", Post::default()).await.unwrap_err();

    assert_eq!(error.to_string(), "step `fail`: it failed: out of ink");
    assert!(std::error::Error::source(&error).unwrap().is::<std::io::Error>());
    assert_eq!((error.state().count, error.state().others), (1, 100));
}

#[tokio::test]
async fn a_panic_in_a_step_is_the_workflows_error() {
    #[step(state = Post)]
    async fn crash(topics: &[String]) {
        assert!(!topics.is_empty(), "no topics");
    }

    #[workflow(state = Post, steps = [crash])]
    struct Crash;

    let error = Crash::build().unwrap().run("Go", Post::default()).await.unwrap_err();
    assert_eq!((error.step(), error.kind()), (Some("crash"), ErrorKind::Callback));
}

#[derive(Default)]
struct Gauge {
    running: AtomicUsize,
    most: AtomicUsize,
    started: AtomicUsize,
}

#[step(state = Post, writes = [draft])]
async fn shout(ctx: RunContext<Gauge>, topic: &str) -> anyhow::Result<String> {
    ctx.deps.started.fetch_add(1, SeqCst);
    anyhow::ensure!(!topic.is_empty(), "no topic");
    ctx.deps.most.fetch_max(ctx.deps.running.fetch_add(1, SeqCst) + 1, SeqCst);
    tokio::time::sleep(Duration::from_millis(5 * topic.len() as u64)).await;
    ctx.deps.running.fetch_sub(1, SeqCst);
    Ok(topic.to_uppercase())
}

#[workflow(state = Post, deps = Gauge, steps = [
    map(over = topics, item = topic, result = draft, into = drafts, limit = 2, steps = [shout, count]),
])]
struct ShoutAll;

fn about(topics: &[&str]) -> Post {
    Post { topics: topics.iter().map(ToString::to_string).collect(), ..Post::default() }
}

#[tokio::test]
async fn a_map_keeps_order_and_its_limit_and_writes_only_its_list() {
    let (gauge, start) = (Arc::new(Gauge::default()), about(&["slowest", "b", "c", "d"]));

    let result =
        ShoutAll::build().unwrap().run_with("Go", start.clone(), gauge.clone()).await.unwrap();

    assert_eq!(
        result.state,
        Post { drafts: Some(about(&["SLOWEST", "B", "C", "D"]).topics), ..start }
    );
    assert_eq!(gauge.most.load(SeqCst), 2);
}

#[tokio::test]
async fn a_map_starts_no_item_after_a_failure() {
    let gauge = Arc::new(Gauge::default());

    let error = ShoutAll::build()
        .unwrap()
        .run_with("Go", about(&["a", "", "c"]), gauge.clone())
        .await
        .unwrap_err();

    assert_eq!((error.step(), gauge.started.load(SeqCst)), (Some("shout"), 2));
}

#[derive(Default, Provides)]
struct Office {
    #[provides]
    gauge: Gauge,
}

#[workflow(state = Post, deps = Office, steps = [
    parallel(Writer, ShoutAll),
    repeat(max = 2, steps = [Reviewer, Writer, count]),
])]
struct Everything;

#[tokio::test]
async fn replaying_the_changes_gives_the_final_state() {
    let workflow = Everything::builder().model(echo()).build().unwrap();
    let mut replayed = about(&["a", "b"]);
    let run = workflow.run_with("Go", replayed.clone(), Office::default());
    let events: Vec<_> = run.stream().try_collect().await.unwrap();

    for event in &events {
        if let WorkflowEvent::StepFinished(step) = event {
            workflow.apply(&step.change, &mut replayed).unwrap();
        }
    }
    let Some(WorkflowEvent::Done(result)) = events.last() else { panic!("{events:?}") };
    assert_eq!(result.state, replayed);
    assert_eq!((replayed.count, replayed.drafts.unwrap().len(), result.usage.requests), (2, 2, 5));
}

#[tokio::test]
async fn limits_span_the_workflow() {
    let workflow = Everything::builder().model(echo()).build().unwrap();

    let run = workflow
        .run_with("Go", Post::default(), Office::default())
        .limits(Limits::default().requests(3));
    let error = run.await.unwrap_err();

    assert_eq!(
        (error.kind(), error.step(), error.usage().requests),
        (ErrorKind::LimitExceeded, Some("Reviewer"), 3)
    );
}

#[test]
fn changing_an_agent_that_is_no_step_is_an_error() {
    let error = ShoutAll::builder()
        .agent(Writer, |writer| writer.model(AutoModel::new()))
        .build()
        .unwrap_err();
    assert!(error.to_string().contains("Writer` is not a step"), "{error}");
}

#[test]
fn the_diagram_shows_order_and_keys() {
    let expected = r#"flowchart TD
    n0([start])
    n1["Writer"]
    n2[/"each topic"\]
    n3["shout"]
    n4["count"]
    n5[\"collect drafts"/]
    n6["Reviewer"]
    n7["Writer"]
    n8["count"]
    n9([done])
    n0 -->|"review"| n1
    n0 -->|"topics"| n2
    n1 -->|"draft"| n6
    n2 -->|"topic"| n3
    n3 --> n4
    n3 -.->|"draft"| n5
    n4 --> n5
    n5 --> n6
    n6 -->|"review"| n7
    n7 -.->|"draft"| n6
    n7 --> n8
    n8 -->|"repeat, at most 2 passes"| n6
    n8 -.->|"count"| n8
    n8 --> n9
"#;
    assert_eq!(Everything::builder().model(echo()).build().unwrap().mermaid(), expected);
}

#[tokio::test]
async fn steps_and_items_do_not_copy_the_state_or_see_each_others_writes() {
    static COPIES: AtomicUsize = AtomicUsize::new(0);

    #[derive(Default, Serialize, Deserialize)]
    struct Ballast;

    impl Clone for Ballast {
        fn clone(&self) -> Self {
            COPIES.fetch_add(1, SeqCst);
            Self
        }
    }

    #[derive(Clone, Default, Serialize, Deserialize)]
    struct Tally {
        numbers: Vec<u32>,
        number: u32,
        sum: u32,
        sums: Vec<u32>,
        ballast: Ballast,
    }

    #[step(state = Tally, writes = [sum])]
    async fn add(sum: u32, number: u32) -> u32 {
        tokio::task::yield_now().await;
        sum + number
    }

    #[workflow(state = Tally, steps = [
        repeat(max = 50, steps = [add]),
        map(over = numbers, item = number, result = sum, into = sums, limit = 2, steps = [add, add]),
    ])]
    struct Sums;

    let start = Tally { numbers: (0..100).collect(), number: 1, ..Tally::default() };
    let end = Sums::build().unwrap().run("Go", start).await.unwrap().state;

    assert_eq!(
        (end.sum, end.number, end.sums),
        (50, 1, (0..100).map(|number| 50 + 2 * number).collect())
    );
    assert_eq!(COPIES.load(SeqCst), 2);
}
