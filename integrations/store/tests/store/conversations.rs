use anyhow::Result;
use futures_util::future::{join_all, try_join_all};
use typed_agent::history::KeepTokens;
use typed_agent::model::Response;
use typed_agent::run::{Decision, Waiting};
use typed_agent::testing::ScriptedModel;
use typed_agent::{Agent, Message, Tool, ToolError, Usage};
use typed_agent_store::{Listing, StoreError};

use crate::support::{Place, Till, ask_for_refund, clerk, is_conflict, say};

pub async fn each_message_is_stored_once(place: Place) -> Result<()> {
    let store = place.open().await?;
    let mut expected = Vec::new();
    for number in 0..10 {
        let prompt = format!("prompt {number}");
        expected.extend([
            Message::user(&prompt),
            Message::assistant(say(&store, "chat", &prompt).await?),
        ]);
    }
    assert_eq!(place.open().await?.conversation("chat").await?.messages(), expected);
    assert_eq!(place.bodies().await?.concat().matches("Heard: prompt 0").count(), 1);
    Ok(())
}

pub async fn a_rewritten_history_is_stored_as_its_change(place: Place) -> Result<()> {
    let calls = |turns: std::ops::Range<u32>| {
        turns.map(|turn| Response::call("note", format!(r#"{{"n":"<{turn}>"}}"#)))
    };
    let agent = |model: &ScriptedModel| {
        let note =
            Tool::new("note", "Notes.", |_, _: std::collections::HashMap<String, String>| async {
                Ok::<_, ToolError>("noted ".repeat(20))
            });
        Agent::<()>::builder().model(model.clone()).tool(note).hook(KeepTokens(300)).build()
    };
    let store = place.open().await?;
    let before = ScriptedModel::new(calls(0..30));
    store.conversation("long").await?.start(agent(&before)?.run("Go."))?.await.unwrap_err();
    let after = ScriptedModel::new([Response::text("Done.")]);
    store.conversation("long").await?.resume(&agent(&after)?, ())?.await?;

    let sent = after.requests().remove(0).messages;
    assert_eq!(sent, before.requests().pop().unwrap().messages);
    assert!(
        sent.len() < 20
            && sent[0] == Message::user("Go.")
            && sent[sent.len() - 2].calls().count() == 1
    );
    let stored = place.bodies().await?.concat();
    assert!((0..30).all(|turn| stored.matches(&format!("<{turn}>")).count() == 1));
    Ok(())
}

pub async fn text_stays_text(place: Place) -> Result<()> {
    let store = place.open().await?;
    let id = "O'Brien \"$1\" %_ \\ ; -- 🦀";
    let prompt = format!("{id} \0 \\u0000 \u{feff}");
    let reply = say(&store, id, &prompt).await?;
    assert_eq!(
        store.conversation(id).await?.messages(),
        [Message::user(prompt), Message::assistant(reply)]
    );
    assert_eq!(store.conversations(None, 9).await?[0].id, id);
    for id in ["", "a\0b", &"x".repeat(513)] {
        assert!(matches!(store.conversation(id).await, Err(StoreError::InvalidId)));
    }
    Ok(())
}

pub async fn the_second_of_two_writers_gets_a_conflict(place: Place) -> Result<()> {
    let store = place.open().await?;
    // First on a new conversation, then on one that exists.
    for round in 1..=2 {
        let late = store.conversation("chat").await?;
        say(&store, "chat", "early").await?;
        assert!(is_conflict(
            &late.start(clerk().run_with("late", Till::default()))?.await.unwrap_err()
        ));
        let exchange = vec![Message::user("early"), Message::assistant("Heard: early")];
        assert_eq!(store.conversation("chat").await?.messages(), vec![exchange; round].concat());
    }
    Ok(())
}

pub async fn racing_processes_spend_an_approval_once(place: Place) -> Result<()> {
    // These also race to create the tables.
    let stores = try_join_all((0..6).map(|_| place.open())).await?;
    let call = ask_for_refund(&stores[0], "chat").await?;
    let load_all = || try_join_all(stores.iter().map(|store| store.conversation("chat")));

    let mut deciders = load_all().await?;
    let decided =
        join_all(deciders.iter_mut().map(|loaded| loaded.decide(&call, Decision::Approve))).await;
    assert_eq!(
        decided
            .iter()
            .filter(|result| result.as_ref().is_err_and(|error| is_conflict(error)))
            .count(),
        5
    );

    let (agent, till) = (clerk(), Till::default());
    let runs = load_all()
        .await?
        .into_iter()
        .map(|loaded| loaded.resume(&agent, till.clone()).unwrap().into_future());
    let ended = join_all(runs).await;
    assert_eq!(
        ended
            .iter()
            .filter(|result| result.as_ref().is_err_and(|error| is_conflict(error)))
            .count(),
        5
    );
    assert_eq!(till.paid(), [500]);

    let again = stores[0].conversation("chat").await?.resume(&agent, till.clone())?.await?;
    assert_eq!((&*again.output, till.paid()), ("Heard: paid 500", vec![500]));
    Ok(())
}

pub async fn a_repeated_approval_does_not_run_a_started_call(place: Place) -> Result<()> {
    let store = place.open().await?;
    let call = ask_for_refund(&store, "chat").await?;
    let mut conversation = store.conversation("chat").await?;
    assert!(matches!(
        conversation.recover(&call, Decision::Approve).await,
        Err(StoreError::NotWaiting(_))
    ));
    conversation.decide(&call, Decision::Approve).await?;
    let broken =
        Tool::new("refund", "Fails.", |_, _: std::collections::HashMap<String, u32>| async {
            Err::<(), _>(ToolError::from(std::io::Error::other("the line broke")))
        });
    let failing = Agent::<()>::builder().model(ScriptedModel::new([])).tool(broken).build()?;
    conversation.resume(&failing, ())?.await.unwrap_err();

    let mut conversation = store.conversation("chat").await?;
    assert_eq!(conversation.pending()[0].waiting, Waiting::Interrupted);
    assert!(matches!(
        conversation.decide(&call, Decision::Approve).await,
        Err(StoreError::NotWaiting(_))
    ));
    conversation.recover(&call, Decision::Edit(r#"{"cents": 300}"#.into())).await?;
    assert_eq!(conversation.resume(&clerk(), Till::default())?.await?.output, "Heard: paid 300");
    Ok(())
}

pub async fn an_unfinished_run_is_given_up_only_on_request(place: Place) -> Result<()> {
    let store = place.open().await?;
    assert!(matches!(
        store.conversation("chat").await?.resume(&clerk(), Till::default()),
        Err(StoreError::NoRun(_))
    ));
    ask_for_refund(&store, "chat").await?;
    let refused = say(&store, "chat", "Never mind.").await.unwrap_err();
    assert!(matches!(StoreError::of(&refused), Some(StoreError::Unfinished(_))));

    let till = Till::default();
    let run = store
        .conversation("chat")
        .await?
        .abandon()
        .start(clerk().run_with("Never mind.", till.clone()))?
        .await?;
    let conversation = store.conversation("chat").await?;
    assert_eq!(conversation.messages(), run.messages);
    assert!(
        run.messages[2].results()[0].is_error
            && conversation.pending().is_empty()
            && till.paid().is_empty()
    );
    Ok(())
}

pub async fn conversations_are_listed_and_deleted(place: Place) -> Result<()> {
    let store = place.open().await?;
    for id in ["b", "a", "C"] {
        say(&store, id, &format!("secret of {id}")).await?;
    }
    let ids = |page: Vec<Listing>| page.into_iter().map(|listing| listing.id).collect::<Vec<_>>();
    assert_eq!(ids(store.conversations(None, 2).await?), ["C", "a"]);
    assert_eq!(ids(store.conversations(Some("a"), 2).await?), ["b"]);
    assert!(store.workflows(None, 2).await?.is_empty() && !store.delete_workflow("a").await?);

    assert!(store.delete_conversation("a").await? && !store.delete_conversation("a").await?);
    assert_eq!(ids(store.conversations(None, 9).await?), ["C", "b"]);
    let stored = place.bodies().await?.concat();
    assert!(stored.contains("secret of b") && !stored.contains("secret of a"));
    Ok(())
}

pub async fn a_writer_of_a_deleted_conversation_cannot_reach_its_successor(
    place: Place,
) -> Result<()> {
    let store = place.open().await?;
    let call = ask_for_refund(&store, "chat").await?;
    let mut stale = store.conversation("chat").await?;
    store.delete_conversation("chat").await?;
    assert_eq!(ask_for_refund(&store, "chat").await?, call);
    assert!(is_conflict(&stale.decide(&call, Decision::Approve).await.unwrap_err()));
    Ok(())
}

#[cfg(unix)]
#[tokio::test]
async fn a_new_sqlite_file_is_private() -> Result<()> {
    use std::os::unix::fs::PermissionsExt;
    let place = Place::sqlite()?;
    let _store = place.open().await?;
    for name in ["test.db", "test.db-wal"] {
        assert_eq!(place.file(name).metadata()?.permissions().mode() & 0o777, 0o600);
    }
    Ok(())
}

pub async fn a_conversation_costs_what_its_runs_did(place: Place) -> Result<()> {
    let store = place.open().await?;
    for dollars in [0.25, 0.5, 1.0] {
        let reply = Response::text("Hi.").with_usage(Usage::tokens(10, 1).with_cost(dollars));
        let agent: Agent = Agent::builder().model(ScriptedModel::new([reply])).build()?;
        store.conversation("paid").await?.start(agent.run("Hi."))?.await?;
    }
    let usage = place.open().await?.conversation("paid").await?.usage();
    assert_eq!((usage.requests, usage.cost()), (3, Some(1.75)));
    Ok(())
}

pub async fn a_stopped_run_makes_way_for_the_next_message(place: Place) -> Result<()> {
    let (store, other) = (place.open().await?, place.open().await?);
    let began = std::sync::Arc::new(tokio::sync::Notify::new());
    let notify = began.clone();
    let stuck =
        Tool::new("refund", "Hangs.", move |_, _: std::collections::HashMap<String, u32>| {
            notify.notify_one();
            std::future::pending::<Result<(), ToolError>>()
        });
    let agent = Agent::<()>::builder().model(crate::support::clerk_model()).tool(stuck).build()?;
    for id in ["cancelled", "dropped", "resumed"] {
        let (stop, stopped) = tokio::sync::oneshot::channel::<()>();
        let run = store.conversation(id).await?.start(agent.run("Refund me."))?;
        let task = tokio::spawn(run.cancel_on(async { drop(stopped.await) }).into_future());
        began.notified().await;
        let refused = say(&other, id, "Hello?").await.unwrap_err();
        assert!(matches!(StoreError::of(&refused), Some(StoreError::Unfinished(_))));
        if id == "cancelled" {
            drop(stop)
        } else {
            task.abort()
        }
        assert!(!matches!(task.await, Ok(Ok(_))));

        let mut conversation = other.conversation(id).await?;
        assert!(conversation.is_stopped());
        if id == "resumed" {
            let call = conversation.pending().remove(0).call.id;
            conversation.recover(&call, Decision::Supply("paid".into())).await?;
            assert_eq!(conversation.resume(&agent, ())?.await?.output, "Heard: paid");
        } else {
            assert!(conversation.messages()[2].text().contains("may or may not have taken effect"));
        }
        assert_eq!(say(&other, id, "Next.").await?, "Heard: Next.");
        assert!(!store.conversation(id).await?.is_stopped());
    }
    Ok(())
}

pub async fn an_answer_that_does_not_fit_is_not_stored(place: Place) -> Result<()> {
    let store = place.open().await?;
    let ask = |ctx: typed_agent::RunContext, _: std::collections::HashMap<String, u32>| async move {
        ctx.ask::<u8>("How many?")
    };
    let tool = Tool::new("refund", "Asks.", ask);
    let agent = Agent::<()>::builder().model(crate::support::clerk_model()).tool(tool).build()?;
    store.conversation("chat").await?.start(agent.run("Refund me."))?.await.unwrap_err();
    let mut conversation = store.conversation("chat").await?;
    let call = conversation.pending().remove(0).call.id;
    let unfit = conversation.decide(&call, Decision::Supply("many".into())).await;
    assert!(matches!(unfit, Err(StoreError::Unfit(_))));
    store.conversation("chat").await?.decide(&call, Decision::Supply("3".into())).await?;
    assert_eq!(store.conversation("chat").await?.resume(&agent, ())?.await?.output, "Heard: 3");
    Ok(())
}

pub async fn a_long_conversation_is_as_the_database_has_it_now(place: Place) -> Result<()> {
    let (store, other) = (place.open().await?, place.open().await?);
    let assert_is_current = async || {
        let (known, fresh) =
            (store.conversation("chat").await?, place.open().await?.conversation("chat").await?);
        assert_eq!((known.messages(), known.usage()), (fresh.messages(), fresh.usage()));
        anyhow::Ok(known.messages().len())
    };
    for turn in 0..50 {
        say([&store, &other][turn % 2], "chat", &format!("Turn {turn}.")).await?;
    }
    let call = ask_for_refund(&other, "chat").await?;
    store.conversation("chat").await?.decide(&call, Decision::Approve).await?;
    store.conversation("chat").await?.resume(&clerk(), Till::default())?.await?;
    assert_eq!(assert_is_current().await?, 104);

    // An older backup comes back, and the conversation goes on another way.
    let restore = "DELETE FROM typed_agent_records WHERE position >= 120; \
        UPDATE typed_agent_logs SET records = 120";
    place.execute(restore).await?;
    for turn in 0..20 {
        say(&other, "chat", &format!("Other turn {turn}.")).await?;
    }
    assert_eq!(assert_is_current().await?, 120);
    other.delete_conversation("chat").await?;
    assert_eq!(assert_is_current().await?, 0);
    Ok(())
}
