use serde::{Deserialize, Serialize};
use typed_agent::{agent, workflow};

#[derive(Clone, Serialize, Deserialize)]
struct Post {
    topic: String,
    draft: Option<String>,
    review: Option<String>,
}

struct Invoice;

#[agent(state = Invoice)]
struct Biller;

#[workflow(state = Post, steps = [
    Biller, // here
])]
struct Publish;

fn main() {}
