//! Updates as the page reads them: as they are, with costs and with the text's Markdown parsed.

use std::collections::HashMap;

use serde_json::json;

use super::markdown;
use crate::feed::Pace;
use crate::sse::{Encoder, Frames};
use crate::update::{Scoped, Update};

/// The text that each agent is writing, by the id of its call or step.
#[derive(Default)]
pub(super) struct Entries(HashMap<Option<String>, (String, Pace)>);

impl Encoder for Entries {
    fn encode(&mut self, scoped: Scoped, out: &mut Frames) {
        let writer = scoped.agents.last().map(|agent| agent.id.clone());
        let formatted = |text: &str| {
            let update = json!({"type": "markdown", "data": markdown::tokens(text)});
            json!({"agents": scoped.agents, "at": scoped.at, "update": update})
        };
        let mut entry = json!(scoped);
        match &scoped.update {
            Update::Text(more) => {
                let (text, pace) = self.0.entry(writer).or_default();
                *text += more;
                return out.push(if pace.is_due_after(more.len()) {
                    formatted(text)
                } else {
                    entry
                });
            }
            Update::RequestEnded { usage, .. }
            | Update::Finished { usage, .. }
            | Update::Paused { usage, .. } => {
                entry["update"]["data"]["usage"]["cost"] = usage.cost().into();
            }
            _ => {}
        }
        // Any other update ends the agent's block of text.
        if let Some((text, _)) = self.0.remove(&writer) {
            out.push(formatted(&text));
        }
        if scoped.update.is_end() {
            self.0.clear();
        }
        out.push(entry);
    }
}
