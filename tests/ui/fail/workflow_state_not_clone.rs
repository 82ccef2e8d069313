use typed_agent::workflow;

struct Post;

#[workflow(
    state = Post, // here
    steps = [],
)]
struct Publish;

fn main() {}
