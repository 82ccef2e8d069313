//! Reads the binary frames of an AWS event stream.
//!
//! Amazon's crate for them brings its SDK's types along, and has no cap on a frame's size.

use super::errors::thrown;
use super::framing::MAX_EVENT;
use super::reply::too_large;
use crate::{Error, ErrorKind};

/// The frame's length, its headers' length, and a checksum of the two.
const PRELUDE: usize = 12;
const CHECKSUM: usize = 4;
const STRING: u8 = 7;

pub(super) struct Frame<'a> {
    /// The bytes that it takes in the stream.
    pub length: usize,
    headers: &'a [u8],
    payload: &'a [u8],
}

impl<'a> Frame<'a> {
    /// The frame at the start, once it is whole.
    pub fn first(bytes: &'a [u8]) -> Result<Option<Self>, Error> {
        let Some(prelude) = bytes.get(..PRELUDE) else { return Ok(None) };
        let lengths = checked(prelude)?;
        let (length, headers_length) = (number(&lengths[..4]), number(&lengths[4..]));
        if length > MAX_EVENT {
            return Err(too_large("the server's message", MAX_EVENT));
        }
        let Some(frame) = bytes.get(..length) else { return Ok(None) };
        let content = checked(frame)?.get(PRELUDE..);
        let halves = content.and_then(|content| content.split_at_checked(headers_length));
        let (headers, payload) = halves.ok_or_else(damaged)?;
        Ok(Some(Self { length, headers, payload }))
    }

    /// The event as JSON, with its payload under its name. An exception is an error.
    pub fn event(&self) -> Result<String, Error> {
        let payload = String::from_utf8_lossy(self.payload);
        if let Some(name) = self.header(":exception-type")? {
            return Err(thrown(name, &payload));
        }
        if let Some(name) = self.header(":error-code")? {
            return Err(thrown(name, self.header(":error-message")?.unwrap_or(name)));
        }
        let name = crate::text::quote(self.header(":event-type")?.ok_or_else(damaged)?);
        let payload = str::from_utf8(self.payload).map_err(|_| damaged())?;
        Ok(format!("{{{name}:{}}}", if payload.is_empty() { "{}" } else { payload }))
    }

    fn header(&self, wanted: &str) -> Result<Option<&'a str>, Error> {
        let mut rest = self.headers;
        let mut take = |length| rest.split_off(..length).ok_or_else(damaged);
        while let Ok(name_length) = take(1) {
            let name = take(number(name_length))?;
            let kind = take(1)?[0];
            let length = match kind {
                // Two booleans, four integers, bytes and a string, a time and a UUID.
                0 | 1 => 0,
                2..=5 => 1 << (kind - 2),
                6 | STRING => number(take(2)?),
                8 => 8,
                9 => 16,
                _ => return Err(damaged()),
            };
            let value = take(length)?;
            if kind == STRING && name == wanted.as_bytes() {
                return str::from_utf8(value).map(Some).map_err(|_| damaged());
            }
        }
        Ok(None)
    }
}

/// The bytes before their checksum.
fn checked(bytes: &[u8]) -> Result<&[u8], Error> {
    let (content, sum) = bytes.split_last_chunk::<CHECKSUM>().ok_or_else(damaged)?;
    (crc32fast::hash(content).to_be_bytes() == *sum).then_some(content).ok_or_else(damaged)
}

fn number(big_endian: &[u8]) -> usize {
    big_endian.iter().fold(0, |number, byte| number << 8 | usize::from(*byte))
}

fn damaged() -> Error {
    Error::new(ErrorKind::Protocol, "the reply cannot be read (a frame of its stream is damaged)")
}
