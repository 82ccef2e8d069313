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

#[step(state = Post)]
fn leave() -> workflow::Outcome {
    workflow::Outcome::new(()).exit_loop()
}

#[workflow(state = Post, steps = [
    repeat(max = 3, steps = [leave, Writer]),
    Reviewer, // here
])]
struct Publish;

fn main() {}
