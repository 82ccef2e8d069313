use typed_agent::agent;

#[agent(
    tools = ["add"], // here
)]
struct Support;

fn main() {
    let _ = Support::build();
}
