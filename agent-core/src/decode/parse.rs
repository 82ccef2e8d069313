//! JSON as models write it: comments, trailing commas, single quotes, bare keys, Python's
//! literals and raw newlines. It never completes anything.
//!
//! No library fits: the repairing ones complete cut-off text, and JSON5 parsers round large
//! integers, drop repeated keys and refuse `True` and raw newlines.

use std::borrow::Cow;
use std::fmt;

use super::number::Decimal;
use crate::text::{excerpt, quote};

pub(crate) const MAX_DEPTH: usize = 128;

/// A value that keeps repeated keys and the digits of its numbers.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Json<'a> {
    Null,
    Bool(bool),
    Number(&'a str),
    String(Cow<'a, str>),
    Array(Vec<Json<'a>>),
    Object(Vec<(Cow<'a, str>, Json<'a>)>),
}

impl<'a> Json<'a> {
    pub(crate) fn get(&self, name: &str) -> Option<&Self> {
        self.entries().iter().find(|(key, _)| key == name).map(|(_, value)| value)
    }

    pub(crate) fn entries(&self) -> &[(Cow<'a, str>, Self)] {
        match self {
            Self::Object(entries) => entries,
            _ => &[],
        }
    }

    pub(super) fn repeats_a_key(&self) -> bool {
        let mut keys = std::collections::HashSet::new();
        match self {
            Self::Array(items) => items.iter().any(Self::repeats_a_key),
            _ => {
                self.entries().iter().any(|(key, value)| !keys.insert(key) || value.repeats_a_key())
            }
        }
    }

    pub(crate) fn as_str(&self) -> Option<&str> {
        match self {
            Self::String(text) => Some(text),
            _ => None,
        }
    }

    /// A string without its quotation marks, and anything else as JSON.
    pub(crate) fn to_plain(&self) -> String {
        self.as_str().map_or_else(|| self.to_string(), str::to_owned)
    }
}

impl fmt::Display for Json<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let comma = |index| if index == 0 { "" } else { "," };
        match self {
            Self::Null => f.write_str("null"),
            Self::Bool(value) => write!(f, "{value}"),
            Self::Number(digits) => f.write_str(digits),
            Self::String(text) => f.write_str(&quote(text)),
            Self::Array(items) => {
                f.write_str("[")?;
                items
                    .iter()
                    .enumerate()
                    .try_for_each(|(index, item)| write!(f, "{}{item}", comma(index)))?;
                f.write_str("]")
            }
            Self::Object(entries) => {
                f.write_str("{")?;
                for (index, (key, value)) in entries.iter().enumerate() {
                    write!(f, "{}{}:{value}", comma(index), quote(key))?;
                }
                f.write_str("}")
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Cause {
    CutOff,
    TooDeep,
    Syntax,
}

#[derive(Debug)]
pub(crate) struct ParseError<'a> {
    pub cause: Cause,
    pub at: usize,
    /// The keys that were read with their colon, at any depth.
    pub keys: Vec<Cow<'a, str>>,
    /// Whether any whole value was read.
    pub has_values: bool,
}

/// The value at the start of `text`, and the bytes that it and the blanks after it take.
pub(crate) fn parse_prefix(text: &str) -> Result<(Json<'_>, usize), ParseError<'_>> {
    let mut parser = Parser { text, ..Parser::default() };
    match parser.value(0) {
        Ok(value) => Ok((value, text.len() - text[parser.at..].trim_start().len())),
        Err(cause) => Err(ParseError {
            cause,
            at: parser.at,
            keys: parser.keys,
            has_values: parser.has_values,
        }),
    }
}

/// The value that `text` is, if it is nothing else.
pub(crate) fn parse_whole(text: &str) -> Option<Json<'_>> {
    parse_prefix(text).ok().filter(|(_, length)| *length == text.len()).map(|(value, _)| value)
}

/// Where the end of some cut-off JSON stands, such as `days[1].day`.
pub(super) fn path_at_end(text: &str) -> String {
    let mut parser = Parser { text, ..Parser::default() };
    let _cut_off = parser.value(0);
    let steps = parser.open.iter().map(|place| match *place {
        Place::Start => String::new(),
        Place::Item(index) => format!("[{index}]"),
        Place::Key(index) => format!(".{}", excerpt(&parser.keys[index], 60)),
    });
    steps.collect::<String>().trim_start_matches('.').to_owned()
}

/// The latest item of an open array or object.
enum Place {
    Start,
    Item(usize),
    /// With its place in [`Parser::keys`].
    Key(usize),
}

#[derive(Default)]
struct Parser<'a> {
    text: &'a str,
    at: usize,
    open: Vec<Place>,
    keys: Vec<Cow<'a, str>>,
    has_values: bool,
}

impl<'a> Parser<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    /// The next byte that is no blank and in no comment.
    fn peek(&mut self) -> Result<u8, Cause> {
        loop {
            let rest = self.rest().trim_start();
            self.at = self.text.len() - rest.len();
            let (opening, closing) = match rest.as_bytes() {
                [b'/', b'/', ..] | [b'#', b' ', ..] => (2, "\n"),
                [b'/', b'*', ..] => (2, "*/"),
                [] | [b'/'] => return self.cut_off(),
                [byte, ..] => return Ok(*byte),
            };
            let Some(length) = rest[opening..].find(closing) else { return self.cut_off() };
            self.at += opening + length + closing.len();
        }
    }

    fn cut_off<T>(&mut self) -> Result<T, Cause> {
        self.at = self.text.len();
        Err(Cause::CutOff)
    }

    fn eat(&mut self, byte: u8) -> Result<bool, Cause> {
        let found = self.peek()? == byte;
        self.at += usize::from(found);
        Ok(found)
    }

    fn value(&mut self, depth: usize) -> Result<Json<'a>, Cause> {
        let value = match self.peek()? {
            b'{' | b'[' if depth >= MAX_DEPTH => return Err(Cause::TooDeep),
            b'{' => Json::Object(self.sequence(b'}', |parser| parser.entry(depth + 1))?),
            b'[' => Json::Array(self.sequence(b']', |parser| parser.value(depth + 1))?),
            quote @ (b'"' | b'\'') => Json::String(self.string(quote)?),
            _ => match self.word(depth > 0)? {
                "null" | "None" => Json::Null,
                "true" | "True" => Json::Bool(true),
                "false" | "False" => Json::Bool(false),
                // A leading zero may mean octal, or a thousands group after a comma.
                word if Decimal::parse(word).is_some_and(|number| !number.has_leading_zero()) => {
                    Json::Number(word)
                }
                _ => return Err(Cause::Syntax),
            },
        };
        self.has_values = true;
        Ok(value)
    }

    fn sequence<T>(
        &mut self,
        close: u8,
        item: impl Fn(&mut Self) -> Result<T, Cause>,
    ) -> Result<Vec<T>, Cause> {
        self.at += 1;
        let mut items = Vec::new();
        self.open.push(Place::Start);
        while !self.eat(close)? {
            if close == b']' {
                self.move_to(Place::Item(items.len()));
            }
            items.push(item(self)?);
            if !self.eat(b',')? && self.peek()? != close {
                return Err(Cause::Syntax);
            }
        }
        self.open.pop();
        Ok(items)
    }

    fn move_to(&mut self, place: Place) {
        self.open.pop();
        self.open.push(place);
    }

    fn entry(&mut self, depth: usize) -> Result<(Cow<'a, str>, Json<'a>), Cause> {
        let key = match self.peek()? {
            quote @ (b'"' | b'\'') => self.string(quote)?,
            _ => self.word(true)?.into(),
        };
        if !self.eat(b':')? {
            return Err(Cause::Syntax);
        }
        self.move_to(Place::Key(self.keys.len()));
        self.keys.push(key.clone());
        Ok((key, self.value(depth)?))
    }

    fn word(&mut self, is_nested: bool) -> Result<&'a str, Cause> {
        let rest = self.rest();
        let length = match rest.find(|c: char| !c.is_alphanumeric() && !"_$+-.".contains(c)) {
            Some(0) => return Err(Cause::Syntax),
            None if is_nested => return self.cut_off(),
            end => end.unwrap_or(rest.len()),
        };
        self.at += length;
        Ok(&rest[..length])
    }

    fn string(&mut self, quote: u8) -> Result<Cow<'a, str>, Cause> {
        self.at += 1;
        let mut unescaped = String::new();
        loop {
            let rest = self.rest();
            let Some(length) = memchr::memchr2(quote, b'\\', rest.as_bytes()) else {
                return self.cut_off();
            };
            self.at += length + 1;
            let is_end = rest.as_bytes()[length] == quote;
            if is_end && unescaped.is_empty() {
                return Ok(rest[..length].into());
            }
            unescaped += &rest[..length];
            if is_end {
                return Ok(unescaped.into());
            }
            match unescape(self.rest()) {
                Ok((character, length)) => {
                    unescaped.push(character);
                    self.at += length;
                }
                Err(Cause::CutOff) => return self.cut_off(),
                Err(cause) => return Err(cause),
            }
        }
    }
}

