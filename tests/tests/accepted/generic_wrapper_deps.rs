#![allow(unused)]
use typed_agent::testing::AutoModel;
use typed_agent::{RunContext, agent, tool};
trait Backend: Send + Sync + 'static {
    fn rows(&self) -> u32;
}
struct Pg;
impl Backend for Pg {
    fn rows(&self) -> u32 {
        1
    }
}
struct Deps<B> {
    backend: B,
}
/// Counts.
#[tool]
fn count<B: Backend>(ctx: &RunContext<Deps<B>>) -> u32 {
    ctx.deps.backend.rows()
}
#[agent(deps = Deps<Pg>, tools = [count])]
struct A;
#[test]
fn works() {
    let agent = A::builder().model(AutoModel::new()).build().unwrap();
    agent.run_with("Hello", Deps { backend: Pg }).blocking().unwrap();
}
