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

#[step(state = Post)]
fn show(draft: &str) {
    println!("{draft}");
}

#[workflow(state = Post, steps = [
    show, // here
    Writer,
])]
struct Publish;

fn main() {}
