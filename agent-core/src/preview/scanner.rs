//! Reads growing JSON text, each byte once, into a preview.

use std::ops::Range;

use super::{Grow, Step};
use crate::decode::{Cause, MAX_DEPTH, unescape};

#[derive(Default)]
pub(crate) struct Scanner {
    at: usize,
    open: Vec<Container>,
    token: Token,
    /// Levels around the value that the preview does not have.
    skipped_levels: usize,
}

struct Container {
    start: usize,
    place: Place,
}

enum Place {
    Index(usize),
    BeforeKey,
    Key(Range<usize>),
}

#[derive(Clone, Copy, Default)]
enum Token {
    /// In any prose or fence before the JSON.
    #[default]
    Before,
    Between,
    Key(usize),
    String(usize),
    Word(usize),
    /// After the value, or after something that is not JSON.
    Stopped,
}

impl Scanner {
    pub fn new(is_wrapped: bool) -> Self {
        Self { skipped_levels: is_wrapped.into(), ..Self::default() }
    }

    /// Reads what has been appended to `text` since the last call.
    pub fn read(&mut self, text: &str, root: &mut dyn Grow) {
        while let Some(&byte) = text.as_bytes().get(self.at) {
            match self.token {
                Token::Stopped => return,
                Token::Before if !matches!(byte, b'{' | b'[') => self.at += 1,
                Token::Before | Token::Between => self.punctuation(byte, text, root),
                Token::Word(_) if byte.is_ascii_alphanumeric() || b"+-.".contains(&byte) => {
                    self.at += 1
                }
                Token::Word(start) => self.finish(start, text, root),
                Token::Key(_) | Token::String(_) => {
                    if !self.string(text, root) {
                        return;
                    }
                }
            }
        }
    }

    fn punctuation(&mut self, byte: u8, text: &str, root: &mut dyn Grow) {
        let start = self.at;
        self.at += 1;
        self.token = Token::Between;
        let depth = self.open.len();
        match (byte, self.open.last_mut().map(|container| &mut container.place)) {
            (b' ' | b'\n' | b'\r' | b'\t' | b':', _) => {}
            (b'{', _) if depth < MAX_DEPTH => {
                self.open.push(Container { start, place: Place::BeforeKey })
            }
            (b'[', _) if depth < MAX_DEPTH => {
                self.open.push(Container { start, place: Place::Index(0) })
            }
            (b'}' | b']', _) => {
                let start = self.open.pop().map_or(start, |container| container.start);
                self.finish(start, text, root);
            }
            (b',', Some(Place::Index(index))) => *index += 1,
            (b',', Some(place)) => *place = Place::BeforeKey,
            (b'"', Some(Place::BeforeKey)) => self.token = Token::Key(self.at),
            (b'"', _) => self.token = Token::String(start),
            (b'-' | b'0'..=b'9' | b'a'..=b'z', _) => self.token = Token::Word(start),
            _ => self.token = Token::Stopped,
        }
    }

    /// Reads up to the next quote or escape. False if it must wait for more text.
    fn string(&mut self, text: &str, root: &mut dyn Grow) -> bool {
        let rest = &text[self.at..];
        let length =
            rest.bytes().position(|byte| matches!(byte, b'"' | b'\\')).unwrap_or(rest.len());
        self.text(&rest[..length], text, root);
        self.at += length;
        match (rest.as_bytes().get(length), self.token) {
            (None, _) => return false,
            (Some(b'\\'), _) => match unescape(&rest[length + 1..]) {
                Ok((character, length)) => {
                    self.text(character.encode_utf8(&mut [0; 4]), text, root);
                    self.at += 1 + length;
                }
                Err(Cause::CutOff) => return false,
                Err(_) => self.token = Token::Stopped,
            },
            (_, Token::String(start)) => {
                self.at += 1;
                self.finish(start, text, root);
            }
            (_, token) => {
                if let (Token::Key(start), Some(container)) = (token, self.open.last_mut()) {
                    container.place = Place::Key(start..self.at);
                }
                self.at += 1;
                self.token = Token::Between;
            }
        }
        true
    }

    fn text(&self, more: &str, text: &str, root: &mut dyn Grow) {
        if let Token::String(_) = self.token
            && !more.is_empty()
            && let Some(target) = self.target(text, root)
        {
            target.text(more);
        }
    }

    fn finish(&mut self, start: usize, text: &str, root: &mut dyn Grow) {
        if let Some(target) = self.target(text, root) {
            target.finish(&text[start..self.at]);
        }
        self.token = if self.open.is_empty() { Token::Stopped } else { Token::Between };
    }

    fn target<'a>(&self, text: &str, root: &'a mut dyn Grow) -> Option<&'a mut dyn Grow> {
        // A model may leave the wrapper off a list.
        let is_bare = matches!(self.open.first(), Some(Container { place: Place::Index(_), .. }));
        let levels = self.open.get(if is_bare { 0 } else { self.skipped_levels }..)?;
        levels.iter().try_fold(root, |value, container| match &container.place {
            Place::Index(index) => value.child(Step::Index(*index)),
            Place::Key(range) if text[range.clone()].contains('\\') => {
                let key: String = serde_json::from_str(&text[range.start - 1..=range.end]).ok()?;
                value.child(Step::Key(&key))
            }
            Place::Key(range) => value.child(Step::Key(&text[range.clone()])),
            Place::BeforeKey => None,
        })
    }
}
