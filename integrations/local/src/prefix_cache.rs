//! Keeps recent sequences, so that a request computes only what is new in its prompt.

use std::collections::VecDeque;

use crate::network::Sequence;

/// The most tokens that are kept besides those of the latest sequence.
const OLDER_TOKENS: usize = 2048;

/// The latest sequence is at the front.
#[derive(Default)]
pub(crate) struct PrefixCache(VecDeque<Sequence>);

impl PrefixCache {
    /// The longest start of `tokens` that has been computed.
    pub(crate) fn longest_prefix(&self, tokens: &[u32]) -> Sequence {
        let shared = |sequence: &Sequence| {
            sequence.tokens().iter().zip(tokens).take_while(|(a, b)| a == b).count()
        };
        let best = self.0.iter().max_by_key(|sequence| shared(sequence));
        best.map(|sequence| sequence.prefix(shared(sequence))).unwrap_or_default()
    }

    pub(crate) fn insert(&mut self, latest: Sequence) {
        let mut kept = 0;
        self.0.retain(|older| {
            let keep = !latest.tokens().starts_with(older.tokens())
                && kept + older.tokens().len() <= OLDER_TOKENS;
            if keep {
                kept += older.tokens().len();
            }
            keep
        });
        self.0.push_front(latest);
    }
}
