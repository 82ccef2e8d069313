#![allow(unused)]
use typed_agent::agent;
use typed_agent::testing::AutoModel;
// `all()` stands for `feature = "agent"`, turned on.
pub struct Client;
#[cfg_attr(all(), typed_agent::toolset)]
impl Client {
    /// Lists.
    #[cfg_attr(all(), typed_agent::tool)]
    pub fn list(&self) -> u8 {
        1
    }
}
#[agent(tools = [Client])]
struct A;
#[test]
fn works() {
    let agent = A::builder().model(AutoModel::new()).build().unwrap();
    agent.run_with("Hello", ()).blocking().unwrap();
}
