use serde::{Deserialize, Serialize};
use typed_agent::{agent, workflow};

#[derive(Clone, Serialize, Deserialize)]
struct Post {
    topic: String,
    draft: Option<String>,
    review: Option<String>,
}

#[agent(state = Post, output_key = darft)] // here
struct Writer;

#[agent(state = Post, instructions = "Review {draft?}.")]
struct Reviewer;

#[workflow(state = Post, steps = [
    Writer,
    Reviewer,
])]
struct Publish;

fn main() {}
