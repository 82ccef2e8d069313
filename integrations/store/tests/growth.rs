//! Counts allocations, so it is a program of its own.

use std::alloc::System;

use anyhow::Result;
use sqlx::{Connection, SqliteConnection};
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};
use typed_agent::model::Response;
use typed_agent::testing::FunctionModel;
use typed_agent::{Agent, Hook, Message, RunContext, ToolError, tool};
use typed_agent_store::Store;

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

/// Does nothing.
#[tool]
fn look() {}

/// Its rewrite is small to store, and as long as the conversation to apply.
struct Preface;

impl Hook for Preface {
    async fn rewrite_history(
        &self,
        ctx: &RunContext,
        all: &[Message],
    ) -> Result<Option<Vec<Message>>, ToolError> {
        Ok((ctx.usage().requests == 0).then(|| [&[Message::user("Be brief.")], all].concat()))
    }
}

/// Stores a conversation by repeating the records of one turn, and returns the bytes allocated to
/// load it.
async fn cost_of_loading(turns: usize) -> Result<usize> {
    let folder = tempfile::TempDir::new()?;
    let path = folder.path().join("test.db");
    let store = Store::sqlite(&path).await?;
    let model = FunctionModel::new(|request| match request.messages().last() {
        Some(Message::User { .. }) => Ok(Response::call("look", "{}")),
        _ => Ok(Response::text("Nothing there.")),
    });
    let agent: Agent = Agent::builder().model(model).tool(look {}).hook(Preface).build()?;
    store.conversation("chat").await?.start(agent.run("Look."))?.await?;

    let mut connection = SqliteConnection::connect(&format!("sqlite://{}", path.display())).await?;
    let mut transaction = connection.begin().await?;
    let select = sqlx::query_scalar("SELECT body FROM typed_agent_records ORDER BY position");
    let first_turn: Vec<String> = select.fetch_all(&mut *transaction).await?;
    for position in first_turn.len()..first_turn.len() * turns {
        let earlier = position / first_turn.len() * 4;
        let body = first_turn[position % first_turn.len()]
            .replace(r#""earlier":0"#, &format!(r#""earlier":{earlier}"#))
            .replace(r#""first_new":0"#, &format!(r#""first_new":{earlier}"#));
        let insert = sqlx::query("INSERT INTO typed_agent_records VALUES (1, $1, 1, $2, $3)");
        insert
            .bind(position as i64)
            .bind(crc32fast::hash(body.as_bytes()))
            .bind(body)
            .execute(&mut *transaction)
            .await?;
    }
    let count = sqlx::query(
        "UPDATE typed_agent_logs SET records = (SELECT count(*) FROM typed_agent_records)",
    );
    count.execute(&mut *transaction).await?;
    transaction.commit().await?;

    let region = Region::new(ALLOCATOR);
    let messages = store.conversation("chat").await?.messages();
    let allocated = region.change().bytes_allocated;
    assert_eq!(messages.len(), turns * 4);
    assert_eq!(messages[turns * 4 - 2].results()[0].id, format!("call_{turns}"));
    Ok(allocated)
}

#[tokio::test]
async fn loading_grows_in_step_with_the_conversation() -> Result<()> {
    let (short, long) = (cost_of_loading(200).await?, cost_of_loading(2000).await?);
    assert!(long < short * 15, "{short} bytes for 200 turns, and {long} for 2,000");
    Ok(())
}
