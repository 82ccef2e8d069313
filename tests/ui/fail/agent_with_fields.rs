use typed_agent::agent;

#[agent]
struct Support { team: String } // here

fn main() {}
