use serde::Deserialize;
use typed_agent::agent;

#[derive(Deserialize)]
struct Answer;

#[agent(
    retries = 2,
    output = Answer, // here
)]
struct Support;

fn main() {
    let _ = Support::build();
}
