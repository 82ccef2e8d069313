use serde::{Deserialize, Serialize};
use typed_agent::{agent, workflow};

#[derive(Clone, Serialize, Deserialize)]
struct Post {
    topic: String,
    draft: Option<String>,
    review: Option<String>,
}

#[agent(state = Post, output_key = draft, instructions = "Write about {topic}.")]
struct Writer;

#[workflow(state = Post, steps = [
    repeat(steps = [Writer]), // here
])]
struct Publish;

fn main() {}
