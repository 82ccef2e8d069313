//! Points out a value that a model miscopied from the user, which small models cannot see by themselves.

use std::collections::HashSet;

use crate::ToolCall;
use crate::decode::parse_prefix;
use crate::text::quote;

const LONGEST_WORD: usize = 200;
/// The share of letter pairs that a word and a miscopy of it have in common, at least.
const LIKENESS: f64 = 0.4;

/// Names the user's word for each argument of a refused call that is almost, but not, that word.
pub(super) fn miscopied(call: &ToolCall, prompt: &str) -> String {
    let Ok((arguments, _)) = parse_prefix(&call.arguments) else { return String::new() };
    let words = || {
        let words = prompt.split_whitespace().map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
        words.filter(|word| word.len() <= LONGEST_WORD)
    };
    let hints = arguments.entries().iter().take(16).filter_map(|(name, value)| {
        let value =
            value.as_str().filter(|value| value.len() <= LONGEST_WORD && !value.contains(char::is_whitespace))?;
        let pairs = letter_pairs(value);
        let scored = words().map(|word| (likeness(&pairs, &letter_pairs(word)), word));
        let (score, word) = scored.max_by(|a, b| a.0.total_cmp(&b.0))?;
        (score >= LIKENESS && words().all(|word| word != value))
            .then(|| format!("\nThe user's exact text for {name} is {}.", quote(word)))
    });
    hints.collect()
}

fn letter_pairs(word: &str) -> HashSet<[u8; 2]> {
    word.as_bytes().windows(2).map(|pair| [pair[0].to_ascii_lowercase(), pair[1].to_ascii_lowercase()]).collect()
}

fn likeness(a: &HashSet<[u8; 2]>, b: &HashSet<[u8; 2]>) -> f64 {
    2.0 * a.intersection(b).count() as f64 / (a.len() + b.len()).max(1) as f64
}
