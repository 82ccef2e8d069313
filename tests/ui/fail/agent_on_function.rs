use typed_agent::agent;

#[agent] // here
fn support() {}

fn main() {}
