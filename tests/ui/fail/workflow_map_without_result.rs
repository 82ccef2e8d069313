use serde::{Deserialize, Serialize};
use typed_agent::workflow;

#[derive(Clone, Serialize, Deserialize)]
struct Post {
    topics: Vec<String>,
    topic: Option<String>,
    draft: Option<String>,
    drafts: Vec<String>,
}

#[workflow(state = Post, steps = [
    map(over = topics, item = topic, result = draft, into = drafts, limit = 2, steps = []), // here
])]
struct Publish;

fn main() {}
