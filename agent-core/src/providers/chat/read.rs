//! Reads Chat Completions replies. Only what is used is decoded, and every field may be missing.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;

use super::calls::{Call, read_call};
use crate::model::Finish;
use crate::providers::errors::{broken_off, reported};
use crate::providers::json::{Str, parse, text, unreadable};
use crate::providers::reply::Reply;
use crate::{Error, Usage};

pub(super) const REASONING_CONTENT: &str = "reasoning_content";

#[derive(Deserialize)]
struct Completion<'a> {
    #[serde(borrow)]
    choices: Option<Vec<Choice<'a>>>,
    usage: Option<Box<Counts>>,
    x_groq: Option<Groq>,
    error: Option<IgnoredAny>,
    object: Option<Str<'a>>,
    model: Option<&'a RawValue>,
    service_tier: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Groq {
    usage: Option<Box<Counts>>,
}

#[derive(Deserialize)]
struct Choice<'a> {
    #[serde(borrow)]
    message: Option<Turn<'a>>,
    delta: Option<Turn<'a>>,
    finish_reason: Option<Str<'a>>,
    native_finish_reason: Option<Str<'a>>,
    error: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Turn<'a> {
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    refusal: Option<Str<'a>>,
    reasoning: Option<Str<'a>>,
    reasoning_content: Option<Str<'a>>,
    reasoning_details: Option<Vec<Value>>,
    extra_content: Option<&'a RawValue>,
    tool_calls: Option<Vec<Call<'a>>>,
    annotations: Option<Vec<Value>>,
}

#[derive(Deserialize)]
struct Counts {
    prompt_tokens: Option<u64>,
    completion_tokens: Option<u64>,
    total_tokens: Option<u64>,
    /// DeepSeek's name, and then Mistral's.
    prompt_cache_hit_tokens: Option<u64>,
    num_cached_tokens: Option<u64>,
    prompt_tokens_details: Option<Details>,
    completion_tokens_details: Option<Details>,
    /// Other servers than OpenRouter give it other types.
    #[serde(default)]
    cost: Value,
    /// The user's own key has paid for the tokens, and `cost` is only OpenRouter's fee.
    #[serde(default)]
    is_byok: Value,
}

#[derive(Deserialize)]
struct Details {
    cached_tokens: Option<u64>,
    cache_write_tokens: Option<u64>,
    reasoning_tokens: Option<u64>,
    audio_tokens: Option<u64>,
}

pub(super) fn body(json: &str, reply: &mut Reply<'_>) -> Result<(), Error> {
    if read(json, true, reply)? { Ok(()) } else { Err(unreadable(json, &"it has no choices")) }
}

pub(super) fn event(json: &str, reply: &mut Reply<'_>) -> Result<(), Error> {
    reply.has_ended = json == "[DONE]";
    if reply.has_ended { Ok(()) } else { read(json, false, reply).map(drop) }
}

/// Whether there was a choice.
fn read(json: &str, is_whole: bool, reply: &mut Reply<'_>) -> Result<bool, Error> {
    let completion: Completion<'_> = parse(json)?;
    if completion.error.is_some() || text(&completion.object) == "error" {
        return Err(reported(json));
    }
    reply.billing.served_by(completion.model, completion.service_tier);
    if let Some(counts) = completion.usage.or(completion.x_groq.and_then(|groq| groq.usage)) {
        let audio = |details: &Option<Details>| details.as_ref()?.audio_tokens;
        reply.billing.audio_tokens = audio(&counts.prompt_tokens_details).unwrap_or(0);
        reply.billing.output_audio_tokens = audio(&counts.completion_tokens_details).unwrap_or(0);
        reply.billing.charged = counts.cost.as_f64().filter(|_| counts.is_byok != true);
        reply.usage = counts.into_usage();
    }
    let Some(choice) = completion.choices.as_deref().and_then(<[_]>::first) else {
        return Ok(false);
    };
    if let Some(error) = choice.error {
        return Err(reported(error.get()));
    }
    if let Some(turn) = choice.delta.as_ref().filter(|_| !is_whole).or(choice.message.as_ref()) {
        read_turn(turn, is_whole, reply)?;
    }
    // Some servers never give a reason, and only end the reply.
    let reason = text(&choice.finish_reason);
    if !reason.is_empty() {
        // A gateway may call a stop what its provider calls a limit.
        let native =
            finish(text(&choice.native_finish_reason)).filter(|finish| *finish != Finish::Stop);
        reply.stop(native.or_else(|| finish(reason)).ok_or_else(|| broken_off(reason))?);
    }
    Ok(true)
}

