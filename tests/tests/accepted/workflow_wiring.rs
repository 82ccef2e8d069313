use serde::{Deserialize, Serialize};
use typed_agent::workflow::Outcome;
use typed_agent::{agent, step, workflow};

#[derive(Clone, Serialize, Deserialize)]
struct Post {
    topic: Option<String>,
    draft: Option<String>,
    review: Option<String>,
}

#[agent(state = Post, output_key = draft, instructions = "Write about {topic}. {review?}")]
struct Writer;

#[agent(state = Post, output_key = review, instructions = "Review {draft}.")]
struct Reviewer;

#[step(state = Post)]
async fn leave(review: &Option<String>) -> Outcome {
    if review.is_some() { Outcome::new(()).exit_loop() } else { Outcome::new(()) }
}

fn is_new(post: &Post) -> bool {
    post.review.is_none()
}

#[workflow(state = Post, given = [topic], steps = [branch(when = is_new, then = Writer, otherwise = [Writer]), Reviewer])]
struct BothArmsWrite;

#[workflow(state = Post, given = [topic], steps = [repeat(max = 2, steps = [Writer, leave]), Reviewer])]
struct WrittenBeforeTheExit;

#[workflow(state = Post, given = [topic], steps = [repeat(max = 2, steps = parallel(leave, Writer)), Reviewer])]
struct SiblingsFinish;

#[workflow(state = Post, given = [topic], steps = [BothArmsWrite, parallel(Writer, Reviewer)])]
struct Nested;
