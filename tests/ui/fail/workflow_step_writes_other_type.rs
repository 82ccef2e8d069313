use serde::{Deserialize, Serialize};
use typed_agent::{step, workflow};

#[derive(Clone, Serialize, Deserialize)]
struct Post {
    topic: String,
    draft: Option<String>,
    review: Option<String>,
}

#[step(state = Post, writes = [review])] // here
fn count(topic: &str) -> usize {
    topic.len()
}

#[workflow(state = Post, steps = [
    count,
])]
struct Publish;

fn main() {}
