//! Collects a reply from its pieces, and passes them on to a sink.

use serde_json::Value;

use super::billing::Billing;
use super::codec::Target;
use crate::decode::MAX_TEXT;
use crate::model::{Delta, Finish, Response, Sink};
use crate::{Citation, Error, ErrorKind, HostedStep, Part, ToolCall, Usage};

/// What a part costs besides its text, so that endless empty parts reach the size limit too.
const PART_SIZE: usize = 1024;

#[derive(Default)]
pub(super) struct Reply<'a> {
    sink: Option<&'a dyn Sink>,
    pub parts: Vec<Part>,
    /// The parts as the server finally gave them, where it does. They replace the streamed ones.
    pub final_parts: Vec<Part>,
    pub usage: Usage,
    pub billing: Billing,
    pub finish: Finish,
    pub refusal: String,
    /// The server has said why the model stopped.
    pub has_stopped: bool,
    /// The server has said that nothing follows.
    pub has_ended: bool,
    /// The protocol's index of each call, and the call's place in `parts`.
    calls: Vec<(u64, usize)>,
    /// Fields that the server wants back on this message.
    pub echo: serde_json::Map<String, Value>,
    /// Prompt tokens that were neither read from the cache nor written to it, where events give
    /// them apart.
    pub fresh_tokens: u64,
    /// The streamed arguments of a tool that the provider runs itself.
    pub opaque_input: String,
    /// Sources that were given ahead of their text.
    pub early_sources: Vec<Value>,
    /// The id of a call of which nothing else has come yet.
    pub announced_id: Option<String>,
    /// The protocol's index of the block that is being streamed.
    pub block: Option<u64>,
    /// How many of the protocol's items `final_parts` is made from.
    pub final_items: usize,
    /// How much text the sink is showing.
    text_shown: usize,
    pub size: usize,
    final_size: usize,
    /// What was last appended, and its length.
    last: Option<(Piece, usize)>,
}

/// Where streamed text goes.
#[derive(Clone, Copy)]
pub(super) enum Piece {
    Text,
    Thinking,
    Arguments(Option<u64>),
}

impl<'a> Reply<'a> {
    pub fn new(sink: Option<&'a dyn Sink>) -> Self {
        Self { sink, ..Self::default() }
    }

    fn send(&mut self, delta: Delta<'_>, length: usize) {
        self.size += length;
        if let Some(sink) = self.sink {
            sink.send(delta);
        }
    }

    pub fn open(&mut self, part: Part) {
        self.size += PART_SIZE + part.size();
        self.parts.push(part);
    }

    pub fn text(&mut self, more: &str) {
        match self.parts.last_mut() {
            _ if more.is_empty() => return,
            Some(Part::Text { text, replay: None }) => *text += more,
            _ => {
                self.size += PART_SIZE;
                self.parts.push(Part::text(more));
            }
        }
        self.last = Some((Piece::Text, more.len()));
        self.text_shown += more.len();
        self.send(Delta::Text(more), more.len());
    }

    pub fn thinking(&mut self, more: &str) {
        match self.parts.last_mut() {
            _ if more.is_empty() => return,
            Some(Part::Thinking { text, replay: None }) => *text += more,
            _ => {
                self.size += PART_SIZE;
                self.parts.push(Part::thinking(more));
            }
        }
        self.last = Some((Piece::Thinking, more.len()));
        self.send(Delta::Thinking(more), more.len());
    }

    /// Adds a source, from the provider's JSON for one.
    pub fn cite(&mut self, source: &Value) {
        self.open(citation(source));
    }

    /// Adds what a hosted tool did.
    pub fn hosted(&mut self, step: HostedStep) {
        self.send(Delta::Hosted(&step), 0);
        self.open(Part::Hosted(step));
    }

    pub fn refuse(&mut self, more: &str) {
        self.size += more.len();
        self.refusal += more;
    }

    /// Adds to the opaque data of the last part.
    pub fn sign(&mut self, more: &str) {
        if let (
            false,
            Some(
                Part::Text { replay, .. }
                | Part::Thinking { replay, .. }
                | Part::Call(ToolCall { replay, .. }),
            ),
        ) = (more.is_empty(), self.parts.last_mut())
        {
            self.size += more.len();
            replay.get_or_insert_default().push_str(more);
        }
    }

    pub fn open_call(&mut self, index: u64, id: &str, name: &str) {
        self.calls.push((index, self.parts.len()));
        self.open(Part::Call(ToolCall::new(id, name, "")));
    }

    /// The latest call with this index, or with none, the latest of all.
    pub fn call(&mut self, index: Option<u64>) -> Option<(usize, &mut ToolCall)> {
        let (_, place) =
            *self.calls.iter().rfind(|(known, _)| index.is_none_or(|index| index == *known))?;
        match &mut self.parts[place] {
            Part::Call(call) => Some((place, call)),
            _ => None,
        }
    }

