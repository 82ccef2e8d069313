use typed_agent::agent;

struct Ledger;

#[agent(deps = Ledger)]
struct Billing;

#[agent(handoffs = [Billing])] // here
struct Triage;

fn main() {}
