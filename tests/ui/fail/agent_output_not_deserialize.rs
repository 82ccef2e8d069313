use schemars::JsonSchema;
use typed_agent::agent;

#[derive(JsonSchema)]
struct Answer;

#[agent(
    retries = 2,
    output = Answer, // here
)]
struct Support;

fn main() {
    let _ = Support::build();
}
