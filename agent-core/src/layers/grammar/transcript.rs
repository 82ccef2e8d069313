//! The conversation, rewritten for a request that lacks some or all of its tools.

use std::fmt::Write;

use serde_json::value::RawValue;

use super::listed::{NO_CALL, PICK_AGAIN};
use crate::decode::{Json, parse_whole};
use crate::model::is_output_tool;
use crate::{Content, Message, Part, ToolCall, ToolResult};

/// Calls of output tools become the JSON that they held, and their refusals become notes.
/// Results get the spaces that a model's own JSON has.
pub(super) fn with_outputs_as_text(messages: &[Message]) -> Vec<Message> {
    let mut rewritten = messages.to_vec();
    for message in &mut rewritten {
        match message {
            Message::Assistant { parts, .. } => parts.iter_mut().for_each(|part| match part {
                Part::Call(call) if is_output_tool(&call.name) => {
                    *part = Part::text(&call.arguments)
                }
                _ => {}
            }),
            Message::Tool { results } => {
                let refusal =
                    results.iter().find(|result| is_output_tool(&result.name) && result.is_error);
                let refusal =
                    refusal.map(|result| Message::Correction { text: result.content.clone() });
                results.retain(|result| !is_output_tool(&result.name));
                results.iter_mut().for_each(|result| result.content = spaced(&result.content));
                if let Some(refusal) = refusal.filter(|_| results.is_empty()) {
                    *message = refusal;
                }
            }
            _ => {}
        }
    }
    rewritten.retain(|message| !matches!(message, Message::Tool { results } if results.is_empty()));
    rewritten
}

/// User and assistant text alone, in which calls and their results are lines of the user's message.
///
/// A model that sees a call among its own turns writes that call again, whatever it is asked.
pub(super) fn folded(messages: &[Message]) -> Vec<Message> {
    let messages = with_outputs_as_text(messages);
    let mut folded = Vec::new();
    for (place, message) in messages.iter().enumerate() {
        let next = messages.get(place + 1);
        match message {
            Message::User { content } => add_for_user(&mut folded, content.clone()),
            Message::Assistant { .. } if message.calls().next().is_some() => {
                let lines =
                    message.calls().zip(next.map_or(&[][..], Message::results)).map(describe_call);
                add_text(&mut folded, lines.collect::<Vec<_>>().join("\n"));
            }
            // Remarks that were only a step on the way to the output.
            Message::Assistant { .. } if next.is_some_and(is_routing_note) => {}
            Message::Assistant { .. } => folded.push(Message::assistant(message.text())),
            Message::Correction { text } if !is_routing_note(message) => {
                add_text(&mut folded, text.clone())
            }
            _ => {}
        }
    }
    folded
}

/// A note that only tells the layer what to ask next.
fn is_routing_note(message: &Message) -> bool {
    let Some(text) = super::note_in(message) else { return false };
    [super::ASK_FOR_OUTPUT, NO_CALL].contains(&text)
        || text.starts_with(PICK_AGAIN)
        || super::steps::is_own_note(text)
}

/// Adds to the last message if it is the user's, since many templates want the roles to alternate.
pub(super) fn add_text(messages: &mut Vec<Message>, text: String) {
    add_for_user(messages, vec![Content::Text(text)]);
}

fn add_for_user(messages: &mut Vec<Message>, more: Vec<Content>) {
    match messages.last_mut() {
        Some(Message::User { content }) => content.extend(more),
        _ => messages.push(Message::User { content: more }),
    }
}

fn describe_call((call, result): (&ToolCall, &ToolResult)) -> String {
    let mut line = call.name.clone();
    // A model copies made-up arguments from here into its answer.
    let arguments = parse_whole(&call.arguments).filter(|_| !super::grounding::is_refusal(result));
    for (index, (name, value)) in arguments.iter().flat_map(Json::entries).enumerate() {
        let value = value.to_plain();
        let _ = write!(line, "{} {name} {value}", if index == 0 { " for" } else { "," });
    }
    format!("{line} {}: {}", if result.is_error { "failed" } else { "returned" }, result.content)
}

/// JSON with a space after each `:` and `,`, and any other text as it is. Values then split into
/// the same tokens as in the model's own JSON, and are copied intact.
fn spaced(text: &str) -> String {
    if serde_json::from_str::<&RawValue>(text).is_err() {
        return text.to_owned();
    }
    let (mut spaced, mut in_string, mut is_escaped) = (String::new(), false, false);
    for character in text.chars() {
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
