//! Updates as the chunks of a UI message stream.

use serde::Serialize;
use serde_json::{Value, json};
use typed_agent::{Citation, Content, Usage};

use crate::attachment;
use crate::sse::{Encoder, Frames};
use crate::update::{Call, Delegate, OpenCall, Outcome, Scoped, Update};

pub(super) struct Chunks {
    reply: String,
    /// The text or reasoning that is being written, and its id.
    block: Option<(Block, String)>,
    /// How many blocks and sources there have been.
    count: usize,
    is_in_step: bool,
}

#[derive(Clone, Copy, PartialEq)]
struct Block {
    start: &'static str,
    delta: &'static str,
    end: &'static str,
}

const TEXT: Block = Block { start: "text-start", delta: "text-delta", end: "text-end" };
const REASONING: Block =
    Block { start: "reasoning-start", delta: "reasoning-delta", end: "reasoning-end" };

#[derive(Serialize)]
struct Delta<'a> {
    r#type: &'a str,
    id: &'a str,
    delta: &'a str,
}

impl Encoder for Chunks {
    fn begin(&mut self, out: &mut Frames) {
        out.push(json!({"type": "start", "messageId": self.reply}));
    }

    fn encode(&mut self, Scoped { agents, update, .. }: Scoped, out: &mut Frames) {
        match update {
            Update::CallReady(call) => out.push(input(&call, &agents)),
            Update::Progress { id, message } => out.push(json!({
                "type": "data-progress", "id": id, "data": {"toolCallId": id, "message": message},
            })),
            Update::CallEnded { id, outcome } => end_call(&id, outcome, out),
            Update::Hosted(step) => out.push(json!({"type": "data-hosted", "data": step})),
            Update::Source(citation) => self.source(citation, out),
            update => match agents.last() {
                Some(agent) => sub_agent(agent, update, out),
                None => self.own(update, out),
            },
        }
    }
}

impl Chunks {
    pub fn new(reply: String) -> Self {
        Self { reply, block: None, count: 0, is_in_step: false }
    }

    fn own(&mut self, update: Update, out: &mut Frames) {
        match update {
            Update::Text(text) => self.write(TEXT, &text, out),
            Update::Thinking(text) => self.write(REASONING, &text, out),
            Update::RequestStarted { .. } => {
                self.end_step(out);
                self.is_in_step = true;
                out.push(json!({"type": "start-step"}));
            }
            Update::RequestEnded { .. } => self.end_block(out),
            Update::Voided => {
                self.end_block(out);
                out.push(json!({"type": "reset-step"}));
            }
            Update::CallStarted { id, name } => {
                self.end_block(out);
                out.push(json!({
                    "type": "tool-input-start", "toolCallId": id, "toolName": name, "providerExecuted": true,
                }));
            }
            Update::CallArguments { id, json } => {
                out.push(
                    json!({"type": "tool-input-delta", "toolCallId": id, "inputTextDelta": json}),
                );
            }
            Update::Draft(value) => out.push(output(value, false)),
            Update::HandedOff(agent) => {
                out.push(json!({"type": "data-handoff", "data": {"agent": agent}}));
            }
            Update::Finished { output: value, usage } => {
                value.into_iter().for_each(|value| out.push(output(value, true)));
                self.finish("stop", usage, out);
            }
            Update::Paused { calls, usage } => {
                pause(&calls, out);
                self.finish("tool-calls", usage, out);
            }
            Update::Failed(failure) => {
                self.end_step(out);
                out.push(json!({"type": "error", "errorText": failure.message}));
                out.push(json!({"type": "finish", "finishReason": "error"}));
                out.done();
            }
            _ => {}
        }
    }

