//! Updates as AG-UI's events.

use serde::Serialize;
use serde_json::{Value, json};
use typed_agent::{Content, Usage};

use super::messages::{self, Messages};
use crate::sse::{Encoder, Frames};
use crate::update::{Call, Delegate, OpenCall, Outcome, Scoped, Update};

pub(super) struct Events {
    thread: String,
    run: String,
    reply: String,
    /// What this response's message ids start with. A resumed reply must not repeat one.
    prefix: String,
    count: usize,
    messages: Messages,
    /// The agent, and then each sub-agent that is under way.
    speakers: Vec<Speaker>,
}

#[derive(Default)]
struct Speaker {
    /// `None` for the agent itself.
    id: Option<String>,
    /// The id of the call that it runs in.
    call: String,
    /// The assistant message of its current request.
    message: Option<String>,
    is_writing: bool,
    reasoning: Option<String>,
    /// The calls whose arguments have not ended.
    calls: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Delta<'a> {
    r#type: &'a str,
    message_id: &'a str,
    delta: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    subagent_run_id: Option<&'a str>,
}

impl Encoder for Events {
    fn begin(&mut self, out: &mut Frames) {
        out.push(json!({
            "type": "RUN_STARTED", "threadId": self.thread, "runId": self.run, "protocolVersion": "1.0",
        }));
    }

    fn encode(&mut self, Scoped { agents, update, .. }: Scoped, out: &mut Frames) {
        let who = self.speaker(&agents, out);
        match update {
            Update::Text(text) => self.text(who, &text, out),
            Update::Thinking(text) => self.reasoning(who, &text, out),
            Update::RequestStarted { .. } => self.speakers[who].message = None,
            Update::RequestEnded { .. } => self.speakers[who].fall_silent(out),
            Update::Voided => self.withdraw(who, out),
            Update::CallStarted { id, name } => self.start_call(who, id, &name, out),
            Update::CallArguments { id, json } => self.arguments(who, &id, &json, out),
            Update::CallReady(call) => self.complete_call(who, call, out),
            Update::CallEnded { id, outcome } => self.end_call(who, &id, outcome, out),
            Update::Progress { id, message } => {
                let content = json!({"toolCallId": id, "message": message});
                self.activity(who, format!("{id}-progress"), "progress", content, out);
            }
            Update::Source(citation) => {
                let id = self.new_id();
                self.activity(who, id, "source", json!(citation), out);
            }
            Update::Hosted(step) => {
                let id = self.new_id();
                self.activity(who, id, "hosted", json!(step), out);
            }
            Update::Draft(value) => self.output(value, false, out),
            Update::HandedOff(agent) => {
                let event = json!({"type": "CUSTOM", "name": "handoff", "value": {"agent": agent}});
                self.speakers[who].push(event, out);
            }
            Update::Finished { output, usage } => {
                output.iter().for_each(|value| self.output(value.clone(), true, out));
                self.finish(json!({"type": "success"}), output, usage, out);
            }
            Update::Paused { calls, usage } => self.pause(&calls, usage, out),
            Update::Failed(failure) => {
                self.speakers[0].fall_silent(out);
                out.push(
                    json!({"type": "RUN_ERROR", "message": failure.message, "code": failure.code}),
                );
            }
            _ => {}
        }
    }
}

impl Events {
    pub fn new(thread: String, run: String, reply: &str, messages: Vec<Value>) -> Self {
        Self {
            thread,
            run,
            reply: reply.to_owned(),
            prefix: format!("{reply}-{}", &crate::new_id()[..8]),
            count: 0,
            messages: Messages(messages),
            speakers: vec![Speaker::default()],
        }
    }

    pub fn into_messages(self) -> Vec<Value> {
        self.messages.0
    }

    /// The place of the innermost of these agents. Those that are new are announced.
    fn speaker(&mut self, agents: &[Delegate], out: &mut Frames) -> usize {
        agents.iter().fold(0, |outer, Delegate { id, call, name }| {
            let known = self.speakers.iter().position(|speaker| speaker.id.as_ref() == Some(id));
            known.unwrap_or_else(|| {
                let mut event = json!({
                    "type": "SUBAGENT_STARTED", "subagentRunId": id, "name": name, "parentToolCallId": call,
                });
                if let Some(outer) = &self.speakers[outer].id {
                    event["parentSubagentRunId"] = outer.as_str().into();
                }
                out.push(event);
                self.speakers.push(Speaker { id: Some(id.clone()), call: call.clone(), ..Speaker::default() });
                self.speakers.len() - 1
            })
        })
    }

    fn new_id(&mut self) -> String {
        self.count += 1;
        format!("{}-{}", self.prefix, self.count)
    }

    fn new_message(&mut self, who: usize, role: &str) -> String {
        let id = self.new_id();
        self.messages.add(json!({"id": id, "role": role}), self.speakers[who].id.as_deref());
        id
    }

