#![allow(unused)]
use schemars::JsonSchema;
use typed_agent::testing::AutoModel;
use typed_agent::{agent, tool, toolset};
struct Repo<T>(std::sync::Mutex<Vec<T>>);
#[toolset]
impl<T: serde::de::DeserializeOwned + JsonSchema + Send + Sync + 'static> Repo<T> {
    /// Saves items.
    #[tool]
    fn save(&self, #[serde(default)] items: Vec<T>) {
        self.0.lock().unwrap().extend(items)
    }
}
#[agent(tools = [Repo::<u8>(Default::default())])]
struct A;
#[test]
fn works() {
    let agent = A::builder().model(AutoModel::new()).build().unwrap();
    agent.run_with("Hello", ()).blocking().unwrap();
}