fn finish(reason: &str) -> Option<Finish> {
    let is = |names: &[&str]| names.iter().any(|name| name.eq_ignore_ascii_case(reason));
    let stops = [
        "stop",
        "tool_calls",
        "tool_call",
        "tool_use",
        "function_call",
        "end_turn",
        "stop_sequence",
        "eos",
        "eos_token",
        "complete",
        "completed",
    ];
    if is(&stops) {
        Some(Finish::Stop)
    } else if is(&[
        "length",
        "model_length",
        "max_tokens",
        "max_output_tokens",
        "model_context_window_exceeded",
    ]) {
        Some(Finish::Length)
    } else if is(&[
        "content_filter",
        "sensitive",
        "safety",
        "recitation",
        "prohibited_content",
        "blocklist",
        "spii",
        "guardrail_intervened",
    ]) {
        Some(Finish::ContentFilter)
    } else {
        is(&["refusal"]).then(|| Finish::Refusal(String::new()))
    }
}

fn read_turn(turn: &Turn<'_>, is_whole: bool, reply: &mut Reply<'_>) -> Result<(), Error> {
    let details = turn.reasoning_details.as_deref().unwrap_or_default();
    // These fields repeat each other.
    match (text(&turn.reasoning_content), text(&turn.reasoning)) {
        ("", "") => details
            .iter()
            .filter_map(|part| part["text"].as_str().or(part["summary"].as_str()))
            .for_each(|text| reply.thinking(text)),
        ("", reasoning) => reply.thinking(reasoning),
        (reasoning, _) => {
            reply.thinking(reasoning);
            if !reply.echo.contains_key(REASONING_CONTENT) {
                reply.echo.insert(REASONING_CONTENT.into(), true.into());
            }
        }
    }
    details.iter().for_each(|detail| keep_detail(detail, is_whole, reply));
    if let Some(extra) = turn.extra_content {
        reply.echo.insert("extra_content".into(), parse(extra.get())?);
    }
    match turn.content {
        Some(pieces) if pieces.get().starts_with('[') => {
            for piece in parse::<Vec<Value>>(pieces.get())? {
                let thoughts = piece["thinking"].as_array().into_iter().flatten();
                thoughts
                    .filter_map(|thought| thought["text"].as_str())
                    .for_each(|text| reply.thinking(text));
                reply.text(piece["text"].as_str().unwrap_or_default());
            }
        }
        Some(content) => reply.text(&parse::<Str<'_>>(content.get())?.0),
        None => {}
    }
    turn.annotations
        .iter()
        .flatten()
        .filter_map(|note| note.get("url_citation"))
        .for_each(|source| reply.cite(source));
    reply.refuse(text(&turn.refusal));
    turn.tool_calls.iter().flatten().for_each(|call| read_call(call, is_whole, reply));
    Ok(())
}

/// Joins the streamed fragments of `reasoning_details`, which hold signatures.
fn keep_detail(detail: &Value, is_whole: bool, reply: &mut Reply<'_>) {
    reply.size += detail.to_string().len();
    let Value::Array(kept) =
        reply.echo.entry("reasoning_details").or_insert(Value::Array(Vec::new()))
    else {
        return;
    };
    let continues = |last: &&mut Value| {
        !is_whole
            && detail.get("data").is_none()
            && ["type", "index"].iter().all(|key| last.get(key) == detail.get(key))
    };
    let (Some(Value::Object(last)), Some(fields)) =
        (kept.last_mut().filter(continues), detail.as_object())
    else {
        return kept.push(detail.clone());
    };
    for (name, value) in fields.iter().filter(|(_, value)| !value.is_null()) {
        match (name.as_str(), last.get_mut(name), value) {
            ("text" | "summary" | "signature", Some(Value::String(text)), Value::String(more)) => {
                *text += more
            }
            _ => drop(last.insert(name.clone(), value.clone())),
        }
    }
}

impl Counts {
    fn into_usage(self) -> Usage {
        let input = self.prompt_tokens.unwrap_or(0);
        // Some servers count reasoning only in the total.
        let output = self
            .completion_tokens
            .unwrap_or(0)
            .max(self.total_tokens.unwrap_or(0).saturating_sub(input));
        let written =
            self.prompt_tokens_details.as_ref().and_then(|details| details.cache_write_tokens);
        let cached = self
            .prompt_tokens_details
            .and_then(|details| details.cached_tokens)
            .or(self.prompt_cache_hit_tokens)
            .or(self.num_cached_tokens);
        let reasoning = self.completion_tokens_details.and_then(|details| details.reasoning_tokens);
        Usage {
            cached_tokens: cached.unwrap_or(0),
            cache_write_tokens: written.unwrap_or(0),
            reasoning_tokens: reasoning.unwrap_or(0),
            ..Usage::tokens(input, output)
        }
    }
}