    fn assistant_message(&mut self, who: usize) -> String {
        let known = self.speakers[who].message.clone();
        let id = known.unwrap_or_else(|| self.new_message(who, "assistant"));
        self.speakers[who].message.insert(id).clone()
    }

    fn text(&mut self, who: usize, delta: &str, out: &mut Frames) {
        if !self.speakers[who].is_writing {
            self.speakers[who].fall_silent(out);
            let id = self.assistant_message(who);
            let start = json!({"type": "TEXT_MESSAGE_START", "messageId": id, "role": "assistant"});
            self.speakers[who].push(start, out);
            self.speakers[who].is_writing = true;
        }
        let speaker = &self.speakers[who];
        let id = speaker.message.as_deref().unwrap_or_default();
        self.messages.append(id, delta);
        out.push(speaker.delta("TEXT_MESSAGE_CONTENT", id, delta));
    }

    fn reasoning(&mut self, who: usize, delta: &str, out: &mut Frames) {
        if self.speakers[who].reasoning.is_none() {
            let id = self.new_message(who, "reasoning");
            let speaker = &mut self.speakers[who];
            speaker.fall_silent(out);
            speaker.push(json!({"type": "REASONING_START", "messageId": id}), out);
            speaker.push(
                json!({"type": "REASONING_MESSAGE_START", "messageId": id, "role": "reasoning"}),
                out,
            );
            speaker.reasoning = Some(id);
        }
        let speaker = &self.speakers[who];
        let id = speaker.reasoning.as_deref().unwrap_or_default();
        self.messages.append(id, delta);
        out.push(speaker.delta("REASONING_MESSAGE_CONTENT", id, delta));
    }

    fn withdraw(&mut self, who: usize, out: &mut Frames) {
        let speaker = &mut self.speakers[who];
        speaker.fall_silent(out);
        speaker.calls.clone().iter().for_each(|id| speaker.end_arguments(id, out));
        if speaker.message.take().is_some_and(|id| self.messages.remove(&id)) {
            out.push(self.messages.snapshot());
        }
    }

    fn start_call(&mut self, who: usize, id: String, name: &str, out: &mut Frames) {
        self.speakers[who].fall_silent(out);
        let message = self.assistant_message(who);
        self.messages.add_call(&message, &id, name);
        self.speakers[who].start_arguments(id, name, Some(&message), out);
    }

    fn arguments(&mut self, who: usize, id: &str, delta: &str, out: &mut Frames) {
        if let Some(arguments) = self.messages.arguments(id) {
            *arguments += delta;
        }
        if !delta.is_empty() {
            let event = json!({"type": "TOOL_CALL_ARGS", "toolCallId": id, "delta": delta});
            self.speakers[who].push(event, out);
        }
    }

    fn complete_call(&mut self, who: usize, Call { id, name, arguments }: Call, out: &mut Frames) {
        let arguments = if arguments.trim().is_empty() { "{}" } else { &arguments };
        let shown = self.messages.arguments(&id).map(std::mem::take).unwrap_or_default();
        let is_open = self.speakers[who].calls.contains(&id);
        let rest = arguments.strip_prefix(&shown).filter(|_| is_open).unwrap_or_else(|| {
            // Starting a call again replaces its arguments.
            self.speakers[who].end_arguments(&id, out);
            self.speakers[who].start_arguments(id.clone(), &name, None, out);
            arguments
        });
        self.arguments(who, &id, rest, out);
        if let Some(shown) = self.messages.arguments(&id) {
            arguments.clone_into(shown);
        }
        self.speakers[who].end_arguments(&id, out);
    }

    fn end_call(&mut self, who: usize, id: &str, outcome: Outcome, out: &mut Frames) {
        self.speakers[who].end_arguments(id, out);
        let (content, error) = match outcome {
            Outcome::Returned { text, attachments } => {
                (messages::content(&[vec![Content::Text(text)], attachments].concat()), None)
            }
            Outcome::Failed { text } => (text.as_str().into(), Some(text)),
            Outcome::Denied { text } => (format!("The call was denied: {text}").into(), Some(text)),
        };
        let message = format!("{id}-result");
        let mut event = json!({
            "type": "TOOL_CALL_RESULT", "messageId": message, "toolCallId": id, "role": "tool", "content": content,
        });
        let mut kept = json!({"id": message, "role": "tool", "toolCallId": id, "content": content});
        if error.is_some() {
            event["metadata"] = json!({"isError": true});
            kept["metadata"] = event["metadata"].clone();
        }
        let farewell = error.map_or_else(
            || json!({"type": "SUBAGENT_FINISHED", "outcome": {"type": "success"}}),
            |message| json!({"type": "SUBAGENT_ERROR", "message": message}),
        );
        // A sub-agent comes after the agent that called it, so `who` keeps its place.
        for inner in self.speakers.extract_if(.., |speaker| speaker.call == id) {
            inner.leave(farewell.clone(), out);
        }
        self.messages.add(kept, self.speakers[who].id.as_deref());
        self.speakers[who].push(event, out);
    }

