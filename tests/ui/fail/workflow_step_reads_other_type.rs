use serde::{Deserialize, Serialize};
use typed_agent::{step, workflow};

#[derive(Clone, Serialize, Deserialize)]
struct Post {
    topic: String,
    draft: Option<String>,
    review: Option<String>,
}

#[step(state = Post)]
fn count(topic: &u32) { // here
    println!("{topic}");
}

#[workflow(state = Post, steps = [
    count,
])]
struct Publish;

fn main() {}
