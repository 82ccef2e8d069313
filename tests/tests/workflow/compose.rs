//! Workflows on a field, with a person in the loop, as a tool, and under an engine.

use std::sync::{Arc, Mutex};

use futures_util::TryStreamExt;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use typed_agent::model::Response;
use typed_agent::run::{Action, Place, Record};
use typed_agent::testing::FunctionModel;
use typed_agent::workflow::{Outcome, Workflow, WorkflowEvent};
use typed_agent::{
    Agent, ErrorKind, Event, Message, RunContext, RunState, ToolError, agent, step, tool, workflow,
};
use typed_agent_tests::support::{assert_mentions, events};

type Log = Mutex<Vec<String>>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Letter {
    topic: Option<String>,
    draft: Option<String>,
    wish: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
enum Review {
    Good,
    Change(String),
}

/// Answers with all that the user has said.
#[agent(state = Letter, output_key = draft, prompt = "{wish?}", keeps_history)]
struct Writer;

#[step(state = Letter, writes = [wish?])]
fn review(ctx: RunContext, draft: &str) -> Result<Outcome<Option<String>>, ToolError> {
    Ok(match ctx.ask(format!("Is `{draft}` good?"))? {
        Review::Good => Outcome::new(None).exit_loop(),
        Review::Change(wish) => Outcome::new(Some(wish)),
    })
}

#[workflow(state = Letter, given = [topic], steps = [repeat(max = 5, steps = [Writer, review])])]
struct Compose;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Office {
    topics: Vec<String>,
    topic: Option<String>,
    letter: Option<Letter>,
    letters: Vec<Letter>,
    // The library's state has a key of the same name.
    draft: u32,
    receipt: Option<String>,
}

#[step(state = Office, writes = [letter])]
fn open(ctx: RunContext<Log>, topic: String) -> Result<Letter, ToolError> {
    if topic == "gossip" {
        return Err(ToolError::failed("We write no gossip."));
    }
    ctx.deps.lock().unwrap().push(format!("open {topic}"));
    Ok(Letter { topic: Some(topic), ..Letter::default() })
}

#[step(state = Office, writes = [draft])]
fn count(ctx: RunContext<Log>, draft: u32) -> u32 {
    ctx.deps.lock().unwrap().push("count".into());
    draft + 1
}

/// Posts the letters.
#[tool(approval)]
fn post(ctx: RunContext<Log>) -> &'static str {
    ctx.deps.lock().unwrap().push("post".into());
    "posted"
}

#[agent(state = Office, deps = Log, output_key = receipt, tools = [post], prompt = "Post {letters}")]
struct Clerk;

#[workflow(state = Office, deps = Log, steps = [
    parallel(
        count,
        map(over = topics, item = topic, result = letter, into = letters, limit = 2, steps = [
            open,
            on(field = letter, step = Compose),
        ]),
    ),
    Clerk,
])]
struct Mail;

fn model() -> FunctionModel {
    FunctionModel::new(|request| {
        let said =
            request.messages().iter().filter(|message| matches!(message, Message::User { .. }));
        Ok(match (request.tools(), request.messages()) {
            ([], _) => Response::text(Vec::from_iter(said.map(Message::text)).join("+")),
            ([tool], [prompt]) if tool.name() == "mail" => Response::call("mail", prompt.text()),
            (_, [_]) => Response::call("post", "{}"),
            (_, messages) => Response::text(messages.last().unwrap().text()),
        })
    })
}

fn mail() -> Workflow<Office, Log> {
    Mail::builder().model(model()).build().unwrap()
}

fn office(topics: &[&str]) -> Office {
    Office { topics: topics.iter().map(|topic| topic.to_string()).collect(), ..Office::default() }
}

fn stored<T: Serialize + DeserializeOwned>(value: T) -> T {
    serde_json::from_str(&serde_json::to_string(&value).unwrap()).unwrap()
}

/// Wants one change to each letter, and approves everything else.
fn decide(run: &mut RunState) {
    for pending in run.pending() {
        match pending.question {
            Some(asked) if asked.text.contains('+') => run.supply(&pending.call.id, "Good"),
            Some(_) => run.supply(&pending.call.id, json!({"Change": "Warmer"})),
            None => run.approve(&pending.call.id),
        }
        .unwrap();
    }
}

#[track_caller]
fn assert_mailed(state: &Office, log: &Log) {
    let drafts = Vec::from_iter(state.letters.iter().map(|letter| letter.draft.as_deref()));
    assert_eq!(drafts, [Some("Write+Warmer"); 3]);
    assert_eq!((state.draft, state.receipt.as_deref()), (1, Some("posted")));
    let mut log = log.lock().unwrap().clone();
    log.sort();
    assert_eq!(log, ["count", "open a", "open b", "open c", "post"]);
}

#[tokio::test]
async fn a_library_asks_a_person_on_a_field_of_the_programs_state() {
    let log = Arc::new(Log::default());
    let mut run = mail().run_with("Write", office(&["a", "b", "c"]), log.clone());
    let mut pauses = 0;
    let events: Vec<_> = loop {
        match run.stream().try_collect().await {
            Ok(events) => break events,
            Err(error) => {
                assert_eq!(error.kind(), ErrorKind::Paused, "{error}");
                let mut checkpoint = stored(error.into_checkpoint());
                checkpoint.paused().for_each(|(_, run)| decide(run));
                run = mail().resume(stored(checkpoint), log.clone()).unwrap();
                pauses += 1;
            }
        }
    };
    let Some(WorkflowEvent::Done(done)) = events.last() else { panic!() };
    assert_mailed(&done.state, &log);
    assert_eq!((pauses, done.usage.requests, done.loops.len()), (3, 8, 3));
    assert_mentions(mail().mermaid(), &["on letter", "review", "write letter"]);
}