/// The character that follows a backslash, and the bytes that it takes.
pub(crate) fn unescape(text: &str) -> Result<(char, usize), Cause> {
    let bytes = text.as_bytes();
    let unit = |at: usize| {
        let digits = bytes.get(at..at + 4).ok_or(Cause::CutOff)?;
        let add = |unit: u16, digit: &u8| Some(unit << 4 | char::from(*digit).to_digit(16)? as u16);
        digits.iter().try_fold(0, add).ok_or(Cause::Syntax)
    };
    let character = match *bytes.first().ok_or(Cause::CutOff)? {
        byte @ (b'"' | b'\'' | b'\\' | b'/') => char::from(byte),
        b'n' => '\n',
        b't' => '\t',
        b'r' => '\r',
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        b'u' => {
            let first = unit(1)?;
            if let Some(character) = char::from_u32(first.into()) {
                return Ok((character, 5));
            }
            if bytes.get(5..7).ok_or(Cause::CutOff)? != b"\\u" {
                return Err(Cause::Syntax);
            }
            let pair = char::decode_utf16([first, unit(7)?]).next().and_then(Result::ok);
            return pair.map(|character| (character, 11)).ok_or(Cause::Syntax);
        }
        _ => return Err(Cause::Syntax),
    };
    Ok((character, 1))
}
