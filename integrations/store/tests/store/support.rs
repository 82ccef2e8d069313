//! An empty database for each test, and the agent that most tests use.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use serde_json::json;
use sqlx::{AnyConnection, AssertSqlSafe, Connection};
use tempfile::TempDir;
use typed_agent::model::Response;
use typed_agent::testing::FunctionModel;
use typed_agent::{Agent, ErrorKind, Message, RunContext, agent, tool};
use typed_agent_store::{Store, StoreError};

pub struct Place {
    pub url: String,
    folder: TempDir,
}

impl Place {
    pub fn sqlite() -> Result<Self> {
        let folder = TempDir::new()?;
        Ok(Self { url: format!("sqlite://{}", folder.path().join("test.db").display()), folder })
    }

    #[cfg(feature = "postgres")]
    pub async fn postgres(test: &str) -> Result<Self> {
        let server = std::env::var("TEST_POSTGRES_URL")?;
        let schema = format!("test_{:x}", crc32fast::hash(test.as_bytes()));
        let place = Self {
            url: format!("{server}?options[search_path]={schema}"),
            folder: TempDir::new()?,
        };
        place
            .execute(&format!("DROP SCHEMA IF EXISTS {schema} CASCADE; CREATE SCHEMA {schema}"))
            .await?;
        Ok(place)
    }

    pub async fn open(&self) -> Result<Store, StoreError> {
        open(&self.url).await
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    async fn connect(&self) -> Result<AnyConnection> {
        sqlx::any::install_default_drivers();
        Ok(AnyConnection::connect(&self.url).await?)
    }

    pub async fn execute(&self, sql: &str) -> Result<()> {
        sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut self.connect().await?).await?;
        Ok(())
    }

    /// The body of every record.
    pub async fn bodies(&self) -> Result<Vec<String>> {
        let query =
            sqlx::query_scalar("SELECT body FROM typed_agent_records ORDER BY log, position");
        Ok(query.fetch_all(&mut self.connect().await?).await?)
    }
}

pub async fn open(url: &str) -> Result<Store, StoreError> {
    #[cfg(feature = "postgres")]
    if url.starts_with("postgres") {
        return Store::postgres(url).await;
    }
    Store::sqlite(url.trim_start_matches("sqlite://")).await
}

pub fn is_conflict(error: &(dyn std::error::Error + 'static)) -> bool {
    matches!(StoreError::of(error), Some(StoreError::Conflict(_)))
}

/// The refunds that were paid.
#[derive(Clone, Default)]
pub struct Till(Arc<Mutex<Vec<u32>>>);

impl Till {
    pub fn pay(&self, cents: u32) {
        self.0.lock().unwrap().push(cents);
    }

    pub fn paid(&self) -> Vec<u32> {
        self.0.lock().unwrap().clone()
    }
}

/// Pays money back.
#[tool(approval)]
pub async fn refund(ctx: RunContext<Till>, cents: u32) -> String {
    ctx.deps.pay(cents);
    format!("paid {cents}")
}

#[agent(deps = Till, tools = [refund])]
struct Clerk;

/// Calls `refund` if asked to, and otherwise repeats the last message.
pub fn clerk_model() -> FunctionModel {
    FunctionModel::new(|request| {
        match request.messages().last().map(Message::text).unwrap_or_default() {
            text if text == "Refund me." => Ok(Response::call("refund", json!({ "cents": 500 }))),
            text => Ok(Response::text(format!("Heard: {text}"))),
        }
    })
}

pub fn clerk() -> Agent<Till> {
    Clerk::builder().model(clerk_model()).build().unwrap()
}

pub async fn say(store: &Store, id: &str, prompt: &str) -> Result<String, typed_agent::Error> {
    Ok(store
        .conversation(id)
        .await?
        .start(clerk().run_with(prompt, Till::default()))?
        .await?
        .output)
}

/// Leaves a conversation waiting for approval, and returns the call's id.
pub async fn ask_for_refund(store: &Store, id: &str) -> Result<String> {
    assert_eq!(say(store, id, "Refund me.").await.unwrap_err().kind(), ErrorKind::Paused);
    Ok(store.conversation(id).await?.pending().remove(0).call.id)
}
