//! The rules that keep a history acceptable to every provider.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::Arc;

use crate::{Message, Part, ToolResult};

pub(super) const NO_RESULT: &str = "The call was not run.";
/// Stored runs hold this text, and their summaries are known by it.
const SUMMARY_HEADING: &str = "Summary of the earlier conversation:\n";

pub(crate) fn summary_message(summary: &str) -> Message {
    Message::Correction { text: format!("{SUMMARY_HEADING}{summary}") }
}

pub(super) fn is_summary(message: &Message) -> bool {
    matches!(message, Message::Correction { text } if text.starts_with(SUMMARY_HEADING))
}

/// The call ids of a conversation.
#[derive(Clone, Debug, Default)]
pub(super) struct CallIds {
    /// Copies of a run share it until one of them changes it.
    seen: Arc<BTreeSet<String>>,
    messages_read: usize,
}

impl CallIds {
    /// Gives an id to each call of a new reply that has none of its own.
    pub fn make_unique(&mut self, earlier: &[Message], parts: &mut [Part]) {
        let unread = earlier.get(self.messages_read..).unwrap_or_default();
        for call in unread.iter().flat_map(Message::calls) {
            Arc::make_mut(&mut self.seen).insert(call.id.clone());
        }
        self.messages_read = earlier.len() + 1;
        for part in parts {
            let Part::Call(call) = part else { continue };
            let mut number = self.seen.len();
            while call.id.is_empty() || !Arc::make_mut(&mut self.seen).insert(call.id.clone()) {
                number += 1;
                call.id = format!("call_{number}");
            }
        }
    }
}

/// How many messages two histories start with in common.
pub(super) fn shared_start(one: &[Message], other: &[Message]) -> usize {
    one.iter().zip(other).take_while(|(one, other)| one == other).count()
}

/// Makes each call be followed by exactly one result. A result whose call is gone is left out.
pub(super) fn repair(messages: Vec<Message>, ids: &mut CallIds) -> Vec<Message> {
    let mut repaired = Vec::with_capacity(messages.len() + 4);
    let mut messages = messages.into_iter().peekable();
    while let Some(mut message) = messages.next() {
        let mut results = Vec::new();
        while let Some(Message::Tool { results: more }) =
            messages.next_if(|next| matches!(next, Message::Tool { .. }))
        {
            if results.is_empty() { results = more } else { results.extend(more) }
        }
        if !message.calls().map(|call| &call.id).eq(results.iter().map(|result| &result.id)) {
            results = one_for_each_call(&message, results);
        }
        match &mut message {
            Message::Tool { .. } => continue,
            Message::Assistant { parts, .. } => ids.make_unique(&repaired, parts),
            _ => {}
        }
        results
            .iter_mut()
            .zip(message.calls())
            .for_each(|(result, call)| result.id.clone_from(&call.id));
        repaired.push(message);
        repaired.extend((!results.is_empty()).then_some(Message::Tool { results }));
    }
    repaired
}

fn one_for_each_call(reply: &Message, results: Vec<ToolResult>) -> Vec<ToolResult> {
    let mut given: HashMap<String, VecDeque<ToolResult>> = HashMap::new();
    for result in results {
        given.entry(result.id.clone()).or_default().push_back(result);
    }
    let answer = |call: &crate::ToolCall| {
        let result = given.get_mut(&call.id).and_then(VecDeque::pop_front);
        result.unwrap_or_else(|| ToolResult::error(call, NO_RESULT))
    };
    reply.calls().map(answer).collect()
}
