use typed_agent::{agent, tool};

/// Counts.
#[tool]
async fn count(text: String) -> usize {
    text.len()
}

#[agent(output = bool, output_tools = [count])] // here
struct Counter;

fn main() {}
