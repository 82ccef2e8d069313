use typed_agent::agent;

#[agent(output = u32)]
struct Billing;

#[agent(deps = String, handoffs = [Billing])] // here
struct Triage;

fn main() {}
