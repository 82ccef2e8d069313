#![allow(unused)]
use std::sync::Arc;
use typed_agent::testing::AutoModel;
use typed_agent::{agent, tool, toolset};
#[derive(Default)]
struct Notes(std::sync::Mutex<Vec<String>>);
#[toolset]
impl Notes {
    /** Saves. */
    #[tool]
    fn add(&self, text: String) {
        self.0.lock().unwrap().push(text)
    }
}
#[test]
fn works() {
    let notes = Arc::new(Notes::default());
    let agent = typed_agent::Agent::<(), String>::builder()
        .model(AutoModel::new())
        .tool(notes.clone())
        .build()
        .unwrap();
    agent.run("x").blocking().unwrap();
    assert_eq!(notes.0.lock().unwrap().len(), 1);
}
