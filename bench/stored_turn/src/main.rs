//! Times one more turn of a stored conversation, at 200 turns and at 2,000, on SQLite.
//!
//! A turn is a prompt, a tool call and an answer, from a model that takes no time.

use std::time::Instant;

use anyhow::Result;
use typed_agent::history::{KeepTokens, Summarise};
use typed_agent::model::{Request, Response};
use typed_agent::{Agent, Error, Message, Model, tool};
use typed_agent_store::Store;

const BUDGET: usize = 8000;
const REPEATS: usize = 21;

struct Clerk;

impl Model for Clerk {
    fn name(&self) -> &str {
        "clerk"
    }

    async fn request(&self, request: Request<'_>) -> Result<Response, Error> {
        Ok(match request.messages().last() {
            Some(Message::User { .. }) if !request.tools().is_empty() => {
                Response::call("look_up", "{}")
            }
            _ => Response::text("The parcel left our depot this morning. ".repeat(8)),
        })
    }
}

/// Looks the order up.
#[tool]
async fn look_up() -> String {
    "status: shipped; ".repeat(12)
}

async fn turn(store: &Store, agent: &Agent, id: &str) -> Result<f64> {
    let start = Instant::now();
    let conversation = store.conversation(id).await?;
    conversation.start(agent.run("Where is the order that I placed last week?"))?.await?;
    Ok(start.elapsed().as_secs_f64() * 1e3)
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

async fn rows(hook: &str, agent: Agent) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("turns.db");
    let store = Store::sqlite(&path).await?;
    for (id, turns) in [("short", 200), ("long", 2000)] {
        for _ in 0..turns {
            turn(&store, &agent, id).await?;
        }
    }
    for (state, is_fresh) in [("has served the last turn", false), ("was just opened", true)] {
        let mut times = [Vec::new(), Vec::new()];
        for _ in 0..REPEATS {
            for (id, times) in ["short", "long"].into_iter().zip(&mut times) {
                let store = if is_fresh { Store::sqlite(&path).await? } else { store.clone() };
                times.push(turn(&store, &agent, id).await?);
            }
        }
        let [short, long] = times.map(median);
        println!("| {hook} | {state} | {short:.1} | {long:.1} | {:.1} |", long / short);
    }
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    println!("| Hook | The store | ms at 200 turns | ms at 2,000 | Ratio |\n|---|---|--:|--:|--:|");
    let agent = || Agent::builder().model(Clerk).tool(look_up {});
    rows("`KeepTokens`", agent().hook(KeepTokens(BUDGET)).build()?).await?;
    rows("`Summarise`", agent().hook(Summarise::new(Clerk, BUDGET)?).build()?).await
}