    fn write(&mut self, block: Block, delta: &str, out: &mut Frames) {
        if self.block.as_ref().is_some_and(|(open, _)| *open != block) {
            self.end_block(out);
        }
        let (_, id) = self.block.get_or_insert_with(|| {
            self.count += 1;
            out.push(json!({"type": block.start, "id": self.count.to_string()}));
            (block, self.count.to_string())
        });
        out.push(Delta { r#type: block.delta, id, delta });
    }

    fn source(&mut self, Citation { url, title, .. }: Citation, out: &mut Frames) {
        self.count += 1;
        let id = self.count.to_string();
        out.push(match url {
            Some(url) => {
                json!({"type": "source-url", "sourceId": id, "title": title.as_ref().unwrap_or(&url), "url": url})
            }
            None => json!({
                "type": "source-document", "sourceId": id, "mediaType": "text/plain", "title": title.unwrap_or_default(),
            }),
        });
    }

    fn end_block(&mut self, out: &mut Frames) {
        if let Some((block, id)) = self.block.take() {
            out.push(json!({"type": block.end, "id": id}));
        }
    }

    fn end_step(&mut self, out: &mut Frames) {
        self.end_block(out);
        if std::mem::take(&mut self.is_in_step) {
            out.push(json!({"type": "finish-step"}));
        }
    }

    fn finish(&mut self, reason: &str, usage: Usage, out: &mut Frames) {
        self.end_step(out);
        let usage = json!({"inputTokens": usage.input_tokens, "outputTokens": usage.output_tokens});
        out.push(
            json!({"type": "finish", "finishReason": reason, "messageMetadata": {"usage": usage}}),
        );
        out.done();
    }
}

/// A sub-agent's words are no part of the message, which has its answer as a tool's output.
fn sub_agent(agent: &Delegate, update: Update, out: &mut Frames) {
    let (kind, delta) = match update {
        Update::Text(text) => ("text", text),
        Update::Thinking(text) => ("reasoning", text),
        Update::Voided => ("reset", String::new()),
        _ => return,
    };
    let data = json!({"toolCallId": agent.call, "name": agent.name, "type": kind, "delta": delta});
    out.push(json!({"type": "data-subagent", "data": data, "transient": true}));
}

fn output(value: Value, is_final: bool) -> Value {
    json!({"type": "data-output", "id": "output", "data": {"value": value, "final": is_final}})
}

fn input(call: &Call, agents: &[Delegate]) -> Value {
    let mut chunk = json!({
        "type": "tool-input-available",
        "toolCallId": call.id,
        "toolName": call.name,
        "input": if call.arguments.trim().is_empty() { json!({}) } else { structured(&call.arguments) },
        // Or else the client would take the call for one that it has to run.
        "providerExecuted": true,
    });
    if let Some(agent) = agents.last() {
        chunk["toolMetadata"] = json!({"parentToolCallId": agent.call, "agent": agent.name});
    }
    chunk
}

/// A list or an object as it is, and anything else as text.
fn structured(text: &str) -> Value {
    let value = text.parse::<Value>().ok();
    value.filter(|value| value.is_object() || value.is_array()).unwrap_or_else(|| text.into())
}

fn end_call(id: &str, outcome: Outcome, out: &mut Frames) {
    match outcome {
        Outcome::Returned { text, attachments } => {
            out.push(json!({"type": "tool-output-available", "toolCallId": id, "output": structured(&text)}));
            attachments.iter().filter_map(file).for_each(|file| out.push(file));
        }
        Outcome::Failed { text } => {
            out.push(json!({"type": "tool-output-error", "toolCallId": id, "errorText": text}));
        }
        Outcome::Denied { .. } => out.push(json!({"type": "tool-output-denied", "toolCallId": id})),
    }
}

pub(super) fn file(content: &Content) -> Option<Value> {
    if let Content::Link(link) = content {
        return Some(json!({"type": "file", "mediaType": link.media_type, "url": link.url}));
    }
    let media = attachment::media(content)?;
    let mut file =
        json!({"type": "file", "mediaType": media.media_type, "url": attachment::to_url(media)});
    if let Some(name) = &media.name {
        file["filename"] = name.as_str().into();
    }
    Some(file)
}

/// `useChat` sends its answers once each call of the step has a result or an approval. So while the
/// user is asked, the other open calls are marked as approved by the server, and otherwise not.
fn pause(calls: &[OpenCall], out: &mut Frames) {
    let asks_user = calls.iter().any(OpenCall::asks_user);
    for open in calls {
        let id = &open.id;
        let mut request =
            json!({"type": "tool-approval-request", "approvalId": id, "toolCallId": open.call.id});
        if let Some(question) = &open.question {
            request["reason"] = question.text.as_str().into();
            request["approvalDescriptor"] = json!({"question": question});
        }
        if open.asks_user() {
            out.push(request);
        } else if asks_user {
            request["isAutomatic"] = true.into();
            out.push(request);
            out.push(json!({"type": "tool-approval-response", "approvalId": id, "approved": true}));
        } else {
            out.push(input(&open.call, &open.agents));
        }
    }
}
