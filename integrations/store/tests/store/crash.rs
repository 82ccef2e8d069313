//! Runs in a child process that is killed. The child is this test program, started again.

use std::collections::HashSet;
use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::json;
use typed_agent::model::Response;
use typed_agent::run::{Decision, Waiting};
use typed_agent::testing::FunctionModel;
use typed_agent::workflow::Workflow;
use typed_agent::{Agent, ErrorKind, Message, RunContext, agent, tool, workflow};

use crate::support::{Place, Till, ask_for_refund, clerk, open};

const TURNS: usize = 5;
const MARK: &str = "event: ";

/// The outside world. It outlives the child as the lines that the child printed.
#[derive(Clone, Default)]
struct World {
    events: Arc<Mutex<Vec<String>>>,
    /// In the child, the number of events after which it stands still to be killed.
    last_event: Option<usize>,
}

impl World {
    fn note(&self, event: String) {
        let mut events = self.events.lock().unwrap();
        if let Some(last) = self.last_event {
            println!("\n{MARK}{event}");
            if events.len() + 1 == last {
                wait_to_be_killed();
            }
        }
        events.push(event);
    }

    async fn serve(&self, ctx: &RunContext<Self>, tool: &str, item: usize) -> String {
        self.note(format!("begin {tool}-{item} {}", ctx.idempotency_key()));
        tokio::task::yield_now().await;
        self.note(format!("done {tool}-{item}"));
        format!("{tool}-{item}")
    }

    fn events(&self) -> Vec<String> {
        self.events.lock().unwrap().clone()
    }
}

fn wait_to_be_killed() -> ! {
    // The read ends only if the parent does, so no child is left behind.
    let _ = std::io::stdin().read_line(&mut String::new());
    std::process::exit(1)
}

/// Reads a price.
#[tool(idempotent)]
async fn look(ctx: RunContext<World>, item: usize) -> String {
    ctx.deps.serve(&ctx, "look", item).await
}

