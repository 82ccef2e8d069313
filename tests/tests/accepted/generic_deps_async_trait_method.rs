#![allow(unused)]
use serde::Serialize;
use typed_agent::testing::AutoModel;
use typed_agent::{RunContext, agent, tool};
trait Backend: Send + Sync + 'static {
    type Row: Serialize + Send;
    type Error: std::error::Error + Send + Sync + 'static;
    fn query(&self, sql: &str) -> impl Future<Output = Result<Vec<Self::Row>, Self::Error>> + Send;
}
struct Pg;
impl Backend for Pg {
    type Row = u8;
    type Error = std::io::Error;
    async fn query(&self, _: &str) -> Result<Vec<u8>, std::io::Error> {
        Ok(vec![1])
    }
}
/// Runs a query.
#[tool]
async fn query<B: Backend>(ctx: RunContext<B>, sql: &str) -> Result<Vec<B::Row>, B::Error> {
    ctx.deps.query(sql).await
}
#[agent(deps = Pg, tools = [query])]
struct A;
#[test]
fn works() {
    let agent = A::builder().model(AutoModel::new()).build().unwrap();
    agent.run_with("Hello", Pg).blocking().unwrap();
}
