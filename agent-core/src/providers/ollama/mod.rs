//! Ollama's own chat API, which unlike its OpenAI-style one can be told not to cut a prompt.

mod context;
mod host;

use std::sync::Arc;

pub(super) use context::ContextSize;
pub(super) use host::host_url;
use reqwest::Url;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::catalog::Effort;
use super::chat::{Chat, function_tool};
use super::codec::{Codec, Target, with_path};
use super::draft::Draft;
use super::errors::{broken_off, reported};
use super::json::{Fields, Str, arguments_text, close, parse, text};
use super::reply::Reply;
use super::turns::{Turn, arguments_object, not_taken};
use crate::model::{Finish, ToolSpec};
use crate::schema::dialect::{GRAMMAR, OLLAMA_TOOL, without_root_union};
use crate::{Content, Error, ErrorKind, Media, Message, Part, Usage};

pub(super) struct Ollama;

#[derive(Deserialize)]
struct Line<'a> {
    #[serde(borrow)]
    message: Option<Said<'a>>,
    done: Option<bool>,
    done_reason: Option<Str<'a>>,
    prompt_eval_count: Option<u64>,
    eval_count: Option<u64>,
    error: Option<serde::de::IgnoredAny>,
}

#[derive(Deserialize)]
struct Said<'a> {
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
        let wanted = &draft.options;
        // The default penalty damages the values that a model copies into a call or an output.
        let no_penalty = (draft.has_tools() || draft.request.schema().is_some()).then_some(1);
        let options = Fields::default()
            .set("temperature", wanted.temperature)
            .set("top_p", wanted.top_p)
            .set("repeat_penalty", no_penalty)
            .set("num_predict", wanted.max_tokens)
            .set("seed", wanted.seed)
            .set("stop", wanted.stop.clone())
            .set("num_ctx", wanted.context_size);
        let think = wanted.effort.map(|effort| match draft.target.quirks.thinks_by_default {
            true => effort.name().into(),
            false => serde_json::Value::from(effort != Effort::None),
        });
        Ok(Fields::default()
            .set("model", &*draft.target.model)
            .set("stream", wanted.is_streamed)
            // By default the server drops the start of a long prompt, and with it instructions and
            // tools.
            .set("truncate", false)
            .set("shift", false)
            .set("think", think)
            .set("options", options)
            .set("format", draft.request.schema().map(|schema| GRAMMAR.rewrite(schema))))
    }

    fn tool(&self, _: &Draft<'_>, tool: &ToolSpec) -> Arc<str> {
        tool.encoded("ollama", |tool| {
            function_tool(tool, without_root_union(OLLAMA_TOOL.rewrite(tool.schema())), false)
        })
    }

    fn open_messages(&self, draft: &Draft<'_>, out: &mut Vec<u8>) {
        Chat.open_messages(draft, out);
    }

    fn takes_file(&self, _: &Media) -> bool {
        false
    }

    fn message(
        &self,
        target: &Target,
        Turn { message, is_own, .. }: Turn<'_>,
        out: &mut Vec<u8>,
    ) -> Result<(), Error> {
        match message {
            Message::User { content } => {
                put!(out, r#"{"role":"user","content":"#, message.as_text());
                let images = content.iter().filter_map(|piece| match piece {
                    Content::Text(_) => None,
                    Content::Image(image) => Some(Ok(&image.base64)),
                    Content::Document(file) if file.media_type == "application/pdf" => {
                        Some(Err(Error::config(
                            "Ollama takes no PDFs; send their text or their pages as images",
                        )))
                    }
                    Content::Document(_) | Content::Link(_) => Some(Err(not_taken(target, piece))),
                });
                match images.collect::<Result<Vec<_>, _>>()? {
                    images if images.is_empty() => put!(out, "},"),
                    images => put!(out, r#","images":"#, images, "},"),
                }
            }
            Message::Correction { text } => put!(out, r#"{"role":"user","content":"#, text, "},"),
            Message::Tool { results } => {
                for result in results {
                    put!(
                        out,
                        r#"{"role":"tool","tool_name":"#,
                        result.name,
                        r#","content":"#,
                        result.content,
                        "},"
                    );
                }
            }
            Message::Assistant { parts, .. } => {
                put!(out, r#"{"role":"assistant","content":"#, message.as_text());
                let thinking: String =
                    parts.iter().filter(|_| is_own).filter_map(Part::as_thinking).collect();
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
        if reply.has_ended {
            Ok(())
        } else {
            Err(Error::new(ErrorKind::Incomplete, "the reply is not marked as done"))
        }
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
                reply.whole_call(
                    text(id),
                    text(&function.name),
                    &arguments_text(function.arguments),
                );
            }
        }
        if line.done == Some(true) {
            reply.usage =
                Usage::tokens(line.prompt_eval_count.unwrap_or(0), line.eval_count.unwrap_or(0));
            reply.stop(match text(&line.done_reason) {
                "" | "stop" => Finish::Stop,
                "length" => Finish::Length,
                other => return Err(broken_off(other)),
            });
            reply.has_ended = true;
        }
        Ok(())
    }
}
