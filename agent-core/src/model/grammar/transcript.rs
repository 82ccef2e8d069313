//! The conversation as plain user and assistant text, for a model that knows no tool messages.

use serde_json::value::RawValue;

use super::menu::{ARGUMENTS, FUNCTION, Menu};
use crate::model::RunCache;
use crate::output::is_output_tool;
use crate::text::quote;
use crate::tool::or_empty_object;
use crate::{Message, ToolCall, ToolResult};

const LONGEST_REPEATED: usize = 2000;

/// Kept for a run, so that each request rewrites and encodes only its new messages.
#[derive(Default)]
pub(crate) struct Transcript {
    pub(super) messages: Vec<Message>,
    /// How many of `messages` stay as they are. Guidance stands only on the last result.
    pub(super) settled: usize,
    /// What the inner model keeps of `messages`.
    pub(super) cache: RunCache,
    /// How many of the run's messages the settled ones stand for.
    read: usize,
    /// Whether outputs are written with no call around them.
    is_bare: bool,
}

impl Transcript {
    pub(super) fn update(&mut self, messages: &[Message], menu: Option<&Menu>) {
        let is_bare = menu.is_none_or(|menu| menu.only_output().is_some());
        if is_bare != self.is_bare {
            *self = Self { is_bare, ..Self::default() };
        }
        let guided = messages.last().filter(|last| matches!(last, Message::Tool { .. })).zip(menu);
        let settled = messages.len() - usize::from(guided.is_some());
        self.messages.truncate(self.settled);
        let unread = messages[..settled].iter().skip(self.read);
        self.messages.extend(unread.filter_map(|message| flatten(message, is_bare, "")));
        (self.settled, self.read) = (self.messages.len(), settled);
        if let Some((last, menu)) = guided {
            self.messages.extend(flatten(last, is_bare, &guidance(messages, last.results(), menu)));
        }
    }
}

fn flatten(message: &Message, is_bare: bool, guidance: &str) -> Option<Message> {
    let write_call = |call: &ToolCall| match or_empty_object(&call.arguments) {
        arguments if is_bare && is_output_tool(&call.name) => arguments.to_owned(),
        arguments => format!("{{\"{FUNCTION}\": {}, \"{ARGUMENTS}\": {arguments}}}", quote(&call.name)),
    };
    Some(match message {
        Message::Assistant { .. } if message.calls().next().is_some() => {
            Message::assistant(message.calls().map(write_call).collect::<Vec<_>>().join("\n"))
        }
        Message::Assistant { .. } => Message::assistant(message.text()),
        Message::Tool { results } => {
            let shown = results.iter().filter(|result| result.is_error || !is_output_tool(&result.name));
            let text = shown.map(write_result).collect::<Vec<_>>().join("\n\n") + guidance;
            return (!text.is_empty()).then(|| Message::user(text));
        }
        Message::Correction { text } => Message::user(text),
        Message::User { .. } => message.clone(),
    })
}

/// What the model needs right before its next turn.
fn guidance(messages: &[Message], results: &[ToolResult], menu: &Menu) -> String {
    let start = messages.iter().rposition(|message| matches!(message, Message::User { .. })).unwrap_or(0);
    let returned = || messages[start..].iter().flat_map(Message::results).filter(|result| !result.is_error);
    match results.iter().find(|result| result.is_error) {
        None => menu.reminder(&returned().map(|result| &*result.name).collect::<Vec<_>>()),
        // Otherwise the model fills its answer in from the correction's own words.
        Some(refused) if is_output_tool(&refused.name) => {
            let facts = returned().next_back().filter(|result| result.content.len() <= LONGEST_REPEATED);
            facts.map(|result| format!("\n\n{}", write_result(result))).unwrap_or_default()
        }
        Some(refused) => {
            let call = messages[start..].iter().flat_map(Message::calls).find(|call| call.id == refused.id);
            call.map(|call| super::hint::miscopied(call, &messages[start].text())).unwrap_or_default()
        }
    }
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
