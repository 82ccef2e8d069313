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

#[agent(state = Post, output_key = review, instructions = "Review {draft}.")]
struct Reviewer;

#[workflow(state = Post, steps = [
    Reviewer, // here
    Writer,
])]
struct Publish;

fn main() {}
