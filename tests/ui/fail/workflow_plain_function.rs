use serde::{Deserialize, Serialize};
use typed_agent::workflow;

#[derive(Clone, Serialize, Deserialize)]
struct Post {
    topic: String,
    draft: Option<String>,
    review: Option<String>,
}

fn save() {}

#[workflow(state = Post, steps = [
    save, // here
])]
struct Publish;

fn main() {}
