#![allow(unused)]
use typed_agent::{agent, tool, toolset};
struct Files;
#[toolset]
impl Files {
    /** Root. */
    #[tool]
    fn root(&self) -> u8 {
        1
    }
}
#[agent(
    tools = [Files::root], // here
)]
struct A;
fn main() {}
