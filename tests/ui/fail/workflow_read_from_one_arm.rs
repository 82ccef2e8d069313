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

fn has_topic(post: &Post) -> bool {
    !post.topic.is_empty()
}

#[workflow(state = Post, steps = [
    branch(when = has_topic, then = Writer),
    Reviewer, // here
])]
struct Publish;

fn main() {}
