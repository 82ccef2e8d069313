//! What a run in a stored conversation is sent.

use std::sync::{Arc, Mutex};

use anyhow::Result;
use futures_util::future::BoxFuture;
use typed_agent::history::Summarise;
use typed_agent::model::Response;
use typed_agent::run::{Decision, Journal, Record};
use typed_agent::testing::FunctionModel;
use typed_agent::{Agent, Error, ErrorKind, Hook, Message, RunContext, ToolError};

use crate::support::{Place, Till, clerk, clerk_model, refund, say};

fn exchange(prompt: &str) -> Vec<Message> {
    vec![Message::user(prompt), Message::assistant(format!("Heard: {prompt}"))]
}

pub async fn a_summary_is_stored_with_its_conversation(place: Place) -> Result<()> {
    let store = place.open().await?;
    let (model, writer) =
        (clerk_model(), FunctionModel::new(|_| Ok(Response::text("They talked."))));
    // A new agent each time remembers nothing, as in a new process.
    let agent = || {
        let summarise = Summarise::new(writer.clone(), 300)?;
        Agent::<Till>::builder().model(model.clone()).tool(refund {}).hook(summarise).build()
    };
    for turn in 0..60 {
        let run = agent()?
            .run_with(format!("Here is the note with the number <{turn}>."), Till::default());
        store.conversation("chat").await?.abandon().start(run)?.await?;
        if turn % 20 == 15 {
            let run = agent()?.run_with("Refund me.", Till::default());
            store.conversation("chat").await?.start(run)?.await.unwrap_err();
        }
        if turn == 35 {
            let mut paused = store.conversation("chat").await?;
            paused.decide(&paused.pending()[0].call.id, Decision::Approve).await?;
            assert_eq!(paused.resume(&agent()?, Till::default())?.await?.output, "Heard: paid 500");
        }
    }

    let last = model.requests().pop().unwrap().messages;
    assert!(last[0].text().contains("They talked."));
    let summarised = writer.requests().into_iter().flat_map(|request| request.messages);
    let read: String = summarised.chain(last).map(|message| message.text()).collect();
    let stored = place.bodies().await?.concat();
    for turn in 0..59 {
        // Once in the prompt, and once in the reply.
        let counts = [&read, &stored].map(|text| text.matches(&format!("<{turn}>")).count());
        assert_eq!(counts, [2, 2], "turn {turn}");
    }
    assert!(writer.requests().len() < 15);

    let plain = Agent::<()>::builder().model(model.clone()).build()?;
    let whole = store.conversation("chat").await?.start(plain.run("Bye."))?.await?.messages;
    assert_eq!(whole[..2], exchange("Here is the note with the number <0>."));
    assert_eq!(model.requests().pop().unwrap().messages, whole[..whole.len() - 1]);
    Ok(())
}

pub async fn a_hook_of_ones_own_sees_the_whole_conversation_in_each_run(
    place: Place,
) -> Result<()> {
    struct Count;
    impl Hook for Count {
        async fn rewrite_history(
            &self,
            _: &RunContext,
            all: &[Message],
        ) -> Result<Option<Vec<Message>>, ToolError> {
            Ok(Some(vec![Message::user(all.len().to_string())]))
        }
    }
    let (store, agent) =
        (place.open().await?, Agent::<()>::builder().model(clerk_model()).hook(Count).build()?);
    for expected in ["Heard: 1", "Heard: 3", "Heard: 5"] {
        assert_eq!(
            store.conversation("chat").await?.start(agent.run("Hello."))?.await?.output,
            expected
        );
    }
    Ok(())
}

