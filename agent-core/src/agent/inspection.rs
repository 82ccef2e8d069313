//! A request as events, for a stream that is [inspected](crate::model::inspect).

use std::sync::Arc;

use serde_json::{Value, json};

use super::Event;
use super::event_queue::EventQueue;
use crate::model::{BodyWatcher, Request, Settings, ToolSpec, is_inspected};

pub(super) fn report(events: &Arc<EventQueue>, request: Request<'_>) {
    let Some(memory) = request.memory().filter(|_| is_inspected()) else { return };
    let tool = |tool: &Arc<ToolSpec>| json!({"name": tool.name(), "description": tool.description(), "schema": tool.schema()});
    events.push(Event::Request(json!({
        "instructions": request.instructions(),
        "messages": request.messages(),
        "tools": request.tools().iter().map(tool).collect::<Value>(),
        "schema": request.schema(),
        "settings": settings(request.settings()),
    })));
    let events = events.clone();
    let report = Box::new(move |body| events.push(Event::RequestBody(body)));
    memory.with(|BodyWatcher(watcher)| *watcher = Some(report));
}

fn settings(settings: &Settings) -> Value {
    json!({
        "temperature": settings.temperature,
        "top_p": settings.top_p,
        "max_tokens": settings.max_tokens,
        "seed": settings.seed,
        "stop": settings.stop,
        "thinking": settings.thinking.map(|level| format!("{level:?}").to_lowercase()),
        "parallel_tool_calls": settings.parallel_tool_calls,
        "extra_body": settings.extra_body,
    })
}
