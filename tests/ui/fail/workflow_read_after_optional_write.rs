use serde::{Deserialize, Serialize};
use typed_agent::{agent, step, workflow};

#[derive(Clone, Serialize, Deserialize)]
struct Post {
    topic: String,
    draft: Option<String>,
    review: Option<String>,
}

#[agent(state = Post, output_key = draft, instructions = "Write about {topic}.")]
struct Writer;

#[agent(state = Post, output_key = review, instructions = "Review {draft}.")]
struct Reviewer;

#[step(state = Post, writes = [draft?])]
fn clear() -> Option<String> {
    None
}

#[workflow(state = Post, steps = [
    Writer,
    clear,
    Reviewer, // here
])]
struct Publish;

fn main() {}