pub async fn a_given_history_adds_to_the_stored_one(place: Place) -> Result<()> {
    let store = place.open().await?;
    let load = || store.conversation("chat");
    let run = |prompt: &str| clerk().run_with(prompt, Till::default());

    load().await?.start(run("b").history(exchange("a")))?.await?;
    load().await?.start(run("c"))?.history(vec![]).await?;
    load().await?.start(run("e").history(exchange("d")))?.await?;
    let so_far = load().await?.start(run("g"))?.history(exchange("f")).await?.messages;
    // What is stored already is not added again.
    load().await?.start(run("i").history([so_far, exchange("h")].concat()))?.await?;
    load().await?.start(run("j").history(exchange("a")))?.await?;

    let edited = [exchange("a"), exchange("x")].concat();
    assert_eq!(
        load().await?.start(run("y"))?.history(edited).await.unwrap_err().kind(),
        ErrorKind::Config
    );
    let expected = ["a", "b", "c", "d", "e", "f", "g", "h", "i", "j"].map(exchange).concat();
    assert_eq!(load().await?.messages(), expected);
    Ok(())
}

pub async fn another_journal_gets_the_records_too(place: Place) -> Result<()> {
    #[derive(Clone, Default)]
    struct Audit(Arc<Mutex<Vec<u64>>>);
    impl Journal for Audit {
        fn append<'a>(&'a self, sequence: u64, _: &'a Record) -> BoxFuture<'a, Result<(), Error>> {
            self.0.lock().unwrap().push(sequence);
            Box::pin(async { Ok(()) })
        }
    }
    let (store, audit) = (place.open().await?, Audit::default());
    let run = |prompt: &str| clerk().run_with(prompt, Till::default());
    store.conversation("chat").await?.start(run("a").journal(audit.clone()))?.await?;
    store.conversation("chat").await?.start(run("b"))?.journal(audit.clone()).await?;
    say(&store, "chat", "c").await?;
    assert_eq!(*audit.0.lock().unwrap(), [0, 1, 2, 0, 1, 2]);
    assert_eq!(
        store.conversation("chat").await?.messages(),
        ["a", "b", "c"].map(exchange).concat()
    );
    Ok(())
}

pub async fn a_run_follows_any_earlier_one(place: Place) -> Result<()> {
    let store = place.open().await?;
    say(&store, "ada", "one").await?;
    say(&store, "ada", "two").await?;
    let cases: [(_, _, &[&str]); 4] = [
        (Some(0), "edited", &["one", "edited"]),
        (Some(1), "three", &["one", "two", "three"]),
        (Some(0), "two", &["one", "two"]),
        (None, "anew", &["anew"]),
    ];
    for (after, prompt, prompts) in cases {
        let conversation = store.conversation("ada").await?.branch(after).await?.label(prompt);
        let run = conversation.start(clerk().run_with(prompt, Till::default()))?.await?;
        let expected: Vec<_> = prompts.iter().flat_map(|prompt| exchange(prompt)).collect();
        assert_eq!(run.messages, expected);
        assert_eq!(store.conversation("ada").await?.messages(), expected);
    }
    let conversation = store.conversation("ada").await?;
    let labels: Vec<_> = conversation.labels().iter().map(Option::as_deref).collect();
    assert_eq!(labels, [None, None, Some("edited"), Some("three"), Some("two"), Some("anew")]);
    assert!(conversation.branch(Some(6)).await.is_err());
    Ok(())
}

pub async fn notes_are_kept_apart_from_conversations(place: Place) -> Result<()> {
    let store = place.open().await?;
    say(&store, "ada", "one").await?;
    let mut late = store.notes("ada").await?;
    store.notes("ada").await?.append(vec![1.into(), "two".into()]).await?;
    assert!(crate::support::is_conflict(&late.append(vec![3.into()]).await.unwrap_err()));
    assert_eq!(store.notes("ada").await?.values(), [serde_json::json!(1), "two".into()]);
    assert!(store.delete_notes("ada").await?);
    assert!(store.notes("ada").await?.values().is_empty());
    assert_eq!(store.conversation("ada").await?.messages(), exchange("one"));
    Ok(())
}
