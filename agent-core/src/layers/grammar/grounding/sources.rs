//! The words and numbers that a value can have come from.

use std::collections::BTreeSet;

use serde_json::Value;

use super::super::Turn;
use super::articles::Articles;
use super::numbers::Numbers;
use super::values::wants_id;
use crate::Message;

/// Words that agree in this many letters count as forms of one word.
const STEM: usize = 4;
/// What follows these in a description is an example, which models copy.
const EXAMPLE_MARKS: [&str; 6] = ["e.g", "example", "such as", " like ", "for instance", "format"];
pub(super) const BEFORE_A_KIND: &str =
    "a an the my our your this that new old other last latest same";

#[derive(Default)]
pub(super) struct Sources {
    text: String,
    stems: BTreeSet<String>,
    numbers: Numbers,
    articles: Articles,
}

impl Sources {
    /// The instructions, and the conversation without what the model has written since the user
    /// last spoke.
    ///
    /// `None` if it has an attachment, in which any value may stand.
    pub fn of(turn: &Turn<'_>) -> Option<Self> {
        Self::of_latest(turn, usize::MAX)
    }

    /// The same, but of the messages that are not the user's, only among the last `count`.
    pub fn of_latest(turn: &Turn<'_>, count: usize) -> Option<Self> {
        let mut sources = Self::of_users(turn)?;
        sources.add(turn.request.instructions());
        let messages = turn.request.messages();
        let earlier = messages.len() - turn.since_prompt().len();
        let start = messages.len().saturating_sub(count);
        for (place, message) in messages.iter().enumerate().skip(start) {
            match message {
                Message::User { .. } => {}
                Message::Tool { results } => {
                    results.iter().for_each(|result| sources.add(&result.content))
                }
                _ if place < earlier => sources.add(&message.as_text()),
                _ => {}
            }
        }
        Some(sources)
    }

    /// The user's messages alone.
    pub fn of_users(turn: &Turn<'_>) -> Option<Self> {
        let mut sources = Self::default();
        for message in turn.request.messages() {
            let Message::User { content } = message else { continue };
            for piece in content {
                sources.add(piece.as_text()?);
                sources.numbers.add_implied(piece.as_text()?);
                sources.articles.add(piece.as_text()?);
            }
        }
        Some(sources)
    }

    /// A parameter's description, which may list its codes or its default.
    pub fn described_in(field: &Value) -> Self {
        let description = field["description"].as_str().unwrap_or_default().to_lowercase();
        let end = EXAMPLE_MARKS
            .iter()
            .filter_map(|mark| description.find(mark))
            .min()
            .unwrap_or(description.len());
        let mut sources = Self::default();
        sources.add(&description[..end]);
        sources.add(description[end..].split_once("default").unwrap_or_default().1);
        sources
    }

    pub fn add(&mut self, text: &str) {
        // With a space before it, the first word is found like any other.
        self.text.extend([" ", &text.to_lowercase(), "\n"]);
        self.stems.extend(words(text).map(stem));
        self.numbers.add(text);
    }

    pub fn has_text(&self, text: &str) -> bool {
        self.text.contains(&text.to_lowercase())
    }

    /// Whether it stands in the text as it is, or as words apart: `living_room` as "living room".
    pub fn has_phrase(&self, text: &str) -> bool {
        [" ", "-", "_"].iter().any(|gap| self.has_text(&text.replace('_', gap)))
    }

    /// Whether a word only says what kind of thing is meant, as in "the dog".
    pub fn is_kind(&self, word: &str) -> bool {
        let after = |article: &str| self.count(&format!(" {article} {word}"));
        let count: usize = BEFORE_A_KIND.split(' ').map(after).sum();
        word.chars().all(char::is_lowercase) && count == self.count(word)
    }

    pub fn may_lead_to(&self, number: f64) -> bool {
        self.numbers.may_lead_to(number)
    }

    pub fn count(&self, text: &str) -> usize {
        self.text.matches(&text.to_lowercase()).count()
    }

    pub fn has_word(&self, word: &str) -> bool {
        if word.starts_with(|c: char| c.is_ascii_digit()) {
            return self.stems.contains(word)
                || word.parse().is_ok_and(|number| self.has_number(number));
        }
        // Some scripts have no spaces, so their words are found only inside the text.
        self.stems.contains(&stem(word.to_owned())) || (!word.is_ascii() && self.has_text(word))
    }

    /// Whether the description explains `code` by a word that was said, as in
    /// `1 for mail, 2 for phone`.
    pub fn names_code(&self, code: &str, field: &Value) -> bool {
        let description = field["description"].as_str().unwrap_or_default();
        let entries: Vec<Vec<_>> =
            description.split([',', ';', '.']).map(|entry| words(entry).collect()).collect();
        let is_telling = |word: &&String| {
            word.len() > STEM && entries.iter().filter(|entry| entry.contains(word)).count() == 1
        };
        let mut own = entries.iter().filter(|entry| entry.iter().take(2).any(|word| word == code));
        own.any(|entry| entry.iter().filter(is_telling).any(|word| self.has_word(word)))
    }

    /// Whether a name was given by its initials, as `nyc` gives New York and `SF` San Francisco.
    pub fn has_initials(&self, name: &[String]) -> bool {
        let initials: String = name.iter().take(2).filter_map(|word| word.chars().next()).collect();
        let has_vowel = |word: &str| word.contains(['a', 'e', 'i', 'o', 'u']);
        let mut short = self.stems.iter().filter(|word| word.len() < STEM && !has_vowel(word));
        name.len() > 1 && short.any(|word| word.starts_with(&initials))
    }

    pub fn names_first(&self) -> bool {
        let has_digit = self.stems.iter().any(|word| word.trim_start_matches('0') == "1");
        has_digit || self.has_word("first") || self.has_text("number one")
    }

    /// Whether the parameter `name` can have got `number` from here.
    pub fn gives(&self, name: &str, number: f64) -> bool {
        // An amount of one can go unsaid, but the id 1 cannot.
        if number == 1.0 && (wants_id(name) || self.articles.leave_open(name)) {
            self.names_first() && self.numbers.gives_id(number)
        } else if wants_id(name) {
            self.numbers.gives_id(number)
        } else {
            self.has_number(number) || (number == 1.0 && self.articles.count_one(name))
        }
    }

    pub fn has_number(&self, number: f64) -> bool {
        self.numbers.gives(number)
    }
}

fn stem(word: String) -> String {
    if word.starts_with(char::is_numeric) {
        word
    } else {
        word.trim_end_matches('s').chars().take(STEM).collect()
    }
}

/// The runs of letters and the runs of digits, in lower case.
pub(super) fn words(text: &str) -> impl Iterator<Item = String> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|c: char| !c.is_alphanumeric());
        let is_number = rest.chars().next()?.is_numeric();
        let end = rest
            .find(|c: char| !c.is_alphanumeric() || c.is_numeric() != is_number)
            .unwrap_or(rest.len());
        let word = rest[..end].to_lowercase();
        rest = &rest[end..];
        Some(word)
    })
}
