//! Replies in which a provider has searched the web and run code, whole and streamed.

use serde_json::{Value, json};

use crate::server::{Reply, Seen};

/// The source that each reply cites.
pub const SOURCE: &str = "https://example.com/tides";

/// Anthropic's call of its search.
pub fn claude_search() -> Value {
    json!({"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {"query": "tides"}})
}

/// The blocks that follow that call.
pub fn claude_findings() -> Vec<Value> {
    let page = json!({"type": "web_search_result", "url": SOURCE, "title": "Tides", "encrypted_content": "SEALED"});
    let run = json!({"type": "bash_code_execution_result", "stdout": "6", "stderr": "", "return_code": 0, "content": []});
    let source = json!({"type": "web_search_result_location", "url": SOURCE, "title": "Tides"});
    vec![
        json!({"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": [page]}),
        json!({"type": "server_tool_use", "id": "srvtoolu_2", "name": "bash_code_execution", "input": {"command": "2*3"}}),
        json!({"type": "bash_code_execution_tool_result", "tool_use_id": "srvtoolu_2", "content": run}),
        json!({"type": "text", "text": "At six.", "citations": [source]}),
    ]
}

/// A reply of the Messages API with these blocks.
pub fn claude(seen: &Seen, blocks: &[Value], stop_reason: &str) -> Reply {
    let usage = json!({"input_tokens": 9, "output_tokens": 9, "server_tool_use": {"web_search_requests": 1}});
    let mut ending = json!({"stop_reason": stop_reason, "container": {"id": "container_1"}});
    if seen.body["stream"] != true {
        (ending["content"], ending["usage"]) = (json!(blocks), usage);
        return Reply::json(200, ending);
    }
    let mut events = Vec::new();
    for (index, block) in blocks.iter().enumerate() {
        let mut start = block.clone();
        let mut deltas = Vec::new();
        if let Some(input) = start.get_mut("input") {
            let input = std::mem::replace(input, json!({})).to_string();
            deltas.extend(input.chars().map(|piece| json!({"partial_json": piece})));
        } else if block["type"] == "text" {
            start = json!({"type": "text", "text": ""});
            deltas.push(json!({"citation": block["citations"][0]}));
            deltas.push(json!({"text": block["text"]}));
        }
        events.push(json!({"type": "content_block_start", "index": index, "content_block": start}));
        let delta = |delta| json!({"type": "content_block_delta", "index": index, "delta": delta});
        events.extend(deltas.into_iter().map(delta));
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    events.push(json!({"type": "message_delta", "delta": ending, "usage": usage}));
    events.push(json!({"type": "message_stop"}));
    Reply::events(events)
}

fn gpt(seen: &Seen) -> Reply {
    let search = json!({"type": "search", "query": "tides"});
    let words = json!({"type": "output_text", "text": "At six.", "annotations": [{"type": "url_citation", "url": SOURCE}]});
    let items = [
        json!({"type": "web_search_call", "id": "ws_SEALED", "status": "completed", "action": search}),
        json!({
            "type": "code_interpreter_call", "id": "ci_1", "status": "completed", "container_id": "cntr_1",
            "code": "2*3", "outputs": [{"type": "logs", "logs": "6"}],
        }),
        json!({"type": "message", "id": "msg_1", "content": [words]}),
    ];
    let whole = json!({"status": "completed", "output": items, "usage": {"input_tokens": 9, "output_tokens": 9}});
    if seen.body["stream"] != true {
        return Reply::json(200, whole);
    }
    let done = |item| json!({"type": "response.output_item.done", "item": item});
    let text = json!({"type": "response.output_text.delta", "delta": "At six."});
    let end = json!({"type": "response.completed", "response": whole});
    Reply::events([done(&items[0]), done(&items[1]), text, done(&items[2]), end])
}

fn gemini(seen: &Seen) -> Reply {
    let parts = [
        json!({"toolCall": {"toolType": "GOOGLE_SEARCH_WEB", "args": {"queries": ["tides"]}}, "thoughtSignature": "SEALEDAA"}),
        json!({"toolResponse": {"toolType": "GOOGLE_SEARCH_WEB"}}),
        json!({"executableCode": {"language": "PYTHON", "code": "2*3"}}),
        json!({"codeExecutionResult": {"outcome": "OUTCOME_OK", "output": "6"}}),
        json!({"text": "At six."}),
    ];
    let grounding =
        json!({"webSearchQueries": ["tides"], "groundingChunks": [{"web": {"uri": SOURCE}}]});
    let chunk = |parts: &[Value], reason: Option<&str>| {
        let candidate = json!({"content": {"parts": parts}, "groundingMetadata": grounding, "finishReason": reason});
        json!({"candidates": [candidate], "usageMetadata": {"promptTokenCount": 9, "candidatesTokenCount": 9}})
    };
    if seen.path.contains("alt=sse") {
        Reply::events([chunk(&parts[..3], None), chunk(&parts[3..], Some("STOP"))])
    } else {
        Reply::json(200, chunk(&parts, Some("STOP")))
    }
}

/// In the request's protocol: a search for `tides`, the code `2*3`, and an answer with a source.
/// Something that only the provider can read has the word `SEALED`.
pub fn research(seen: &Seen) -> Reply {
    match () {
        () if seen.body.get("input").is_some() => gpt(seen),
        () if seen.body.get("contents").is_some() => gemini(seen),
        () => claude(seen, &[vec![claude_search()], claude_findings()].concat(), "end_turn"),
    }
}