    pub fn arguments(&mut self, index: Option<u64>, json: &str) {
        let sink = self.sink;
        let Some((place, call)) = self.call(index) else { return };
        call.arguments += json;
        if let Some(sink) = sink.filter(|_| !call.name.is_empty() || !json.is_empty()) {
            sink.send(Delta::Arguments { call: place, name: &call.name, json });
        }
        self.size += json.len();
        if !json.is_empty() {
            self.last = Some((Piece::Arguments(index), json.len()));
        }
    }

    /// Takes back a call's arguments so far.
    pub fn void_arguments(&mut self, index: Option<u64>) {
        if let Some((_, call)) = self.call(index) {
            call.arguments.clear();
        }
        if let Some(sink) = self.sink {
            sink.send(Delta::Restart);
            sink.send_parts(&self.parts);
        }
    }

    /// Whether more of this piece can only continue it. What follows whole arguments may be another
    /// call's.
    pub fn is_unfinished(&mut self, piece: Piece) -> bool {
        let Piece::Arguments(index) = piece else { return true };
        self.call(index).is_some_and(|(_, call)| !call.arguments.trim_end().ends_with('}'))
    }

    pub fn append(&mut self, piece: Piece, more: &str) {
        match piece {
            Piece::Text => self.text(more),
            Piece::Thinking => self.thinking(more),
            Piece::Arguments(index) => self.arguments(index, more),
        }
        self.last = None;
    }

    /// The piece, its text and its tool's name, if it is all that was added since the reply had
    /// this size.
    pub fn only_growth(&mut self, size_before: usize) -> Option<(Piece, &str, Option<&str>)> {
        let (piece, length) =
            self.last.take().filter(|(_, length)| size_before + length == self.size)?;
        let (text, name) = match piece {
            Piece::Arguments(index) => {
                self.call(index).map(|(_, call)| (&*call.arguments, Some(&*call.name)))?
            }
            _ => (self.parts.last().and_then(|part| part.as_text().or(part.as_thinking()))?, None),
        };
        Some((piece, text.get(text.len().checked_sub(length)?..)?, name))
    }

    pub fn whole_call(&mut self, id: &str, name: &str, arguments: &str) {
        self.open_call(0, id, name);
        self.arguments(None, arguments);
    }

    /// Adds a part in its final form.
    pub fn keep(&mut self, part: Part) {
        self.final_size += PART_SIZE + part.size();
        self.size = self.size.max(self.final_size);
        self.final_parts.push(part);
    }

    /// Takes back the text so far.
    pub fn void_text(&mut self) {
        self.calls.clear();
        self.parts.retain(|part| part.as_text().is_none());
        self.text_shown = 0;
        self.send(Delta::Restart, 0);
    }

    /// Takes back every part, since none can be trusted. The run asks again after an empty reply.
    pub fn void_all(&mut self) {
        self.parts.clear();
        self.void_text();
    }

    pub fn stop(&mut self, finish: Finish) {
        self.has_stopped = true;
        if finish != Finish::Stop {
            self.finish = finish;
        }
    }

    #[inline]
    pub fn check_size(&self) -> Result<(), Error> {
        if self.size > MAX_TEXT { Err(too_large("the reply", MAX_TEXT)) } else { Ok(()) }
    }

    pub fn into_response(mut self, target: &Target) -> Response {
        let mut parts = if self.final_parts.is_empty() { self.parts } else { self.final_parts };
        if let Some(sink) = self.sink.filter(|_| {
            self.text_shown != parts.iter().filter_map(Part::as_text).map(str::len).sum::<usize>()
        }) {
            sink.send(Delta::Restart);
            sink.send_parts(&parts);
        }
        if !self.echo.is_empty() {
            parts.insert(
                0,
                Part::Thinking {
                    text: String::new(),
                    replay: Some(Value::from(self.echo).to_string()),
                },
            );
        }
        if !self.refusal.is_empty() {
            self.finish = Finish::Refusal(self.refusal);
        }
        if target.quirks.bills_one_search {
            let has_source = parts.iter().any(|part| matches!(part, Part::Citation(_)));
            self.usage.web_searches = self.usage.web_searches.min(has_source.into());
        }
        #[cfg(feature = "prices")]
        if let Some(prices) = &target.prices
            && let Some(cost) = prices.cost(&target.model, self.usage, &self.billing)
        {
            self.usage = self.usage.with_cost(cost);
        }
        Response {
            parts,
            finish: self.finish,
            usage: self.usage,
            provider: Some(target.origin.clone()),
            model: None,
        }
    }
}

pub(super) fn too_large(what: &str, limit: usize) -> Error {
    Error::new(
        ErrorKind::TooLarge,
        format!("{what} is longer than the limit of {} MiB", limit >> 20),
    )
}

pub(super) fn citation(source: &Value) -> Part {
    let field =
        |names: &[&str]| names.iter().find_map(|name| source[name].as_str()).map(str::to_owned);
    Part::Citation(Citation {
        url: field(&["url", "uri"]),
        title: field(&["title", "document_title", "filename"]),
        quote: field(&["cited_text", "content"]),
    })
}
