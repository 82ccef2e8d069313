//! Nothing that a caller leaves waiting holds a connection.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::Result;
use futures_util::FutureExt;
use typed_agent::model::Response;
use typed_agent::testing::ScriptedModel;
use typed_agent::{Agent, Part, Tool};

use crate::support::{Place, Till, clerk, say};

/// More than either pool has connections.
const STALLED: usize = 12;

/// Polls a few times, so that the work gets under way, and then no more.
async fn stall(mut poll: impl FnMut()) {
    for _ in 0..2 {
        poll();
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

pub async fn a_stream_whose_reader_stops_holds_up_no_other_run(place: Place) -> Result<()> {
    let store = place.open().await?;
    let mut streams = Vec::new();
    for number in 0..STALLED {
        let conversation = store.conversation(&format!("slow {number}")).await?;
        let mut stream = conversation.start(clerk().run_with("Hello.", Till::default()))?.stream();
        stall(|| drop(stream.next().now_or_never())).await;
        streams.push(stream);
    }
    assert_eq!(say(&store, "other", "Hello.").await?, "Heard: Hello.");

    for (number, mut stream) in streams.into_iter().enumerate() {
        while stream.next().await.transpose()?.is_some() {}
        assert_eq!(store.conversation(&format!("slow {number}")).await?.messages().len(), 2);
    }
    Ok(())
}

pub async fn a_runtime_that_stands_still_holds_up_no_other_run(place: Place) -> Result<()> {
    let store = place.open().await?;
    let shared = store.clone();
    let idle = std::thread::spawn(move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let mut reads: Vec<_> = (0..STALLED)
            .map(|_| shared.clone())
            .map(|store| Box::pin(async move { store.conversations(None, 1).await }.fuse()))
            .collect();
        let entered = runtime.enter();
        reads.iter_mut().for_each(|read| drop(read.now_or_never()));
        drop(entered);
        (reads, runtime)
    });
    let (_reads, runtime) = idle.join().unwrap();
    let reply = say(&store, "other", "Hello.").await;
    runtime.shutdown_background();
    assert_eq!(reply?, "Heard: Hello.");
    Ok(())
}

pub async fn tools_read_the_store_while_results_are_saved(place: Place) -> Result<()> {
    let store = place.open().await?;
    let shared = store.clone();
    let recall = Tool::new("recall", "Reads the store.", move |_, _: HashMap<String, u32>| {
        let store = shared.clone();
        async move { Ok(store.conversation("chat").await?.messages().len()) }
    });
    let quick =
        Tool::new("quick", "Returns at once.", |_, _: HashMap<String, u32>| async { Ok(()) });
    let mut calls = Response::default();
    calls.parts = vec![Part::call("recall", "{}"); STALLED];
    calls.parts.push(Part::call("quick", "{}"));
    let model = ScriptedModel::new([calls, Response::text("Done.")]);
    let agent = Agent::<()>::builder().model(model).tool(recall).tool(quick).build()?;
    assert_eq!(store.conversation("chat").await?.start(agent.run("Go."))?.await?.output, "Done.");
    Ok(())
}
