#![allow(unused)]
use schemars::JsonSchema;
use serde::Deserialize;
use typed_agent::agent;
use typed_agent::testing::AutoModel;
#[agent(output = T, instructions = "Extract the data.")]
struct Extractor<T: serde::de::DeserializeOwned + JsonSchema + Send + 'static>(
    std::marker::PhantomData<T>,
);
#[derive(Debug, Deserialize, JsonSchema)]
struct Person {
    name: String,
}
#[test]
fn works() {
    let agent = Extractor::<Person>::builder().model(AutoModel::new()).build().unwrap();
    agent.run_with("Hello", ()).blocking().unwrap();
}
