use typed_agent::toolset;

#[toolset] // here
fn count() {}

fn main() {}
