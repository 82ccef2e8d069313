//! Replies in whichever protocol a request came in, and runs that check their own stream.

use serde_json::{Value, json};
use typed_agent::{Agent, AgentBuilder, Error, Event, Run, RunResult};
use typed_agent_tests::server::{Reply, Seen, Server};
use typed_agent_tests::support::{events, streamed_text};

/// A model of each protocol.
pub const MODELS: [&str; 5] = [
    "openai-chat:gpt-4o",
    "openai:gpt-5.6-sol",
    "anthropic:claude-opus-5-5",
    "google:gemini-3.8-flash",
    "ollama:qwen3",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Protocol {
    Chat,
    Responses,
    Messages,
    Gemini,
    Ollama,
}

impl Protocol {
    pub fn of(seen: &Seen) -> Self {
        match seen.path.rsplit('/').next().unwrap() {
            "completions" => Self::Chat,
            "responses" => Self::Responses,
            "messages" => Self::Messages,
            "chat" => Self::Ollama,
            _ => Self::Gemini,
        }
    }
}

pub enum Said {
    Text(String),
    Call(&'static str, Value),
}

pub fn text(text: impl ToString) -> Said {
    Said::Text(text.to_string())
}

/// The list of messages of a request.
pub fn turns(seen: &Seen) -> &[Value] {
    ["messages", "input", "contents"].iter().find_map(|key| seen.body[key].as_array()).unwrap()
}

pub fn has_result(seen: &Seen) -> bool {
    let sent = json!(turns(seen)).to_string();
    [r#""role":"tool""#, "function_call_output", "tool_result", "functionResponse"]
        .iter()
        .any(|key| sent.contains(key))
}

/// The whole reply, and the events of its stream. The last of those is what makes it complete.
pub fn forms(seen: &Seen, said: &Said) -> (Value, Vec<Value>) {
    let id = format!("id{:07}", turns(seen).len());
    match Protocol::of(seen) {
        Protocol::Chat => {
            let message = match said {
                Said::Text(text) => json!({"content": text}),
                Said::Call(name, arguments) => {
                    let function = json!({"name": name, "arguments": arguments.to_string()});
                    json!({"tool_calls": [{"index": 0, "id": id, "function": function}]})
                }
            };
            let end = json!({"choices": [{"delta": {}, "finish_reason": "stop"}]});
            (
                json!({"choices": [{"message": message, "finish_reason": "stop"}]}),
                vec![json!({"choices": [{"delta": message}]}), end],
            )
        }
        Protocol::Responses => {
            let (item, shown) = match said {
                Said::Text(text) => (
                    json!({"type": "message", "content": [{"type": "output_text", "text": text}]}),
                    json!({"type": "response.output_text.delta", "delta": text}),
                ),
                Said::Call(name, arguments) => {
                    let item = json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments.to_string()});
                    (item.clone(), json!({"type": "response.output_item.done", "item": item}))
                }
            };
            let whole = json!({"status": "completed", "output": [item]});
            (whole.clone(), vec![shown, json!({"type": "response.completed", "response": whole})])
        }
        Protocol::Messages => {
            let block = match said {
                Said::Text(text) => json!({"type": "text", "text": text}),
                Said::Call(name, arguments) => {
                    json!({"type": "tool_use", "id": id, "name": name, "input": arguments})
                }
            };
            let start = json!({"type": "content_block_start", "index": 0, "content_block": block});
            (
                json!({"content": [block], "stop_reason": "end_turn"}),
                vec![start, json!({"type": "message_stop"})],
            )
        }
        Protocol::Gemini => {
            let content = json!({"parts": [match said {
                Said::Text(text) => json!({"text": text}),
                Said::Call(name, arguments) => json!({"functionCall": {"name": name, "args": arguments}}),
            }]});
            (
                json!({"candidates": [{"content": content, "finishReason": "STOP"}]}),
                vec![
                    json!({"candidates": [{"content": content}]}),
                    json!({"candidates": [{"finishReason": "STOP"}]}),
                ],
            )
        }
        Protocol::Ollama => {
            let message = match said {
                Said::Text(text) => json!({"content": text}),
                Said::Call(name, arguments) => {
                    json!({"tool_calls": [{"function": {"name": name, "arguments": arguments}}]})
                }
            };
            (
                json!({"message": message, "done": true}),
                vec![json!({"message": message}), json!({"done": true})],
            )
        }
    }
}

pub fn stream(seen: &Seen, events: &[Value]) -> Reply {
    match Protocol::of(seen) {
        Protocol::Ollama => {
            Reply::new(200, "application/x-ndjson", events.iter().map(|line| format!("{line}\n")))
        }
        _ => Reply::events(events),
    }
}

/// Replies in the request's protocol, streamed if it asks for that.
pub fn say(seen: &Seen, said: Said) -> Reply {
    let (whole, events) = forms(seen, &said);
    let is_streamed = seen.body["stream"] == true || seen.path.contains("alt=sse");
    if is_streamed { stream(seen, &events) } else { Reply::json(200, whole) }
}

pub fn refuse(status: u16, message: &str) -> Reply {
    Reply::json(status, json!({"error": {"message": message, "type": "invalid_request_error"}}))
}

pub fn text_agent(server: &Server, model: &str) -> AgentBuilder<(), String> {
    Agent::builder().model(server.model(model).build().unwrap())
}

/// Streams a run, and checks that what is left on the screen ends with its output.
pub async fn streamed(run: Run) -> Result<RunResult, Error> {
    let mut events = events(run.stream()).await?;
    let last_request =
        events.iter().rposition(|event| matches!(event, Event::RequestStart { .. })).unwrap();
    let shown = streamed_text(&events[last_request..]);
    let Some(Event::Done(run)) = events.pop() else { panic!("no result") };
    assert_eq!(shown, run.output, "the stream and the result differ");
    Ok(run)
}

/// A Chat Completions stream of this text, in pieces of `size` characters.
pub fn in_pieces(text: &str, size: usize) -> Reply {
    let characters: Vec<_> = text.chars().collect();
    let event = |piece: &[char]| {
        json!({"choices": [{"delta": {"content": String::from_iter(piece)}}]}).to_string()
    };
    Reply::events(characters.chunks(size).map(event).chain(["[DONE]".into()]))
}
