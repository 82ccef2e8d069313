use serde::{Deserialize, Serialize};
use typed_agent::{step, workflow};

#[derive(Clone, Serialize, Deserialize)]
struct Post {
    topic: String,
    draft: Option<String>,
    review: Option<String>,
}

#[step(state = Post)]
fn shout(topic: &mut String) { // here
    topic.push('!');
}

#[workflow(state = Post, steps = [
    shout,
])]
struct Publish;

fn main() {}
