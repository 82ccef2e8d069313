use typed_agent::agent;

struct Order;

#[agent(
    required_tools = [Order], // here
)]
struct Support;

fn main() {
    let _ = Support::build();
}
