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

fn is_long(text: &str) -> bool {
    text.len() > 80
}

#[workflow(state = Post, steps = [
    branch(when = is_long, then = Writer), // here
])]
struct Publish;

fn main() {}
