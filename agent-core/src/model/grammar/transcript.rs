//! The conversation as plain user and assistant text, for a model that knows no tool messages.

use serde_json::value::RawValue;

use super::menu::{ARGUMENTS, FUNCTION, Menu};
use crate::output::is_output_tool;
use crate::text::quote;
use crate::tool::or_empty_object;
use crate::{Message, ToolCall, ToolResult};

pub(super) fn flatten(messages: &[Message], menu: Option<&Menu>) -> Vec<Message> {
    let is_bare = menu.is_none_or(|menu| menu.only_output().is_some());
    let write_call = |call: &ToolCall| match or_empty_object(&call.arguments) {
        arguments if is_bare && is_output_tool(&call.name) => arguments.to_owned(),
        arguments => format!("{{\"{FUNCTION}\": {}, \"{ARGUMENTS}\": {arguments}}}", quote(&call.name)),
    };
    let mut flat = Vec::new();
    for (index, message) in messages.iter().enumerate() {
        match message {
            Message::Assistant { .. } if message.calls().next().is_some() => {
                flat.push(Message::assistant(message.calls().map(write_call).collect::<Vec<_>>().join("\n")));
            }
            Message::Assistant { .. } => flat.push(Message::assistant(message.text())),
            Message::Tool { results } => {
                let shown = results.iter().filter(|result| result.is_error || !is_output_tool(&result.name));
                let mut text = shown.map(write_result).collect::<Vec<_>>().join("\n\n");
                if index + 1 == messages.len() && results.iter().all(|result| !result.is_error) {
                    text.extend(menu.map(Menu::reminder));
                }
                flat.extend((!text.is_empty()).then(|| Message::user(text)));
            }
            Message::Correction { text } => flat.push(Message::user(text)),
            Message::User { .. } => flat.push(message.clone()),
        }
    }
    flat
}

fn write_result(ToolResult { name, content, is_error, .. }: &ToolResult) -> String {
    match serde_json::from_str::<Vec<&RawValue>>(content) {
        _ if *is_error && is_output_tool(name) => content.clone(),
        _ if *is_error => format!("{name} failed: {content}"),
        // Small models cannot count.
        Ok(items) => format!("{name} returned a list of {} items:\n{}", items.len(), spaced(content)),
        Err(_) if serde_json::from_str::<&RawValue>(content).is_ok() => {
            format!("{name} returned:\n{}", spaced(content))
        }
        Err(_) => format!("{name} returned:\n{content}"),
    }
}

/// Compact JSON with a space after each `:` and `,`. Its values then split into the same tokens
/// as in the model's own JSON, and are copied intact.
fn spaced(json: &str) -> String {
    let (mut spaced, mut in_string, mut is_escaped) = (String::new(), false, false);
    for character in json.chars() {
        if in_string || !character.is_whitespace() {
            spaced.push(character);
        }
        match character {
            '"' if !is_escaped => in_string = !in_string,
            ':' | ',' if !in_string => spaced.push(' '),
            _ => {}
        }
        is_escaped = character == '\\' && !is_escaped;
    }
    spaced
}
