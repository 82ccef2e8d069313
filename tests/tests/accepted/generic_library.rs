#![allow(unused)]
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::marker::PhantomData;
use typed_agent::{ModelRetry, RunContext, ToolError, agent, step, tool, workflow};

pub trait Backend: Send + Sync + 'static {
    fn dialect(&self) -> &str;
    fn query(&self, sql: &str) -> impl Future<Output = std::io::Result<Vec<String>>> + Send;
}
pub struct Sql<B> {
    pub backend: B,
    pub max_rows: usize,
}

/// Runs a SELECT.
#[tool]
pub async fn query<B: Backend>(
    ctx: &RunContext<Sql<B>>,
    sql: &str,
) -> std::io::Result<Vec<String>> {
    ctx.deps.backend.query(sql).await
}

#[agent(deps = Sql<B>, output = T, tools = [query], instructions = "Answer from the database. At most {max_rows} rows.")]
pub struct Analyst<B: Backend, T: DeserializeOwned + JsonSchema + Send + 'static>(
    PhantomData<(B, T)>,
);

#[derive(Clone, Serialize, Deserialize)]
pub struct Job<T> {
    pub rows: Option<Vec<String>>,
    pub sql: String,
    pub answer: Option<T>,
}

#[step(state = Job<T>, writes = [rows])]
pub async fn execute<B: Backend, T>(
    ctx: &RunContext<Sql<B>>,
    sql: &str,
) -> std::io::Result<Vec<String>> {
    ctx.deps.backend.query(sql).await
}

#[workflow(state = Job<T>, deps = Sql<B>, steps = [execute])]
pub struct Report<B, T>(PhantomData<(B, T)>);
