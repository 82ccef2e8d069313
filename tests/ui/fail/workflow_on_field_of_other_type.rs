use serde::{Deserialize, Serialize};
use typed_agent::{agent, workflow};

#[derive(Clone, Serialize, Deserialize)]
struct Post {
    topic: String,
    draft: Option<String>,
}

#[agent(state = Post, output_key = draft)]
struct Writer;

#[workflow(state = Post, steps = [
    on(field = topic, step = Writer), // here
])]
struct Publish;

fn main() {}
