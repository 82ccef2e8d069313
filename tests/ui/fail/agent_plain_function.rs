use typed_agent::agent;

fn add(a: i64, b: i64) -> i64 {
    a + b
}

#[agent(
    tools = [add], // here
)]
struct Support;

fn main() {
    let _ = Support::build();
}
