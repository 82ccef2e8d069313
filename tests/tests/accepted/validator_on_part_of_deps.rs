#![allow(unused)]
use typed_agent::testing::AutoModel;
use typed_agent::{ModelRetry, Provides, RunContext, agent, tool};
struct Db(u32);
fn exists(ctx: &RunContext<Db>, id: u32) -> Result<u32, ModelRetry> {
    Ok(id)
}
/// Counts.
#[tool]
fn count(ctx: &RunContext<Db>) -> u32 {
    ctx.deps.0
}
#[derive(Provides)]
struct Deps {
    #[provides]
    db: Db,
    user: String,
}
#[agent(deps = Deps, output = u32, tools = [count], validators = [exists])]
struct A;
#[test]
fn works() {
    let agent = A::builder().model(AutoModel::new()).build().unwrap();
    agent.run_with("Hello", Deps { db: Db(1), user: "a".into() }).blocking().unwrap();
}
