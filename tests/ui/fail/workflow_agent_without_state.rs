use serde::{Deserialize, Serialize};
use typed_agent::{agent, workflow};

#[derive(Clone, Serialize, Deserialize)]
struct Post {
    topic: String,
    draft: Option<String>,
    review: Option<String>,
}

#[agent]
struct Writer;

#[workflow(state = Post, steps = [
    Writer, // here
])]
struct Publish;

fn main() {}
