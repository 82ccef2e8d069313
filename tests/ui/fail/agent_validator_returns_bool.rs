use typed_agent::{RunContext, agent};

async fn check(_ctx: RunContext, answer: String) -> bool {
    answer.is_empty()
}

#[agent(
    validators = [check], // here
)]
struct Support;

fn main() {
    let _ = Support::build();
}
