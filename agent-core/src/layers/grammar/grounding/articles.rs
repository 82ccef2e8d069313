//! When "a" means one. "Book a room" gives a quantity of 1, but not the room 1, nor a width of 1.

use std::collections::BTreeSet;

use super::is_among;
use super::sources::words;
use crate::text::snake_case;

/// Words in a parameter's name that say that it counts things.
const COUNT_WORDS: &str = "count quantity qty num many";
const TIME_UNITS: &str = "second minute hour day night week month year";
/// Other words in a parameter's name that say that it takes a length of time.
const TIME_WORDS: &str = "duration interval length period term time timeout";

/// The words that follow "a" or "an", directly or after one more word, as in "a double room".
#[derive(Default)]
pub(super) struct Articles(BTreeSet<String>);

impl Articles {
    pub fn add(&mut self, text: &str) {
        let all: Vec<_> = words(text).collect();
        for (place, _) in all.iter().enumerate().filter(|(_, word)| is_among("a an", word)) {
            self.0.extend(all[place + 1..].iter().take(2).cloned());
        }
    }

    /// Whether they give 1 for the parameter `name`.
    pub fn count_one(&self, name: &str) -> bool {
        let name = snake_case(name);
        let is_plural =
            |word: String| word.strip_suffix('s').is_some_and(|thing| self.0.contains(thing));
        (is_count(&name) && !self.0.is_empty())
            || words(&name).any(is_plural)
            || (is_time(&name) && self.0.iter().any(|word| is_among(TIME_UNITS, word)))
    }

    /// Whether the parameter `name` says which thing is meant, where the user has asked for any.
    pub fn leave_open(&self, name: &str) -> bool {
        let name = snake_case(name);
        let thing = name.strip_suffix("_number").unwrap_or(&name);
        self.0.contains(thing) && !is_among(TIME_UNITS, thing) && !is_count(thing)
    }
}

fn is_time(name: &str) -> bool {
    words(name)
        .any(|word| is_among(TIME_UNITS, word.trim_end_matches('s')) || is_among(TIME_WORDS, &word))
}

fn is_count(name: &str) -> bool {
    name.starts_with("number_of") || words(name).any(|word| is_among(COUNT_WORDS, &word))
}
