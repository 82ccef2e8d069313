use typed_agent::agent;

#[agent(
    prompt = "Hello", // here
)]
struct Greeter;

fn main() {}
