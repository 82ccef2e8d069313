//! Ollama's own chat API, which unlike its OpenAI-style one can be told not to cut a prompt.

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use reqwest::Url;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::body::{arguments_object, close};
use super::chat::{Chat, function_tool};
use super::codec::{
    Codec, Draft, Fields, Str, Target, arguments_text, parse, reported, text, with_path, without_root_union,
};
use super::reply::Reply;
use crate::model::{Finish, Response, Settings, Thinking, ToolSpec};
use crate::schema::dialect::{GRAMMAR, OLLAMA_TOOL};
use crate::{Content, Error, ErrorKind, Message, Part, Usage};

const SMALLEST_DEFAULT_CONTEXT: u32 = 2048;
const LARGEST_CONTEXT: u32 = 256 << 10;

pub(super) struct Ollama;

#[derive(Deserialize)]
struct Line<'a> {
    #[serde(borrow)]
    message: Option<Turn<'a>>,
    done: Option<bool>,
    done_reason: Option<Str<'a>>,
    prompt_eval_count: Option<u64>,
    eval_count: Option<u64>,
    error: Option<serde::de::IgnoredAny>,
}

#[derive(Deserialize)]
struct Turn<'a> {
    #[serde(borrow)]
    content: Option<Str<'a>>,
    thinking: Option<Str<'a>>,
    tool_calls: Option<Vec<Call<'a>>>,
}

#[derive(Deserialize)]
struct Call<'a> {
    #[serde(borrow)]
    id: Option<Str<'a>>,
    function: Function<'a>,
}

#[derive(Deserialize)]
struct Function<'a> {
    #[serde(borrow)]
    name: Option<Str<'a>>,
    arguments: Option<&'a RawValue>,
}

impl Codec for Ollama {
    fn url(&self, base: Url, _: &str, _: bool) -> Url {
        with_path(base, ["api", "chat"])
    }

    fn streams_lines(&self) -> bool {
        true
    }

    fn fields(&self, draft: &Draft<'_>) -> Result<Fields, Error> {
        let settings = draft.request.settings;
        let options = Fields::default()
            .set("temperature", settings.temperature)
            .set("top_p", settings.top_p)
            .set("num_predict", settings.max_tokens)
            .set("seed", settings.seed)
            .set("stop", settings.stop.clone())
            .set("num_ctx", draft.context_size);
        let think = settings.thinking.map(|level| match level {
            Thinking::Off => false.into(),
            _ if draft.target.quirks.is_reasoner => level.effort().into(),
            _ => serde_json::Value::from(true),
        });
        Ok(Fields::default()
            .set("model", &*draft.target.model)
            .set("stream", draft.is_streamed())
            // By default the server drops the start of a long prompt, and with it instructions and tools.
            .set("truncate", false)
            .set("shift", false)
            .set("think", think)
            .set("options", options)
            .set("format", draft.request.schema().map(|schema| GRAMMAR.rewrite(schema))))
    }

    fn tool(&self, _: &Target, tool: &ToolSpec) -> Arc<str> {
        tool.encoded("ollama", |tool| {
            function_tool(tool, without_root_union(OLLAMA_TOOL.rewrite(tool.schema())), false)
        })
    }

    fn open_messages(&self, draft: &Draft<'_>, out: &mut Vec<u8>) {
        Chat.open_messages(draft, out);
    }

