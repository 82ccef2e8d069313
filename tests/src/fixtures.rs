//! Streams in each protocol: a signed turn with two calls of `add`, and then an answer.

use serde_json::{Value, json};

use crate::server::Reply;

/// One protocol's streams.
pub struct Protocol {
    /// A model that speaks it.
    pub model: &'static str,
    calls: fn() -> Vec<Value>,
    answer: fn() -> Vec<Value>,
    ending: &'static str,
}

const SIGNATURE: &str = "U0lHTkVE";
const ANSWER: &str = "fünf 😀";

/// Every protocol.
pub static PROTOCOLS: [Protocol; 5] = [
    Protocol {
        model: "openrouter:m",
        calls: || {
            let delta = |delta| json!({"choices": [{"delta": delta}]});
            let call = |index: u8, id: &str, name: &str, json: &str| {
                delta(
                    json!({"tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": json}}]}),
                )
            };
            vec![
                delta(
                    json!({"reasoning": "é", "reasoning_details": [{"type": "reasoning.text", "text": "é"}]}),
                ),
                delta(
                    json!({"reasoning_details": [{"type": "reasoning.text", "signature": SIGNATURE}]}),
                ),
                call(0, "functions.add:0", "add", "{\"a\":2,"),
                call(1, "b", "add", r#"{"a":1,"b":1}"#),
                call(0, "", "", "\"b\":3}"),
                json!({"choices": [], "usage": {"prompt_tokens": 30, "completion_tokens": 7}}),
            ]
        },
        answer: || {
            vec![json!({"choices": [{"delta": {"content": ANSWER}, "finish_reason": null}]})]
        },
        ending: "data: [DONE]\n\n",
    },
    Protocol {
        model: "openai:gpt-5",
        calls: || {
            let done = |item| json!({"type": "response.output_item.done", "item": item});
            let call = |id: &str, json: &str| {
                done(
                    json!({"type": "function_call", "id": format!("fc_{id}"), "call_id": id, "name": "add", "arguments": json}),
                )
            };
            vec![
                done(
                    json!({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": SIGNATURE}),
                ),
                call("a", r#"{"a":2,"b":3}"#),
                call("b", r#"{"a":1,"b":1}"#),
                json!({"type": "response.completed", "response": {"output": [], "usage": {"input_tokens": 30, "output_tokens": 7}}}),
            ]
        },
        answer: || {
            let message = json!({"type": "message", "id": "msg_1", "phase": "final_answer", "content": [{"type": "output_text", "text": ANSWER}]});
            vec![
                json!({"type": "response.output_text.delta", "delta": ANSWER}),
                json!({"type": "response.completed", "response": {"output": [message]}}),
            ]
        },
        ending: "",
    },
    Protocol {
        model: "anthropic:claude-sonnet-4-6",
        calls: || {
            let start = |index: u8, block| json!({"type": "content_block_start", "index": index, "content_block": block});
            let delta = |index: u8, delta| json!({"type": "content_block_delta", "index": index, "delta": delta});
            vec![
                json!({"type": "message_start", "message": {"usage": {"input_tokens": 10, "cache_read_input_tokens": 20, "output_tokens": 1}}}),
                start(0, json!({"type": "thinking", "thinking": "", "signature": ""})),
                delta(0, json!({"signature": SIGNATURE})),
                start(1, json!({"type": "tool_use", "id": "a", "name": "add", "input": {}})),
                delta(1, json!({"partial_json": r#"{"a":2,"b":3}"#})),
                start(
                    2,
                    json!({"type": "tool_use", "id": "b", "name": "add", "input": {"a": 1, "b": 1}}),
                ),
                json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 7}}),
            ]
        },
        answer: || {
            vec![json!({"type": "content_block_delta", "index": 0, "delta": {"text": ANSWER}})]
        },
        ending: "event: message_stop\ndata: {\"type\":\ndata: \"message_stop\"}\n\n",
    },
    Protocol {
        model: "google:gemini-3-pro",
        calls: || {
            let parts = |part| json!({"candidates": [{"content": {"parts": [part]}}], "usageMetadata": {"promptTokenCount": 30}});
            vec![
                parts(
                    json!({"functionCall": {"name": "add", "args": {"a": 2, "b": 3}}, "thoughtSignature": SIGNATURE}),
                ),
                parts(json!({"functionCall": {"name": "add", "args": {"a": 1, "b": 1}}})),
                json!({"candidates": [{"finishReason": "STOP"}], "usageMetadata": {"promptTokenCount": 30, "candidatesTokenCount": 3, "thoughtsTokenCount": 4}}),
            ]
        },
        answer: || {
            vec![
                json!({"candidates": [{"content": {"parts": [{"text": ANSWER}]}, "finishReason": "STOP"}]}),
            ]
        },
        ending: "",
    },
    Protocol {
        model: "ollama:m",
        calls: || {
            let call = |a: u8, b: u8| json!({"message": {"tool_calls": [{"function": {"name": "add", "arguments": {"a": a, "b": b}}}]}});
            let done = json!({"done": true, "done_reason": "stop", "prompt_eval_count": 30, "eval_count": 7});
            vec![
                json!({"message": {"thinking": format!("é {SIGNATURE}")}}),
                call(2, 3),
                call(1, 1),
                done,
            ]
        },
        answer: || vec![json!({"message": {"content": ANSWER}, "done": true})],
        ending: "",
    },
];

impl Protocol {
    fn has_lines(&self) -> bool {
        self.model.starts_with("ollama")
    }

    fn body(&self, events: &[Value]) -> Vec<u8> {
        let frame = |event| {
            if self.has_lines() {
                format!("{event}\n")
            } else {
                format!(": ping\r\ndata: {event}\r\n\r\n")
            }
        };
        (events.iter().map(frame).collect::<String>() + self.ending).into()
    }

    /// The body of the turn with the calls.
    pub fn calls(&self) -> Vec<u8> {
        self.body(&(self.calls)())
    }

    /// The body of the answer.
    pub fn answer(&self) -> Vec<u8> {
        self.body(&(self.answer)())
    }

    /// A reply that sends these chunks.
    pub fn reply<'a>(&self, chunks: impl IntoIterator<Item = &'a [u8]>) -> Reply {
        Reply::new(
            200,
            if self.has_lines() { "application/x-ndjson" } else { "text/event-stream" },
            chunks,
        )
    }
}
