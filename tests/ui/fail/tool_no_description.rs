use typed_agent::{agent, tool};

#[tool]
fn look_up(id: u32) -> u32 { // here
    id
}

// Neither of these reports anything more.
#[agent(tools = [look_up])]
struct Support;

fn main() {
    look_up(1);
}
