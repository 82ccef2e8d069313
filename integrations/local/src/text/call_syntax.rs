//! Finds out how a model calls tools, by having its template write a call.

use serde_json::json;

use super::{ChatTemplate, Conversation, Vocabulary};

const NAME: &str = "probe_name";
const ARGUMENTS: &str = r#"{"probe_key": 1}"#;

/// What stands around a call's name and its JSON arguments. For Granite and Qwen, with `^` between
/// the fields:
///
/// `<tool_call>^\n{"name": "^get_order^", "arguments": ^{"id": 7}^}\n^</tool_call>`
pub(crate) struct CallSyntax {
    /// The control token with which the model begins a call.
    pub opening: u32,
    pub opening_text: String,
    pub before_name: String,
    pub before_arguments: String,
    pub after_arguments: String,
}

fn probe() -> Conversation {
    let function = json!({"name": NAME, "description": "A probe.", "parameters": {"type": "object", "properties": {}}});
    let tools = vec![json!({"type": "function", "function": function})];
    Conversation { messages: vec![json!({"role": "user", "content": "Go."})], tools }
}

/// Whether the template shows tools to the model, which was then trained on them.
pub(crate) fn takes_tools(template: &ChatTemplate) -> bool {
    template.render(&probe(), true).is_ok_and(|prompt| prompt.contains(NAME))
}

impl CallSyntax {
    /// `None` if calls begin with no token of their own, or hold no JSON. They are then read from
    /// the text, unconstrained.
    pub(crate) fn of(template: &ChatTemplate, vocabulary: &Vocabulary) -> Option<Self> {
        let mut conversation = probe();
        let call = json!({"id": "probe0000", "type": "function", "function": {"name": NAME, "arguments": {"probe_key": 1}}});
        conversation
            .messages
            .push(json!({"role": "assistant", "content": "", "tool_calls": [call]}));
        let rendered = template.render(&conversation, false).ok()?;
        let (before, rest) = rendered.rsplit_once(NAME)?;
        let (before_arguments, after) = rest.split_once(ARGUMENTS)?;
        let (opening, place) = vocabulary.controls_in(before).last()?;
        let opening_text = &before[place.clone()];
        let end =
            vocabulary.controls_in(after).next().map_or(after.len(), |(_, place)| place.start);
        let is_plain = !before_arguments.is_empty()
            && vocabulary.controls_in(before_arguments).next().is_none();
        (is_plain && opening_text.to_lowercase().contains("call")).then(|| Self {
            opening,
            opening_text: opening_text.to_owned(),
            before_name: before[place.end..].to_owned(),
            before_arguments: before_arguments.to_owned(),
            after_arguments: after[..end].to_owned(),
        })
    }
}
