use serde::{Deserialize, Serialize};
use typed_agent::{agent, workflow};

#[derive(Clone, Serialize, Deserialize)]
struct Post {
    topic: String,
    draft: Option<String>,
    review: Option<String>,
}

#[agent(state = Post, output_key = draft, instructions = "Follow {review}.")]
struct Writer;

#[agent(state = Post, output_key = review, instructions = "Review {draft}.")]
struct Reviewer;

#[workflow(state = Post, steps = [
    repeat(max = 3, steps = [
        Writer, // here
        Reviewer,
    ]),
])]
struct Publish;

fn main() {}