    fn message(&self, target: &Target, message: &Message, out: &mut Vec<u8>) -> Result<(), Error> {
        match message {
            Message::User { content } => {
                put!(out, r#"{"role":"user","content":"#, message.as_text());
                let images = content.iter().filter_map(|piece| match piece {
                    Content::Text(_) => None,
                    Content::Image(image) => Some(Ok(&image.base64)),
                    Content::Document(_) => {
                        Some(Err(Error::config("Ollama takes no PDFs; send their text or their pages as images")))
                    }
                });
                match images.collect::<Result<Vec<_>, _>>()? {
                    images if images.is_empty() => put!(out, "},"),
                    images => put!(out, r#","images":"#, images, "},"),
                }
            }
            Message::Correction { text } => put!(out, r#"{"role":"user","content":"#, text, "},"),
            Message::Tool { results } => {
                for result in results {
                    put!(out, r#"{"role":"tool","tool_name":"#, result.name, r#","content":"#, result.content, "},");
                }
            }
            Message::Assistant { .. } => {
                let (parts, is_own) = target.parts(message);
                put!(out, r#"{"role":"assistant","content":"#, message.as_text());
                let thinking: String = parts.iter().filter(|_| is_own).filter_map(Part::as_thinking).collect();
                if !thinking.is_empty() {
                    put!(out, r#","thinking":"#, thinking);
                }
                if message.calls().next().is_some() {
                    put!(out, r#","tool_calls":["#);
                    for call in message.calls() {
                        put!(
                            out,
                            r#"{"function":{"name":"#,
                            call.name,
                            r#","arguments":"#,
                            arguments_object(&call.arguments),
                            "}},"
                        );
                    }
                    close(out, "]");
                }
                put!(out, "},");
            }
        }
        Ok(())
    }

    fn body(&self, json: &str, reply: &mut Reply<'_>) -> Result<(), Error> {
        self.event(json, reply)?;
        // The server answers so when it aborts a model that repeats itself.
        if reply.has_ended { Ok(()) } else { Err(Error::new(ErrorKind::Incomplete, "the reply is not marked as done")) }
    }

    fn event(&self, json: &str, reply: &mut Reply<'_>) -> Result<(), Error> {
        let line: Line<'_> = parse(json)?;
        if line.error.is_some() {
            return Err(reported(json));
        }
        if let Some(turn) = &line.message {
            reply.thinking(text(&turn.thinking));
            reply.text(text(&turn.content));
            for Call { id, function } in turn.tool_calls.iter().flatten() {
                reply.whole_call(text(id), text(&function.name), &arguments_text(function.arguments));
            }
        }
        if line.done == Some(true) {
            reply.usage = Usage::tokens(line.prompt_eval_count.unwrap_or(0), line.eval_count.unwrap_or(0));
            reply.stop(if text(&line.done_reason) == "length" { Finish::Length } else { Finish::Stop });
            reply.has_ended = true;
        }
        Ok(())
    }
}

pub(crate) fn is_lack_of_tools(error: &Error) -> bool {
    let says = |words| error.to_string().contains(words);
    error.status().is_some() && (says("does not support tools") || says("requires --jinja"))
}

/// `OLLAMA_HOST` as Ollama reads it: the scheme, the host, the port and the path are each optional.
pub(super) fn host_url(given: &str) -> String {
    let given = given.trim_matches(['"', '\'']).trim();
    let (scheme, rest, default_port) = match given.split_once("://") {
        None if given == "ollama.com" => ("https", given, 443),
        None => ("http", given, 11434),
        Some((scheme, rest)) => (scheme, rest, if scheme == "https" { 443 } else { 80 }),
    };
    let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
    let address = |host: &str| host.trim_matches(['[', ']']).parse::<IpAddr>().ok();
    let (host, port) = authority.rsplit_once(':').filter(|_| address(authority).is_none()).unwrap_or((authority, ""));
    let host = match address(host) {
        // An address to listen on, where a client means this machine.
        Some(IpAddr::V6(any)) if any.is_unspecified() => "[::1]".to_owned(),
        Some(IpAddr::V6(address)) => format!("[{address}]"),
        any if host.is_empty() || any.is_some_and(|any| any.is_unspecified()) => "127.0.0.1".to_owned(),
        _ => host.to_owned(),
    };
    format!("{scheme}://{host}:{}/{path}", port.parse::<u16>().unwrap_or(default_port))
}

/// The context to ask for. It only grows, since each change makes the server load the model again.
pub(super) struct ContextSize {
    /// 0 while the server's default has been enough.
    tokens: AtomicU32,
    is_fixed: bool,
}

pub(super) fn leaves_context_open(settings: &Settings) -> bool {
    settings.extra_body.get("options").is_none_or(|options| options.get("num_ctx").is_none())
}

impl ContextSize {
    pub fn new(fixed: Option<u32>) -> Self {
        Self { tokens: fixed.unwrap_or(0).into(), is_fixed: fixed.is_some() }
    }

    pub fn current(&self) -> Option<u32> {
        Some(self.tokens.load(Relaxed)).filter(|tokens| *tokens > 0)
    }

    /// Whether the request is worth sending again.
    pub fn grow_after_error(&self, error: &Error, used: Option<u32>, body_length: usize) -> bool {
        // A token takes four bytes or so. If this is too low, the next round doubles it.
        let guess = (body_length / 4).min(32 << 10) as u32;
        let is_overflow = error.kind() == ErrorKind::ContextOverflow;
        let has_grown = is_overflow && self.grow(used, guess.max(used.unwrap_or(4096)));
        if error.status().is_some() && !has_grown && !self.is_fixed {
            // No size fits this prompt, or the server's memory, and later requests should not pay for that.
            self.tokens.store(0, Relaxed);
        }
        has_grown
    }

    /// A reply that the context cut short, mostly by the prompt's share, is asked for again with more room.
    pub fn grow_after_reply(&self, response: &mut Response, used: Option<u32>, settings: &Settings) {
        let Usage { input_tokens, output_tokens, .. } = response.usage;
        let total = response.usage.total_tokens().min(LARGEST_CONTEXT.into()) as u32;
        let is_context_full = response.finish == Finish::Length
            && total.saturating_add(2) >= used.unwrap_or(SMALLEST_DEFAULT_CONTEXT)
            && settings.max_tokens.is_none_or(|limit| output_tokens < limit.into());
        if is_context_full && input_tokens > output_tokens && self.grow(used, total.saturating_add(2)) {
            response.finish = Finish::Discarded;
        }
    }

    fn grow(&self, used: Option<u32>, beyond: u32) -> bool {
        let may_grow = !self.is_fixed && used.is_none_or(|used| used < LARGEST_CONTEXT);
        if may_grow {
            self.tokens.fetch_max((beyond + 1).next_power_of_two().min(LARGEST_CONTEXT), Relaxed);
        }
        may_grow
    }
}
