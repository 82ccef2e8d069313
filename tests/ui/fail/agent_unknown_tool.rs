use typed_agent::agent;

#[agent(
    tools = [subtract], // here
)]
struct Support;

fn main() {
    let _ = Support::build();
}
