//! Loopback OpenAI Chat Completions server: `mock [PORT]`. See README.md.

use bytes::Bytes;
use common::{ARGS, DELTA, MARKER, Result, Work, tool_name};
use futures_util::{StreamExt, stream};
use http_body_util::{BodyExt, Full, StreamBody, combinators::UnsyncBoxBody};
use hyper::body::{Frame, Incoming};
use hyper::{Request, Response, server::conn::http1, service::service_fn};
use memchr::memmem;
use serde_json::{Value, json};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{io, time::Duration};
use tokio::time::sleep;

type Reply = Response<UnsyncBoxBody<Bytes, io::Error>>;

// Counters for `GET /stats`. No reply depends on them.
static REQUESTS: AtomicUsize = AtomicUsize::new(0);
static BYTES: AtomicUsize = AtomicUsize::new(0);
static WAITING: AtomicUsize = AtomicUsize::new(0);
static PEAK_WAITING: AtomicUsize = AtomicUsize::new(0);

const HEAD: &str = r#""id":"chatcmpl-mock","created":1700000000,"model":"mock""#;
const USAGE: &str = r#""usage":{"prompt_tokens":10,"completion_tokens":5,"total_tokens":15}"#;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let port: u16 = std::env::args().nth(1).map_or(Ok(0), |port| port.parse())?;
    let socket = tokio::net::TcpSocket::new_v4()?;
    socket.bind(([127, 0, 0, 1], port).into())?;
    let listener = socket.listen(4096)?;
    println!("http://{}/v1", listener.local_addr()?);
    loop {
        let (tcp, _) = listener.accept().await?;
        tcp.set_nodelay(true)?;
        let io = hyper_util::rt::TokioIo::new(tcp);
        tokio::spawn(http1::Builder::new().serve_connection(io, service_fn(serve)));
    }
}

async fn serve(request: Request<Incoming>) -> hyper::Result<Reply> {
    match request.uri().path() {
        "/v1/chat/completions" => Ok(chat(&request.collect().await?.to_bytes()).await),
        "/v1/stats" => {
            let [requests, bytes, peak] =
                [&REQUESTS, &BYTES, &PEAK_WAITING].map(|n| n.swap(0, Relaxed));
            let stats = json!({"requests": requests, "request_bytes": bytes, "peak_waiting": peak});
            Ok(whole(200, stats.to_string()))
        }
        _ => Ok(error(404)),
    }
}

async fn chat(body: &[u8]) -> Reply {
    REQUESTS.fetch_add(1, Relaxed);
    BYTES.fetch_add(body.len(), Relaxed);
    let model = model_name(body).unwrap_or_default();
    match model {
        "http-429" => return error(429),
        "http-500" => return error(500),
        "hang" => sleep(Duration::from_secs(60)).await,
        "fanout" => {
            PEAK_WAITING.fetch_max(WAITING.fetch_add(1, Relaxed) + 1, Relaxed);
            sleep(Duration::from_millis(200)).await;
            WAITING.fetch_sub(1, Relaxed);
        }
        _ => {}
    }
    match Work::parse(model) {
        Some(Work::Tools { tools, turns }) => tool_turn(body, tools, turns),
        Some(Work::Text { deltas }) => text_stream(model, deltas),
        Some(Work::Partial { items }) => partial_stream(items),
        None => error(404),
    }
}

fn model_name(body: &[u8]) -> Option<&str> {
    let key = br#""model":""#;
    let rest = &body[memmem::find(body, key)? + key.len()..];
    str::from_utf8(&rest[..memchr::memchr(b'"', rest)?]).ok()
}

