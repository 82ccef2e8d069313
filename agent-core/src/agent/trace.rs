//! Spans that follow OpenTelemetry's GenAI conventions. Content is recorded only on request.

use serde_json::{Value, json};
use tracing::field::Empty;
use tracing::{Span, info_span};

use crate::model::{Finish, Request, Response};
use crate::run::CallOutcome;
use crate::{AnyModel, Error, Message, Part, RunState, ToolCall, Usage, providers};

fn prefix_and_name(model: &str) -> (&str, &str) {
    model.split_once(':').unwrap_or(("custom", model))
}

fn provider_and_name(model: &AnyModel) -> (&str, &str) {
    let (prefix, name) = prefix_and_name(model.name());
    (providers::telemetry_name(prefix), name)
}

pub(super) fn run(agent: &str, model: &AnyModel) -> Span {
    info_span!(
        "invoke_agent",
        otel.name = %format_args!("invoke_agent {agent}"),
        otel.status_code = Empty,
        gen_ai.operation.name = "invoke_agent",
        gen_ai.agent.name = agent,
        gen_ai.provider.name = provider_and_name(model).0,
        gen_ai.request.model = provider_and_name(model).1,
        gen_ai.usage.input_tokens = Empty,
        gen_ai.usage.output_tokens = Empty,
        gen_ai.usage.cache_read.input_tokens = Empty,
        gen_ai.usage.cost = Empty,
        typed_agent.run.id = Empty,
        typed_agent.requests = Empty,
        typed_agent.output_retries = Empty,
        error.type = Empty,
    )
}

pub(super) fn end_run(span: &Span, state: &RunState, error: Option<&Error>) {
    if span.is_disabled() {
        return;
    }
    record_usage(span, state.usage());
    span.record("typed_agent.run.id", state.id());
    span.record("typed_agent.requests", i64::from(state.usage().requests));
    span.record("typed_agent.output_retries", i64::from(state.output_retries));
    record_error(span, error);
}

pub(super) fn request(model: &AnyModel, request: &Request<'_>, with_content: bool) -> Span {
    info_span!(
        "chat",
        otel.name = %format_args!("chat {}", provider_and_name(model).1),
        otel.kind = "client",
        otel.status_code = Empty,
        gen_ai.operation.name = "chat",
        gen_ai.provider.name = provider_and_name(model).0,
        gen_ai.request.model = provider_and_name(model).1,
        gen_ai.request.temperature = request.settings().temperature,
        gen_ai.request.max_tokens = request.settings().max_tokens.map(i64::from),
        gen_ai.response.finish_reasons = Empty,
        gen_ai.response.model = Empty,
        gen_ai.usage.input_tokens = Empty,
        gen_ai.usage.output_tokens = Empty,
        gen_ai.usage.cache_read.input_tokens = Empty,
        gen_ai.usage.cost = Empty,
        gen_ai.system_instructions = with_content.then(|| json!([{"type": "text", "content": request.instructions()}]).to_string()),
        gen_ai.input.messages = with_content.then(|| request.messages().iter().map(message).collect::<serde_json::Value>().to_string()),
        gen_ai.output.messages = Empty,
        http.request.resend_count = Empty,
        error.type = Empty,
    )
}

pub(super) fn end_request(span: Span, response: Result<&Response, &Error>, with_content: bool) {
    record_error(&span, response.err());
    let Some(response) = response.ok().filter(|_| !span.is_disabled()) else { return };
    record_usage(&span, response.usage);
    let model = response.model.as_deref();
    span.record("gen_ai.response.model", model.map(|model| prefix_and_name(model).1));
    let reason = match response.finish {
        Finish::Stop if response.calls().next().is_some() => "tool_call",
        Finish::Stop | Finish::NoAnswer(_) | Finish::SentBack(_) => "stop",
        Finish::Unfinished => "pause_turn",
        Finish::Length => "length",
        Finish::ContentFilter | Finish::Refusal(_) => "content_filter",
        Finish::Discarded => "error",
    };
    span.record("gen_ai.response.finish_reasons", json!([reason]).to_string());
    if with_content {
        let parts: Value = response.parts.iter().map(part).collect();
        span.record(
            "gen_ai.output.messages",
            json!([{"role": "assistant", "parts": parts, "finish_reason": reason}]).to_string(),
        );
    }
}

pub(super) fn tool(call: &ToolCall, retry: u32, with_content: bool) -> Span {
    let name = || crate::text::excerpt(&call.name, 64);
    info_span!(
        "execute_tool",
        otel.name = %format_args!("execute_tool {}", name()),
        otel.status_code = Empty,
        gen_ai.operation.name = "execute_tool",
        gen_ai.tool.name = &*name(),
        gen_ai.tool.type = "function",
        gen_ai.tool.call.id = call.id,
        gen_ai.tool.call.arguments = with_content.then_some(&*call.arguments),
        gen_ai.tool.call.result = Empty,
        typed_agent.retry = i64::from(retry),
        error.type = Empty,
    )
}

pub(super) fn end_tool(
    span: &Span,
    outcome: Result<Option<&CallOutcome>, &Error>,
    with_content: bool,
) {
    match outcome {
        Ok(Some(CallOutcome::Returned(result))) if with_content => {
            span.record("gen_ai.tool.call.result", &result.text);
        }
        Ok(Some(outcome)) if outcome.correction().is_some() => fail(span, "ModelRetry"),
        Ok(Some(CallOutcome::Failed(_))) => fail(span, "Failed"),
        Ok(None) => fail(span, "Timeout"),
        outcome => record_error(span, outcome.err()),
    }
}

fn record_usage(span: &Span, usage: Usage) {
    // Exporters have no unsigned integers, and would send these as text.
    span.record("gen_ai.usage.input_tokens", usage.input_tokens.cast_signed());
    span.record("gen_ai.usage.output_tokens", usage.output_tokens.cast_signed());
    span.record("gen_ai.usage.cache_read.input_tokens", usage.cached_tokens.cast_signed());
    span.record("gen_ai.usage.cost", usage.cost().filter(|_| !usage.is_zero()));
}

/// The kind alone: messages can quote prompts and replies. A pause is no failure.
pub(crate) fn record_error(span: &Span, error: Option<&Error>) {
    if let Some(error) = error.filter(|error| error.kind() != crate::ErrorKind::Paused) {
        fail(span, &format!("{:?}", error.kind()));
    }
}

fn fail(span: &Span, kind: &str) {
    span.record("error.type", kind);
    span.record("otel.status_code", "ERROR");
}

fn message(message: &Message) -> Value {
    let answer = |result: &crate::ToolResult| json!({"type": "tool_call_response", "id": result.id, "response": result.content});
    match message {
        Message::Assistant { parts, .. } => {
            json!({"role": "assistant", "parts": parts.iter().map(part).collect::<Value>()})
        }
        Message::Tool { results } => {
            json!({"role": "tool", "parts": results.iter().map(answer).collect::<Value>()})
        }
        _ => json!({"role": "user", "parts": [{"type": "text", "content": message.text()}]}),
    }
}

fn part(part: &Part) -> Value {
    match part {
        Part::Text { text, .. } => json!({"type": "text", "content": text}),
        Part::Thinking { text, .. } => json!({"type": "reasoning", "content": text}),
        Part::Call(call) => {
            json!({"type": "tool_call", "id": call.id, "name": call.name, "arguments": call.arguments})
        }
        Part::Citation(citation) => json!({"type": "citation", "content": citation}),
        Part::Hosted(step) => json!({"type": "hosted_tool", "content": step}),
        Part::Opaque { .. } => json!({"type": "opaque"}),
    }
}
