//! Updates as a completion, whole or in chunks.

use std::time::SystemTime;

use futures_util::{Stream, StreamExt};
use serde::Serialize;
use serde_json::{Value, json};
use typed_agent::{ErrorKind, Usage};

use crate::failure::Failure;
use crate::refusal::Refusal;
use crate::reply::Reply;
use crate::sse::{Encoder, Frames};
use crate::update::{Scoped, Update};

pub(super) struct Completion {
    id: String,
    created: u64,
    model: String,
    /// Whether text is sent as it comes.
    is_live: bool,
    wants_usage: bool,
    /// The text of the last request, unless it is live.
    text: String,
    /// What goes before the next live text: it parts remarks before a call from what follows them.
    separator: &'static str,
    has_sent: bool,
}

#[derive(Serialize)]
struct Chunk<'a, T> {
    id: &'a str,
    object: &'a str,
    created: u64,
    model: &'a str,
    choices: [Choice<'a, T>; 1],
}

#[derive(Serialize)]
struct Choice<'a, T> {
    index: u8,
    delta: T,
    finish_reason: Option<&'a str>,
}

#[derive(Serialize)]
struct Text<'a> {
    content: &'a str,
}

impl Completion {
    pub fn new(model: &str, is_live: bool, wants_usage: bool) -> Self {
        Self {
            id: format!("chatcmpl-{}", crate::new_id()),
            created: crate::milliseconds(SystemTime::now()) / 1000,
            model: model.to_owned(),
            is_live,
            wants_usage,
            text: String::new(),
            separator: "",
            has_sent: false,
        }
    }

    /// The agent's own updates. They end in a failure if text that was sent is withdrawn.
    pub fn guard<S: Stream<Item = Scoped>>(
        &self,
        updates: S,
    ) -> impl Stream<Item = Scoped> + use<S> {
        let is_live = self.is_live;
        let own = updates.filter(|scoped| std::future::ready(scoped.agents.is_empty()));
        own.scan((false, false), move |(has_text, has_failed), mut scoped| {
            let goes_on = !*has_failed;
            match scoped.update {
                Update::RequestStarted { .. } => *has_text = false,
                Update::Text(_) => *has_text = true,
                Update::Voided if is_live && *has_text && goes_on => {
                    let reason = "the model started again after a part of its answer was streamed";
                    scoped.update = Update::Failed(Failure::new(ErrorKind::Incomplete, reason));
                    *has_failed = true;
                }
                _ => {}
            }
            std::future::ready(goes_on.then_some(scoped))
        })
    }

    pub async fn whole(mut self, mut reply: Reply) -> Result<Value, Refusal> {
        while let Some(Scoped { update, .. }) = reply.updates.next().await {
            match update {
                Update::Finished { output, usage } => {
                    let message = json!({"role": "assistant", "content": self.answer(output), "refusal": null});
                    let choice = json!({"index": 0, "message": message, "finish_reason": "stop", "logprobs": null});
                    return Ok(self.with_usage("chat.completion", json!([choice]), usage));
                }
                Update::Failed(failure) => return Err(failure.into()),
                update => self.hold(update),
            }
        }
        Err(Failure::new(ErrorKind::Cancelled, "the run ended with no result").into())
    }

    fn hold(&mut self, update: Update) {
        match update {
            Update::Text(text) => self.text += &text,
            Update::RequestStarted { .. } | Update::CallReady(_) | Update::Voided => {
                self.text.clear();
                self.separator = if self.has_sent { "\n\n" } else { "" };
            }
            _ => {}
        }
    }

    fn answer(&mut self, output: Option<Value>) -> String {
        output.map_or_else(|| std::mem::take(&mut self.text), |output| output.to_string())
    }

    fn chunk<'a, T>(&'a self, delta: T, finish_reason: Option<&'a str>) -> Chunk<'a, T> {
        let choices = [Choice { index: 0, delta, finish_reason }];
        let Self { id, created, model, .. } = self;
        Chunk { id, object: "chat.completion.chunk", created: *created, model, choices }
    }

    fn write(&self, content: &str, out: &mut Frames) {
        if !content.is_empty() {
            out.push(self.chunk(Text { content }, None));
        }
    }

    fn with_usage(&self, object: &str, choices: Value, usage: Usage) -> Value {
        let usage = json!({
            "prompt_tokens": usage.input_tokens,
            "completion_tokens": usage.output_tokens,
            "total_tokens": usage.total_tokens(),
            "prompt_tokens_details": {"cached_tokens": usage.cached_tokens},
            "completion_tokens_details": {"reasoning_tokens": usage.reasoning_tokens},
        });
        let Self { id, created, model, .. } = self;
        json!({"id": id, "object": object, "created": created, "model": model, "choices": choices, "usage": usage})
    }
}

impl Encoder for Completion {
    fn begin(&mut self, out: &mut Frames) {
        out.push(self.chunk(json!({"role": "assistant", "content": ""}), None));
    }

    fn encode(&mut self, Scoped { update, .. }: Scoped, out: &mut Frames) {
        match update {
            Update::Text(text) if self.is_live => {
                let separator = std::mem::take(&mut self.separator);
                self.write(separator, out);
                self.write(&text, out);
                self.has_sent = true;
            }
            Update::Thinking(text) => {
                out.push(self.chunk(json!({"reasoning_content": text}), None))
            }
            Update::Finished { output, usage } => {
                let answer = self.answer(output);
                self.write(&answer, out);
                out.push(self.chunk(json!({}), Some("stop")));
                if self.wants_usage {
                    out.push(self.with_usage("chat.completion.chunk", json!([]), usage));
                }
                out.done();
            }
            Update::Failed(failure) => {
                out.push(Refusal::from(failure).body());
                out.done();
            }
            update => self.hold(update),
        }
    }
}