fn tool_turn(body: &[u8], tools: usize, turns: usize) -> Reply {
    let count = |needle: &str| memmem::find_iter(body, needle).count();
    let turn = count(r#""role":"tool""#);
    let (message, finish) = if turn < turns {
        let call = json!({"id": format!("call_{turn:04}"), "type": "function",
            "function": {"name": tool_name(turn % tools), "arguments": ARGS}});
        (json!({"role": "assistant", "content": null, "tool_calls": [call]}), "tool_calls")
    } else {
        (json!({"role": "assistant", "content": format!("done {}", count(MARKER))}), "stop")
    };
    let choice = json!({"index": 0, "message": message, "finish_reason": finish});
    whole(200, format!(r#"{{{HEAD},"object":"chat.completion","choices":[{choice}],{USAGE}}}"#))
}

fn text_stream(model: &str, deltas: usize) -> Reply {
    let word = event(json!({"content": DELTA}), None);
    let mut events = vec![event(json!({"role": "assistant", "content": ""}), None)];
    if model.starts_with("cut") {
        events.extend(vec![word.clone(); 10]);
        if model != "cut-nofinish" {
            events.push(word.slice(..word.len() / 2));
        }
    } else {
        events.extend(vec![word; deltas]);
        events.extend(ending("stop"));
    }
    sse(events, model == "paced", model == "cut-abort")
}

fn partial_stream(items: usize) -> Reply {
    // Each item takes 64 bytes with its comma; the first is shorter, to pay for the wrapper.
    let item = |id| {
        let name = "x".repeat(if id == 0 { 18 } else { 29 });
        format!(r#"{{"id":{},"name":"{name}","done":true}}"#, 10000 + id)
    };
    let output = format!(r#"{{"items":[{}]}}"#, (0..items).map(item).collect::<Vec<_>>().join(","));
    assert_eq!(output.len(), items * 64);
    let call = json!({"index": 0, "id": "call_0000", "type": "function",
        "function": {"name": "final_result", "arguments": ""}});
    let mut events = vec![event(json!({"role": "assistant", "tool_calls": [call]}), None)];
    events.extend((0..output.len()).step_by(16).map(|at| {
        let call = json!({"index": 0, "function": {"arguments": &output[at..at + 16]}});
        event(json!({"tool_calls": [call]}), None)
    }));
    events.extend(ending("tool_calls"));
    sse(events, false, false)
}

fn chunk(rest: &str) -> Bytes {
    format!("data: {{{HEAD},\"object\":\"chat.completion.chunk\",{rest}}}\n\n").into()
}

fn event(delta: Value, finish: Option<&str>) -> Bytes {
    let choice = json!({"index": 0, "delta": delta, "finish_reason": finish});
    chunk(&format!(r#""choices":[{choice}]"#))
}

fn ending(finish: &str) -> [Bytes; 3] {
    let usage = chunk(&format!(r#""choices":[],{USAGE}"#));
    [event(json!({}), Some(finish)), usage, "data: [DONE]\n\n".into()]
}

/// One HTTP chunk per event. `abort` drops the connection without the final chunk.
fn sse(events: Vec<Bytes>, paced: bool, abort: bool) -> Reply {
    let frames = stream::iter(events).then(move |event| async move {
        if paced {
            sleep(Duration::from_micros(1)).await; // rounds up to tokio's next 1 ms tick
        }
        Ok(Frame::data(event))
    });
    let cut = stream::iter(abort.then_some(())).then(|()| async {
        sleep(Duration::from_millis(50)).await;
        Err(io::Error::other("cut"))
    });
    reply(200, "text/event-stream", StreamBody::new(frames.chain(cut)).boxed_unsync())
}

fn error(status: u16) -> Reply {
    let mut reply =
        whole(status, json!({"error": {"message": "mock error", "type": "mock"}}).to_string());
    if status == 429 {
        reply.headers_mut().insert("retry-after", 2.into());
    }
    reply
}

fn whole(status: u16, body: String) -> Reply {
    let body = Full::from(body).map_err(io::Error::other);
    reply(status, "application/json", body.boxed_unsync())
}

fn reply(status: u16, content_type: &str, body: UnsyncBoxBody<Bytes, io::Error>) -> Reply {
    let builder = Response::builder().status(status).header("content-type", content_type);
    builder.body(body).expect("valid status and header")
}
