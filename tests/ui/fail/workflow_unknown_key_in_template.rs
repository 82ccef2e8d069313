use serde::{Deserialize, Serialize};
use typed_agent::{agent, workflow};

#[derive(Clone, Serialize, Deserialize)]
struct Post {
    topic: String,
    draft: Option<String>,
    review: Option<String>,
}

#[agent(state = Post, instructions = "Write about {topik}.")] // here
struct Writer;

#[workflow(state = Post, steps = [
    Writer,
])]
struct Publish;

fn main() {}
