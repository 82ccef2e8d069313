#![allow(unused)]
struct Notes;

#[typed_agent::toolset]
impl Notes {
    /// Saves a note.
    #[tool]
    fn add<T: ToString>(&self, note: T) {} // here
}

fn main() {}
