use serde::{Deserialize, Serialize};
use typed_agent::{RunContext, step, workflow};

#[derive(Clone, Serialize, Deserialize)]
struct Post {
    topic: String,
    draft: Option<String>,
    review: Option<String>,
}

struct Db;

#[step(state = Post)]
fn save(_ctx: RunContext<Db>) {}

#[workflow(state = Post, steps = [
    save, // here
])]
struct Publish;

fn main() {}
