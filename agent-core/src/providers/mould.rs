//! Skips the parsing of stream events that differ from the last one only in their piece of text.
//!
//! Most servers send thousands of such events for one reply, and parsing them is most of a stream's cost.

use super::codec::Str;
use super::reply::{Piece, Reply};

/// Some servers put a counter or a timestamp in every event. Then looking is a waste.
const MOST_MISSES: u8 = 16;

/// What stands around the string of the last event that did nothing but append it.
#[derive(Default)]
pub(super) struct Mould {
    before: Vec<u8>,
    after: Vec<u8>,
    piece: Option<Piece>,
    misses: u8,
}

impl Mould {
    /// Reads the event if it fits.
    pub fn read(&mut self, event: &[u8], reply: &mut Reply<'_>) -> bool {
        let Some(piece) = self.piece else { return false };
        let string = event.strip_prefix(&*self.before).and_then(|rest| rest.strip_suffix(&*self.after));
        let Some(Ok(string)) = string.map(str::from_utf8) else { return false };
        let is_plain = |text: &&str| !text.bytes().any(|byte| matches!(byte, b'"' | b'\\' | ..b' '));
        match string.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).filter(is_plain) {
            Some(text) => reply.append(piece, text),
            None => match serde_json::from_str::<Str<'_>>(string) {
                Ok(text) => reply.append(piece, &text.0),
                Err(_) => return false,
            },
        }
        self.misses = 0;
        true
    }

    /// Takes its form from an event that has been parsed, and that found the reply at `size_before`.
    pub fn learn(&mut self, event: &str, size_before: usize, reply: &mut Reply<'_>) {
        self.piece = None;
        self.misses = self.misses.saturating_add(1);
        let growth = reply.only_growth(size_before).filter(|_| self.misses <= MOST_MISSES);
        let Some((piece, text, name)) = growth else { return };
        let string = crate::text::quote(text);
        // An event that names the tool may start another call, and a string that stands twice may be another field.
        let names_tool = name.is_some_and(|name| event.contains(name));
        if let Some((before, after)) =
            event.split_once(&string).filter(|(_, after)| !names_tool && !after.contains(&string))
        {
            (self.before, self.after, self.piece) = (before.into(), after.into(), Some(piece));
        }
    }
}
