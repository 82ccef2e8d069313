//! A Stop button at any moment of a long conversation.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use anyhow::Result;
use futures_util::future::BoxFuture;
use tokio::sync::Notify;
use typed_agent::model::Response;
use typed_agent::run::{Decision, Journal, Record, Waiting};
use typed_agent::testing::FunctionModel;
use typed_agent::{Agent, Error, Run};
use typed_agent_store::Store;

use crate::support::{Place, Till, clerk};

/// Presses Stop once the store has saved a number of records, before the run hears of the last.
struct StopAfter(AtomicUsize, Arc<Notify>);

impl Journal for StopAfter {
    fn append<'a>(&'a self, _: u64, _: &'a Record) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(async {
            if self.0.fetch_sub(1, SeqCst) == 1 {
                self.1.notify_one();
                std::future::pending::<()>().await;
            }
            Ok(())
        })
    }
}

async fn stopped_after(records: usize, run: Run<Till, String>) {
    let stop = Arc::new(Notify::new());
    let run = run.journal(StopAfter(records.into(), stop.clone()));
    drop(run.cancel_on(async move { stop.notified().await }).await);
}

fn manager() -> Agent<Till> {
    let model = FunctionModel::new(|request| {
        Ok(match request.messages().last().unwrap().text() {
            text if text == "Go." => Response::call("clerk", r#"{"prompt": "Refund me."}"#),
            text => Response::text(text),
        })
    });
    Agent::builder().model(model).tool(clerk().as_tool("clerk", "Refunds.")).build().unwrap()
}

async fn view(store: &Store) -> Result<String> {
    let chat = store.conversation("chat").await?;
    let (state, labels) = (serde_json::to_string(&chat.last_run())?, chat.labels().len());
    Ok(format!("{state} {labels} {:?} {}", chat.usage(), chat.is_stopped()))
}

pub async fn a_run_that_is_stopped_at_any_record_goes_on_or_makes_way(place: Place) -> Result<()> {
    let (stores, manager) = ([place.open().await?, place.open().await?], manager());
    for records in 1..=8 {
        for is_resumed in [true, false] {
            let (till, mut repeats) = (Till::default(), 0);
            let run = manager.run_with("Go.", till.clone());
            stopped_after(records, stores[0].conversation("chat").await?.start(run)?).await;
            for (more, store) in stores.iter().cycle().take(20).enumerate() {
                let mut chat = store.conversation("chat").await?;
                if !chat.is_unfinished() || (chat.is_stopped() && !is_resumed) {
                    break;
                }
                for pending in chat.pending() {
                    if pending.waiting == Waiting::Interrupted {
                        repeats += 1;
                        chat.recover(&pending.call.id, Decision::Supply("unknown".into())).await?;
                    } else {
                        chat.decide(&pending.call.id, Decision::Approve).await?;
                    }
                }
                // A resumed run starts its agent's call again, so it needs more records to move.
                stopped_after(records + more, chat.resume(&manager, till.clone())?).await;
            }
            assert!(till.paid().len() <= 1);
            assert!(!is_resumed || till.paid().len() + repeats == 1, "{records}");
            // A store that has just been opened remembers nothing.
            assert_eq!(view(&stores[1]).await?, view(&place.open().await?).await?);
        }
    }
    assert!(place.bodies().await?.len() > 200);
    Ok(())
}
