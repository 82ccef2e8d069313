//! Cuts a body into its events, wherever the network's chunks end.
//!
//! The SSE crates have no cap on an event's size, and drop an unfinished last event without a word.

use super::cache::LastEvent;
use super::codec::Codec;
use super::errors::reported;
use super::frames::Frame;
use super::json::unreadable;
use super::reply::{Reply, too_large};
use crate::error::Remedy;
use crate::{Error, ErrorKind};

/// The most bytes of one body or one event.
pub(super) const MAX_EVENT: usize = 64 << 20;
const BOM: &[u8] = "\u{feff}".as_bytes();

pub(super) struct Reader {
    codec: &'static dyn Codec,
    framing: Framing,
    /// The start of a line, or all of a body so far.
    pending: Vec<u8>,
    /// The `data` lines of the current event.
    data: Vec<u8>,
    /// The current event is named `error`.
    is_error: bool,
    last_event: LastEvent,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Framing {
    Whole,
    Events,
    Lines,
    /// The binary ones of AWS.
    Frames,
}

impl Reader {
    pub fn new(codec: &'static dyn Codec, framing: Framing) -> Self {
        Self {
            codec,
            framing,
            pending: Vec::new(),
            data: Vec::new(),
            is_error: false,
            last_event: LastEvent::default(),
        }
    }

    pub fn feed(&mut self, mut chunk: &[u8], reply: &mut Reply<'_>) -> Result<(), Error> {
        if self.framing == Framing::Frames {
            return self.frames(chunk, reply);
        }
        while let Some(end) =
            (self.framing != Framing::Whole).then(|| memchr::memchr(b'\n', chunk)).flatten()
        {
            let line = &chunk[..end];
            chunk = &chunk[end + 1..];
            if !self.pending.is_empty() {
                let mut whole = std::mem::take(&mut self.pending);
                whole.extend_from_slice(line);
                self.line(&whole, reply)?;
            } else if let (Some(event), [b'\n', rest @ ..]) = (line.strip_prefix(b"data:"), chunk)
                && self.data.is_empty()
                && !self.is_error
            {
                // The usual event, of one line, needs no copy.
                dispatch(self.codec, &mut self.last_event, event, reply)?;
                chunk = rest;
            } else {
                self.line(line, reply)?;
            }
        }
        self.pending.extend_from_slice(chunk);
        if self.pending.len() + self.data.len() > MAX_EVENT {
            return Err(too_large("the server's message", MAX_EVENT));
        }
        reply.check_size()
    }

    /// The body has ended properly. That does not mean that the reply has.
    pub fn finish(&mut self, reply: &mut Reply<'_>) -> Result<(), Error> {
        let rest = std::mem::take(&mut self.pending);
        if self.framing == Framing::Whole {
            self.codec.body(as_text(rest.strip_prefix(BOM).unwrap_or(&rest))?, reply)?;
            return reply.check_size();
        }
        let last = match self.framing {
            Framing::Frames if rest.is_empty() => Ok(()),
            Framing::Frames => Err(Error::new(ErrorKind::Protocol, "a frame is cut off")),
            _ => self.line(&rest, reply).and_then(|()| self.line(b"", reply)),
        };
        match last {
            Err(error) if error.kind() != ErrorKind::Protocol => Err(error),
            Ok(()) if reply.has_ended || reply.has_stopped => reply.check_size(),
            _ => Err(Error::new(ErrorKind::Incomplete, "the stream ended before the reply did")
                .with_remedy(Remedy::RETRY)),
        }
    }

    fn frames(&mut self, chunk: &[u8], reply: &mut Reply<'_>) -> Result<(), Error> {
        self.pending.extend_from_slice(chunk);
        let mut done = 0;
        while !reply.has_ended
            && let Some(frame) = Frame::first(&self.pending[done..])?
        {
            self.codec.event(&frame.event()?, reply)?;
            done += frame.length;
        }
        self.pending.drain(..done);
        reply.check_size()
    }

    fn line(&mut self, line: &[u8], reply: &mut Reply<'_>) -> Result<(), Error> {
        let line = line.strip_prefix(BOM).unwrap_or(line).trim_ascii_end();
        if self.framing == Framing::Lines {
            return dispatch(self.codec, &mut self.last_event, line, reply);
        }
        if let Some(data) = line.strip_prefix(b"data:") {
            self.data.extend_from_slice(data);
            self.data.push(b'\n');
        } else if let Some(name) = line.strip_prefix(b"event:") {
            self.is_error = name.trim_ascii() == b"error";
        } else if let Some(error) = line.strip_prefix(b"error:") {
            // No part of the standard, but llama.cpp sends it.
            return Err(reported(&String::from_utf8_lossy(error)));
        } else if line.is_empty() && self.is_error {
            return Err(reported(&String::from_utf8_lossy(&self.data)));
        } else if line.is_empty() {
            dispatch(self.codec, &mut self.last_event, &self.data, reply)?;
            self.data.clear();
        }
        Ok(())
    }
}

fn dispatch(
    codec: &dyn Codec,
    last_event: &mut LastEvent,
    event: &[u8],
    reply: &mut Reply<'_>,
) -> Result<(), Error> {
    match event.trim_ascii() {
        event if event.is_empty() || reply.has_ended || last_event.read(event, reply).is_some() => {
            Ok(())
        }
        event => {
            let (event, size_before) = (as_text(event)?, reply.size);
            codec.event(event, reply)?;
            last_event.learn(event, size_before, reply);
            Ok(())
        }
    }
}

fn as_text(bytes: &[u8]) -> Result<&str, Error> {
    str::from_utf8(bytes).map_err(|error| unreadable(&String::from_utf8_lossy(bytes), &error))
}
