//! A terminal chat with an agent that keeps a shopping list, and asks before it empties it.
//!
//! ```text
//! cargo run -p typed-agent-service-examples --bin chat
//! ```

use std::sync::Mutex;

use typed_agent::{agent, toolset};

#[derive(Default)]
struct List(Mutex<Vec<String>>);

#[toolset]
impl List {
    /// Adds an item, and returns the whole list.
    #[tool]
    fn add_item(&self, item: String) -> Vec<String> {
        let mut items = self.0.lock().unwrap();
        items.push(item);
        items.clone()
    }

    /// Removes every item.
    #[tool(approval)]
    fn empty_list(&self) -> String {
        format!("Items removed: {}", self.0.lock().unwrap().drain(..).count())
    }
}

#[agent(tools = [List::default()], instructions = "You keep the user's shopping list. Be brief.")]
struct Shopper;

fn main() -> anyhow::Result<()> {
    let agent = Shopper::builder().model(typed_agent_service_examples::model()).build()?;
    agent.chat().blocking()?;
    Ok(())
}
