#![allow(unused)]
use serde_json::json;
use typed_agent::model::Response;
use typed_agent::testing::ScriptedModel;
use typed_agent::{ModelRetry, agent, tool};
#[derive(Debug, thiserror::Error)]
enum Error {
    #[error(transparent)]
    Retry(#[from] ModelRetry),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}
/// Gets a row.
#[tool]
async fn get(id: u32) -> Result<String, Error> {
    Err(ModelRetry::new("No such row."))?
}
#[agent(tools = [get])]
struct A;
#[test]
fn works() {
    let model =
        ScriptedModel::new([Response::call("get", json!({"id": 1})), Response::text("sorry")]);
    let run = A::builder().model(model).build().unwrap().run("hi").blocking();
    assert_eq!(run.expect("a ModelRetry goes back to the model").output, "sorry");
}