    fn output(&mut self, value: Value, is_final: bool, out: &mut Frames) {
        let content = json!({"value": value, "final": is_final});
        self.activity(0, format!("{}-output", self.reply), "output", content, out);
    }

    fn activity(&mut self, who: usize, id: String, kind: &str, content: Value, out: &mut Frames) {
        let speaker = &self.speakers[who];
        let event = json!({"type": "ACTIVITY_SNAPSHOT", "messageId": id, "activityType": kind, "content": content});
        speaker.push(event, out);
        match self.messages.find(&id) {
            Some(message) => message["content"] = content,
            None => self.messages.add(
                json!({"id": id, "role": "activity", "activityType": kind, "content": content}),
                speaker.id.as_deref(),
            ),
        }
    }

    fn pause(&mut self, calls: &[OpenCall], usage: Usage, out: &mut Frames) {
        let interrupts = interrupts(calls);
        for open in calls {
            self.speaker(&open.agents, out);
        }
        for speaker in self.speakers.drain(1..).rev() {
            speaker
                .leave(json!({"type": "SUBAGENT_FINISHED", "outcome": {"type": "suspended"}}), out);
        }
        let outcome = if interrupts.is_empty() {
            let ids: Vec<_> = calls.iter().map(|open| &open.call.id).collect();
            json!({"type": "success", "pendingToolCallIds": ids})
        } else {
            json!({"type": "interrupt", "interrupts": interrupts})
        };
        self.finish(outcome, None, usage, out);
    }

    fn finish(&mut self, outcome: Value, result: Option<Value>, usage: Usage, out: &mut Frames) {
        self.speakers[0].fall_silent(out);
        let mut event = json!({
            "type": "RUN_FINISHED",
            "threadId": self.thread,
            "runId": self.run,
            "outcome": outcome,
            "usage": [{"inputTokens": usage.input_tokens, "outputTokens": usage.output_tokens}],
        });
        if let Some(result) = result.filter(|result| !result.is_null()) {
            event["result"] = result;
        }
        out.push(event);
    }
}

impl Speaker {
    fn push(&self, mut event: Value, out: &mut Frames) {
        if let Some(id) = &self.id {
            event["subagentRunId"] = id.as_str().into();
        }
        out.push(event);
    }

    fn delta<'a>(&'a self, kind: &'a str, message_id: &'a str, delta: &'a str) -> Delta<'a> {
        Delta { r#type: kind, message_id, delta, subagent_run_id: self.id.as_deref() }
    }

    /// Ends its text or its reasoning.
    fn fall_silent(&mut self, out: &mut Frames) {
        if std::mem::take(&mut self.is_writing) {
            self.push(json!({"type": "TEXT_MESSAGE_END", "messageId": self.message}), out);
        }
        if let Some(id) = self.reasoning.take() {
            self.push(json!({"type": "REASONING_MESSAGE_END", "messageId": id}), out);
            self.push(json!({"type": "REASONING_END", "messageId": id}), out);
        }
    }

    fn start_arguments(&mut self, id: String, name: &str, message: Option<&str>, out: &mut Frames) {
        let mut event = json!({"type": "TOOL_CALL_START", "toolCallId": id, "toolCallName": name});
        if let Some(message) = message {
            event["parentMessageId"] = message.into();
        }
        self.push(event, out);
        self.calls.push(id);
    }

    fn end_arguments(&mut self, id: &str, out: &mut Frames) {
        if let Some(at) = self.calls.iter().position(|open| open == id) {
            self.calls.remove(at);
            self.push(json!({"type": "TOOL_CALL_END", "toolCallId": id}), out);
        }
    }

    fn leave(mut self, event: Value, out: &mut Frames) {
        self.fall_silent(out);
        self.calls.clone().iter().for_each(|id| self.end_arguments(id, out));
        self.push(event, out);
    }
}

pub(super) fn interrupts(calls: &[OpenCall]) -> Vec<Value> {
    let interrupt = |OpenCall { id, call, agents, question, .. }: &OpenCall| {
        let mut interrupt = json!({
            "id": id,
            "reason": "tool_call",
            "toolCallId": call.id,
            "message": format!("Allow {} with {}?", call.name, call.arguments),
            "responseSchema": {
                "type": "object",
                "properties": {
                    "approved": {"type": "boolean"},
                    "reason": {"type": "string"},
                    "editedArgs": {"type": "object"},
                },
                "required": ["approved"],
            },
        });
        if let Some(question) = question {
            interrupt["reason"] = "input_required".into();
            interrupt["message"] = question.text.as_str().into();
            interrupt["responseSchema"] =
                if question.schema.is_object() { question.schema.clone() } else { json!({}) };
        }
        if let Some(agent) = agents.last() {
            interrupt["subagentRunId"] = agent.id.as_str().into();
        }
        interrupt
    };
    calls.iter().filter(|open| open.asks_user()).map(interrupt).collect()
}
