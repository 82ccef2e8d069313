//! Skips the parsing of stream events that differ from the last one only in their piece of text.
//!
//! Most servers send thousands of such events for one reply, and parsing them is most of a stream's
//! cost.

use std::ops::Range;

use crate::providers::json::Str;
use crate::providers::reply::{Piece, Reply};

/// Padding, timestamps and counters that change with every event, and that no codec reads.
const UNREAD_KEYS: [&str; 3] = ["\"obfuscation\":", "\"created_at\":", "\"sequence_number\":"];
/// Where something else changes with every event, looking is a waste.
const MOST_MISSES: u8 = 16;

/// The last event that did nothing but append a string, with gaps for what may differ in the next.
#[derive(Default)]
pub(in crate::providers) struct LastEvent {
    event: Vec<u8>,
    /// In order. Each held a string or a number.
    gaps: Vec<Range<usize>>,
    /// Where the appended string started, and what it was appended to.
    piece: Option<(usize, Piece)>,
    misses: u8,
}

impl LastEvent {
    /// Reads the event if it fits.
    pub fn read(&mut self, event: &[u8], reply: &mut Reply<'_>) -> Option<()> {
        let (start, piece) = self.piece.filter(|(_, piece)| reply.is_unfinished(*piece))?;
        let (mut rest, mut done, mut string) = (unpadded(event)?, 0, None);
        for gap in &self.gaps {
            rest = rest.strip_prefix(&self.event[done..gap.start])?;
            let (length, is_plain) = scalar(rest)?;
            if gap.start == start {
                string = Some((str::from_utf8(&rest[..length]).ok()?, is_plain));
            }
            (rest, done) = (&rest[length..], gap.end);
        }
        match string.filter(|_| *rest == self.event[done..])? {
            // A codec may read another field where this one is empty.
            (r#""""#, _) => return None,
            (string, true) => reply.append(piece, string.strip_prefix('"')?.strip_suffix('"')?),
            (string, false) => {
                reply.append(piece, &serde_json::from_str::<Str<'_>>(string).ok()?.0)
            }
        }
        self.misses = 0;
        Some(())
    }

    /// Takes its form from an event that has been parsed, and that found the reply at
    /// `size_before`.
    pub fn learn(&mut self, event: &str, size_before: usize, reply: &mut Reply<'_>) -> Option<()> {
        self.piece = None;
        self.misses = self.misses.saturating_add(1);
        let (piece, text, name) =
            reply.only_growth(size_before).filter(|_| self.misses <= MOST_MISSES)?;
        let string = crate::text::quote(text);
        let start = event.find(&string)?;
        // An event that names the tool may start another call, and a string that stands twice may
        // be another field.
        if name.is_some_and(|name| event.contains(name)) || event.rfind(&string) != Some(start) {
            return None;
        }
        // The server may have escaped the text in its own way, and what was found is then another
        // field.
        if event.contains("\\u") || event.contains("\\/") {
            return None;
        }
        let unread = UNREAD_KEYS.iter().filter_map(|key| Some(event.find(key)? + key.len()));
        let gap = |start: usize| Some(start..start + scalar(&event.as_bytes()[start..])?.0);
        self.gaps = unread.chain([start]).map(gap).collect::<Option<_>>()?;
        self.gaps.sort_by_key(|gap| gap.start);
        self.event = unpadded(event.as_bytes())?.into();
        let are_apart = self.gaps.is_sorted_by(|one, next| one.end < next.start);
        self.piece = are_apart.then_some((start, piece));
        Some(())
    }
}

/// Without its closing brace, and the random number of spaces that Anthropic puts before it.
fn unpadded(event: &[u8]) -> Option<&[u8]> {
    event.strip_suffix(b"}").map(<[u8]>::trim_ascii_end)
}

/// The length of the string or whole number at the start, and whether it needs no decoding.
fn scalar(json: &[u8]) -> Option<(usize, bool)> {
    if *json.first()? != b'"' {
        let digits = json.iter().take_while(|byte| byte.is_ascii_digit()).count();
        return (digits > 0).then_some((digits, true));
    }
    let (mut end, mut is_plain) = (1, true);
    loop {
        match json.get(end)? {
            b'"' => return Some((end + 1, is_plain)),
            b'\\' => (end, is_plain) = (end + 2, false),
            ..b' ' => return None,
            _ => end += 1,
        }
    }
}
