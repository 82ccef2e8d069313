use serde::{Deserialize, Serialize};
use typed_agent::{agent, workflow};

#[derive(Clone, Serialize, Deserialize)]
struct Post {
    topics: Vec<String>,
    topic: Option<String>,
    draft: Option<String>,
    drafts: Vec<u32>,
}

#[agent(state = Post, output_key = draft, instructions = "Write about {topic}.")]
struct Writer;

#[workflow(state = Post, steps = [
    map(over = topics, item = topic, result = draft, into = drafts, limit = 2, steps = [Writer]), // here
])]
struct Publish;

fn main() {}