#[tokio::test]
async fn the_changes_of_a_workflow_on_a_field_give_the_last_state() {
    #[step(state = Letter, writes = [draft])]
    fn sign(topic: &str) -> String {
        format!("About {topic}")
    }
    #[workflow(state = Letter, given = [topic], steps = [sign])]
    struct Sign;
    #[workflow(state = Office, given = [letter], steps = [on(field = letter, step = Sign)])]
    struct Desk;

    let (desk, letter) = (Desk::build().unwrap(), Letter::default());
    let mut state = Office { letter: Some(letter), ..Office::default() };
    assert_mentions(desk.run("", state.clone()).await.unwrap_err(), &["`given`", "`topic`"]);

    state.letter.as_mut().unwrap().topic = Some("tea".into());
    let events: Vec<_> = desk.run("", state.clone()).stream().try_collect().await.unwrap();
    for event in &events {
        if let WorkflowEvent::StepFinished(report) = event {
            desk.apply(&report.change, &mut state).unwrap();
        }
    }
    assert_eq!(state.letter.unwrap().draft.as_deref(), Some("About tea"));
}

fn manager() -> Agent<Log> {
    #[derive(Deserialize, JsonSchema)]
    struct Order {
        topics: Vec<String>,
    }
    let start = |Order { topics }| ("Write".to_owned(), Office { topics, ..Office::default() });
    let tool = mail().as_tool("mail", "Writes and posts letters.", start, |last| last);
    Agent::builder().model(model()).tool(tool).build().unwrap()
}

#[tokio::test]
async fn a_workflow_pauses_the_agent_whose_tool_it_is_and_repeats_nothing() {
    let log = Arc::new(Log::default());
    assert!(manager().needs_approval());
    let mut run = manager().run_with(r#"{"topics": ["a", "b", "c"]}"#, log.clone());
    let events = loop {
        match events(run.stream()).await {
            Ok(events) => break events,
            Err(error) => {
                assert_eq!(error.kind(), ErrorKind::Paused, "{error}");
                let mut state = stored(error.into_state().unwrap());
                assert!(state.pending().iter().all(|pending| pending.path == ["mail"]));
                decide(&mut state);
                run = manager().resume(stored(state), log.clone());
            }
        }
    };
    let is_clerks =
        |event: &Event| matches!(event, Event::Nested { path, .. } if *path == ["mail", "Clerk"]);
    assert!(events.iter().any(is_clerks));
    let Some(Event::Done(done)) = events.last() else { panic!() };
    assert_mailed(&serde_json::from_str(&done.output).unwrap(), &log);
    assert_eq!(done.usage.requests, 10);
}

#[tokio::test]
async fn the_model_reads_why_its_workflow_stopped_and_what_it_had_done() {
    let run = manager().run_with(r#"{"topics": ["gossip"]}"#, Log::default()).await.unwrap();
    assert_mentions(run.output, &["`open`", "took effect: count.", "We write no gossip."]);

    let paused = manager().run_with(r#"{"topics": ["a"]}"#, Log::default()).await.unwrap_err();
    let mut state = paused.into_state().unwrap();
    state.deny(&state.pending()[0].call.id, "No time.").unwrap();
    let run = manager().resume(state, Log::default()).await.unwrap();
    assert_mentions(run.output, &["`review`", "Writer", "No time."]);
}

/// The innermost action that an engine can do next.
fn next_action(state: &RunState) -> Option<Action> {
    let action = state.next().ok().filter(|action| *action != Action::Finish)?;
    let Action::Call(calls) = &action else { return Some(action) };
    let inside = |place: Place| {
        let action = next_action(state.inner(&place)?)?;
        Some(Action::Inner(place, Box::new(action)))
    };
    state.places(calls[0]).into_iter().find_map(inside).or(Some(action))
}

#[tokio::test]
async fn an_engine_drives_a_workflow_one_effect_at_a_time() {
    let (mail, log) = (mail(), Arc::new(Log::default()));
    let mut state = mail.begin("Write", office(&["a", "b", "c"])).unwrap();
    let effects = |state: &RunState| log.lock().unwrap().len() + state.usage().requests as usize;
    while state.next().ok() != Some(Action::Finish) {
        let Some(action) = next_action(&state) else {
            assert!(!state.pending().is_empty());
            decide(&mut state);
            continue;
        };
        let before = effects(&state);
        let records: Vec<Record> = mail.perform(state.clone(), action, log.clone()).await.unwrap();
        stored(records).into_iter().for_each(|record| state.apply(record).unwrap());
        assert!(effects(&state) - before <= 1);
        // The count, and the two items that the `map` allows.
        assert!(state.places(0).len() <= 3);
    }
    assert_mailed(&mail.finish(&state).unwrap(), &log);
    assert_eq!(state.usage().requests, 8);
}
