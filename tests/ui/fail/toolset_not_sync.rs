#![allow(unused)]
struct Notes(std::cell::RefCell<Vec<String>>);

#[typed_agent::toolset]
impl Notes { // here
    /// Saves a note.
    #[tool]
    fn add(&self, note: String) {}

    /// Counts the notes.
    #[tool]
    async fn count(&self) {}
}

#[typed_agent::agent(tools = [Notes(Default::default())])]
struct Secretary;

fn main() {}
