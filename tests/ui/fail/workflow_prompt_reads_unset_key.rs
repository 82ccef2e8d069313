use serde::{Deserialize, Serialize};
use typed_agent::{agent, workflow};

#[derive(Clone, Serialize, Deserialize)]
struct Post {
    topic: String,
    draft: Option<String>,
}

#[agent(state = Post, prompt = "Shorten {draft}")]
struct Editor;

#[workflow(state = Post, steps = [
    Editor, // here
])]
struct Publish;

fn main() {}