/// Takes money.
#[tool]
async fn charge(ctx: RunContext<World>, item: usize) -> String {
    ctx.deps.serve(&ctx, "charge", item).await
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Basket {
    bought: Option<Vec<String>>,
}

#[agent(deps = World, output = Vec<String>, tools = [look, charge], state = Basket, output_key = bought)]
struct Buyer;

#[workflow(state = Basket, deps = World, steps = [Buyer])]
struct Shopping;

fn results(messages: &[Message]) -> Vec<String> {
    let results = messages.iter().flat_map(Message::results).filter(|result| !result.is_error);
    results.map(|result| result.content.clone()).collect()
}

fn model(world: &World) -> FunctionModel {
    let world = world.clone();
    FunctionModel::new(move |request| {
        let turn = request.messages().len() / 2;
        world.note(format!("ask {turn}"));
        let item = json!({ "item": turn });
        Ok(match turn {
            TURNS => Response::output(json!({ "value": results(request.messages()) })),
            _ if turn % 2 == 0 => Response::call("look", &item).and_call("charge", &item),
            _ => Response::call("charge", &item).and_call("look", &item),
        })
    })
}

fn buyer(world: &World) -> Agent<World, Vec<String>> {
    Buyer::builder().model(model(world)).build().unwrap()
}

#[agent(deps = World, output = Vec<String>, handoffs = [Manager])]
struct Reception;

#[agent(deps = World, output = Vec<String>)]
struct Manager;

/// Hands off to a manager, whose tool is the buyer.
fn department(world: &World) -> Agent<World, Vec<String>> {
    let (model_world, buyer) = (world.clone(), buyer(world));
    let model = FunctionModel::new(move |request| {
        model_world.note(format!("lead {}", request.messages().len()));
        Ok(match &results(request.messages())[..] {
            [] => Response::call("transfer_to_manager", "{}"),
            [_] => Response::call("buy", json!({ "prompt": "Buy." })),
            [.., bought] => Response::output(format!(r#"{{"value": {bought}}}"#)),
        })
    });
    let reception = Reception::builder().model(model);
    reception
        .target(Manager, move |manager| manager.tool(buyer.as_tool("buy", "Buys.")))
        .build()
        .unwrap()
}

fn shopping(world: &World) -> Workflow<Basket, World> {
    Shopping::builder().model(model(world)).build().unwrap()
}

#[tokio::test]
#[ignore = "the child process of the tests below"]
async fn child() -> Result<()> {
    let Ok(job) = std::env::var("TEST_CHILD_JOB") else { return Ok(()) };
    let (url, id, last_event): (String, String, usize) = serde_json::from_str(&job)?;
    let (store, world) =
        (open(&url).await?, World { last_event: Some(last_event), ..World::default() });
    if id.starts_with("refund") {
        world.note(ask_for_refund(&store, &id).await?);
    } else if id.starts_with("workflow") {
        store
            .workflow(&id)
            .await?
            .start(shopping(&world).run_with("Buy.", Basket::default(), world.clone()))
            .await?;
    } else if id.starts_with("team") {
        store
            .conversation(&id)
            .await?
            .start(department(&world).run_with("Buy.", world.clone()))?
            .await?;
    } else {
        store
            .conversation(&id)
            .await?
            .start(buyer(&world).run_with("Buy.", world.clone()))?
            .await?;
    }
    wait_to_be_killed()
}

/// Kills a child at its event number `point`, or `delay` later, on its way to the next. Returns all
/// its events.
fn kill_child(
    place: &Place,
    id: &str,
    point: usize,
    delay: Option<Duration>,
) -> Result<Vec<String>> {
    let mut child = Command::new(std::env::current_exe()?)
        .args(["crash::child", "--exact", "--ignored", "--nocapture"])
        .env(
            "TEST_CHILD_JOB",
            json!([place.url, id, point + usize::from(delay.is_some())]).to_string(),
        )
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    let mut printed = lines.filter_map(|line| line.strip_prefix(MARK).map(str::to_owned));
    let mut events: Vec<_> = printed.by_ref().take(point).collect();
    std::thread::sleep(delay.unwrap_or_default());
    child.kill()?;
    assert_eq!(child.wait()?.signal(), Some(9));
    events.extend(printed);
    Ok(events)
}

/// What follows `verb` in each event that starts with it.
fn all<'a>(events: &'a [String], verb: &'a str) -> impl Iterator<Item = &'a str> {
    events.iter().filter_map(move |event| event.strip_prefix(verb)?.strip_prefix(' '))
}

fn assert_charged_once(events: &[String]) {
    let charges = all(events, "done").filter(|done| done.starts_with("charge"));
    assert!(charges.eq((0..TURNS).map(|item| format!("charge-{item}"))), "{events:?}");
    // A call that began twice had the same key both times.
    assert_eq!(all(events, "begin").collect::<HashSet<_>>().len(), 2 * TURNS, "{events:?}");
}

pub async fn a_run_killed_at_50_points_resumes_to_the_same_output(place: Place) -> Result<()> {
    let calm = World::default();
    let expected = buyer(&calm).run_with("Buy.", calm.clone()).await?;
    // Each event is a point, and so is a moment after it, while the store is being written.
    let mut random = fastrand::Rng::with_seed(9);
    let mut points: Vec<_> =
        (1..=calm.events().len()).flat_map(|point| [(point, false), (point, true)]).collect();
    random.shuffle(&mut points);
    let mut recoveries = HashSet::new();

    for (trial, &(point, is_late)) in points[..50].iter().enumerate() {
        let id = format!("trial-{trial}");
        let before = kill_child(
            &place,
            &id,
            point,
            is_late.then(|| Duration::from_micros(random.u64(..3000))),
        )?;
        let context = format!("trial {trial}, killed after {before:?}");
        let store = place.open().await?;
        let mut conversation = store.conversation(&id).await?;
        let replies = conversation.last_run().unwrap().usage().requests as usize;
        let recorded = results(&conversation.messages());

        // Nothing is lost: all that the child had acted on is stored.
        let last_ask = all(&before, "ask").count() - 1;
        let has_begun_calls = !before.last().unwrap().starts_with("ask");
        assert!(
            replies >= last_ask + usize::from(has_begun_calls) && recorded.len() >= 2 * last_ask,
            "{context}"
        );

        let world = World::default();
        let agent = buyer(&world);
        if let Some(pending) = conversation.pending().pop() {
            let unasked = conversation.resume(&agent, world.clone())?.await.unwrap_err();
            assert_eq!(unasked.kind(), ErrorKind::Paused, "{context}");
            assert_eq!(
                (pending.waiting, &*pending.call.name),
                (Waiting::Interrupted, "charge"),
                "{context}"
            );
            assert!(world.events().iter().all(|event| event.contains(" look-")), "{context}");
            // The caller asks the outside world whether the charge went through.
            let receipt = format!("charge-{}", replies - 1);
            let is_done = all(&before, "done").any(|done| done == receipt);
            recoveries.insert(is_done);
            conversation = store.conversation(&id).await?;
            let decision = if is_done { Decision::Supply(receipt) } else { Decision::Approve };
            conversation.recover(&pending.call.id, decision).await?;
        }
        let run = conversation.resume(&agent, world.clone())?.await?;
        assert_eq!(
            (&run.output, &run.messages, run.usage),
            (&expected.output, &expected.messages, expected.usage)
        );
        assert_eq!(store.conversation(&id).await?.messages(), expected.messages, "{context}");

        // Nothing that was recorded is repeated.
        let after = world.events();
        assert!(all(&after, "ask").eq((replies..=TURNS).map(|turn| turn.to_string())), "{context}");
        assert!(
            all(&after, "done").all(|done| recorded.iter().all(|result| result != done)),
            "{context}"
        );
        assert_charged_once(&[before, after].concat());
    }
    assert_eq!(
        recoveries.len(),
        2,
        "the points must fall both before and after a charge took effect"
    );
    Ok(())
}

pub async fn a_team_killed_at_every_event_repeats_nothing_inside(place: Place) -> Result<()> {
    let calm = World::default();
    let expected = department(&calm).run_with("Buy.", calm.clone()).await?;
    let store = place.open().await?;
    for point in 1..=calm.events().len() {
        let id = format!("team-{point}");
        let before = kill_child(&place, &id, point, None)?;
        let mut conversation = store.conversation(&id).await?;
        if let Some(pending) = conversation.pending().pop() {
            assert_eq!(
                (pending.waiting, &pending.path[..]),
                (Waiting::Interrupted, &["buy".to_owned()][..])
            );
            let receipt = format!("charge-{}", pending.arguments::<serde_json::Value>()?["item"]);
            let is_done = all(&before, "done").any(|done| done == receipt);
            let decision = if is_done { Decision::Supply(receipt) } else { Decision::Approve };
            conversation.recover(&pending.call.id, decision).await?;
        }
        let world = World::default();
        let run = conversation.resume(&department(&world), world.clone())?.await?;
        assert_eq!(
            (&run.output, &*run.agent, run.usage),
            (&expected.output, "Manager", expected.usage),
            "{before:?}"
        );
        let events = [before, world.events()].concat();
        // Only the request that was under way may be sent again.
        assert!(
            all(&events, "ask").count() + all(&events, "lead").count()
                <= expected.usage.requests as usize + 1
        );
        assert_charged_once(&events);
    }
    Ok(())
}

pub async fn a_killed_workflow_goes_on_inside_its_agent(place: Place) -> Result<()> {
    let calm = World::default();
    let expected = buyer(&calm).run_with("Buy.", calm.clone()).await?;
    let store = place.open().await?;
    // Every event of the second turn.
    for point in 6..=10 {
        let id = format!("workflow-{point}");
        let before = kill_child(&place, &id, point, None)?;
        let world = World::default();
        let workflow = shopping(&world);
        let mut stored = store.workflow(&id).await?;
        if stored.paused().count() > 0 {
            let unasked = stored.resume(&workflow, world.clone())?.await.err().unwrap();
            assert!(
                unasked.kind() == ErrorKind::Paused
                    && world.events().iter().all(|event| event.contains(" look-"))
            );
            stored = store.workflow(&id).await?;
        }
        for (_, run) in stored.paused() {
            let is_done = all(&before, "done").any(|done| done == "charge-1");
            let decision =
                if is_done { Decision::Supply("charge-1".into()) } else { Decision::Approve };
            run.decide(&run.pending()[0].call.id, decision)?;
        }
        let done = stored.recovering().resume(&workflow, world.clone())?.await?;
        assert_eq!(
            (done.state.bought.as_ref(), done.usage),
            (Some(&expected.output), expected.usage),
            "{before:?}"
        );
        assert!(all(&world.events(), "ask").all(|turn| turn != "0"));
        assert_charged_once(&[before, world.events()].concat());
    }
    Ok(())
}

pub async fn a_refund_waits_across_a_restart_and_a_denial_reaches_the_model(
    place: Place,
) -> Result<()> {
    let cases = [
        ("refund-1", Decision::Approve, "Heard: paid 500", vec![500]),
        (
            "refund-2",
            Decision::Deny("Too late.".into()),
            "Heard: The call was denied: Too late.",
            vec![],
        ),
    ];
    for (id, decision, reply, paid) in cases {
        let call = kill_child(&place, id, 1, None)?.remove(0);
        let (store, till) = (place.open().await?, Till::default());
        let undecided =
            store.conversation(id).await?.resume(&clerk(), till.clone())?.await.unwrap_err();
        assert!(undecided.kind() == ErrorKind::Paused && till.paid().is_empty());

        store.conversation(id).await?.decide(&call, decision).await?;
        let run =
            place.open().await?.conversation(id).await?.resume(&clerk(), till.clone())?.await?;
        assert_eq!((&*run.output, till.paid()), (reply, paid));
    }
    Ok(())
}
