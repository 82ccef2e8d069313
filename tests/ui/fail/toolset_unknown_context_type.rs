#![allow(unused)]
struct Notes;

#[typed_agent::toolset]
impl Notes {
    /// Saves a note.
    #[tool]
    fn add(&self, ctx: &typed_agent::RunContext<Shp>) {} // here
}

fn main() {}
