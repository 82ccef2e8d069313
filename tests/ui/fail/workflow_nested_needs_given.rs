use serde::{Deserialize, Serialize};
use typed_agent::{agent, workflow};

#[derive(Clone, Serialize, Deserialize)]
struct Post {
    topic: String,
    draft: Option<String>,
    review: Option<String>,
}

#[agent(state = Post, output_key = review, instructions = "Review {draft}.")]
struct Reviewer;

#[workflow(state = Post, given = [draft], steps = [Reviewer])]
struct Review;

#[workflow(state = Post, steps = [
    Review, // here
])]
struct Publish;

fn main() {}
