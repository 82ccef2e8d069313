//! Reads the replies of the Responses API.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::hosted;
use crate::model::Finish;
use crate::providers::errors::{broken_off, reported};
use crate::providers::json::{Fields, Str, arguments_text, parse, string, text, unreadable};
use crate::providers::reply::{Reply, citation};
use crate::schema::list;
use crate::{Error, Part, ToolCall, Usage};

#[derive(Deserialize)]
struct Event<'a> {
    #[serde(borrow, rename = "type")]
    kind: Option<Str<'a>>,
    delta: Option<&'a RawValue>,
    output_index: Option<u64>,
    item: Option<Value>,
    response: Option<&'a RawValue>,
    error: Option<serde::de::IgnoredAny>,
}

/// Without the fields that echo the request, which can be large.
#[derive(Deserialize)]
struct Outcome<'a> {
    #[serde(borrow)]
    model: Option<&'a RawValue>,
    service_tier: Option<&'a RawValue>,
    status: Option<String>,
    output: Option<Vec<Value>>,
    #[serde(default)]
    usage: Value,
    #[serde(default)]
    incomplete_details: Value,
    #[serde(default)]
    tool_usage: Value,
    error: Option<serde::de::IgnoredAny>,
}

pub(super) fn body(json: &str, reply: &mut Reply<'_>) -> Result<(), Error> {
    let outcome: Outcome<'_> = parse(json)?;
    if outcome.output.is_none() && outcome.error.is_none() {
        return Err(unreadable(json, &"it has no output"));
    }
    read_outcome(outcome, json, reply)
}

pub(super) fn event(json: &str, reply: &mut Reply<'_>) -> Result<(), Error> {
    if json == "[DONE]" {
        return Ok(());
    }
    let event: Event<'_> = parse(json)?;
    let delta = || arguments_text(event.delta);
    match (text(&event.kind).trim_start_matches("response."), &event.item, event.response) {
        ("output_text.delta", ..) => reply.text(&delta()),
        ("reasoning_summary_text.delta" | "reasoning_text.delta" | "reasoning.delta", ..) => {
            reply.thinking(&delta())
        }
        ("function_call_arguments.delta", ..) => reply.arguments(event.output_index, &delta()),
        ("output_item.added", Some(item), _) if item["type"] == "function_call" => {
            reply.open_call(
                event.output_index.unwrap_or(0),
                string(&item["call_id"]),
                string(&item["name"]),
            );
        }
        ("output_item.added", Some(item), _)
            if item["phase"] == "final_answer" && reply.final_parts.iter().any(is_commentary) =>
        {
            reply.void_text();
        }
        ("output_item.done", Some(item), _) => {
            hosted::steps(item).into_iter().for_each(|step| reply.hosted(step));
            read_item(item, reply);
        }
        ("completed" | "incomplete" | "failed" | "done", _, Some(outcome)) => {
            read_outcome(parse(outcome.get())?, json, reply)?
        }
        (kind, ..) if kind == "error" || event.error.is_some() => return Err(reported(json)),
        _ => {}
    }
    Ok(())
}

fn read_outcome(outcome: Outcome<'_>, json: &str, reply: &mut Reply<'_>) -> Result<(), Error> {
    let finish = match (outcome.status.as_deref(), string(&outcome.incomplete_details["reason"])) {
        (Some("failed" | "cancelled" | "queued" | "in_progress"), _) => return Err(reported(json)),
        _ if outcome.error.is_some() => return Err(reported(json)),
        (_, "content_filter") => Finish::ContentFilter,
        (Some("incomplete"), "" | "max_output_tokens" | "max_tokens") => Finish::Length,
        (None | Some("completed"), _) => Finish::Stop,
        (Some(status), reason) => return Err(broken_off(format!("{status} {reason}").trim_end())),
    };
    reply.stop(finish);
    reply.has_ended = true;
    // Some servers leave the list empty, having streamed its items.
    if let Some(items) = outcome.output.filter(|items| items.len() > reply.final_items) {
        (reply.final_parts, reply.refusal, reply.usage) = Default::default();
        items.iter().for_each(|item| read_item(item, reply));
    }
    // Commentary leads up to a call or to the answer. It is no part of the answer.
    if reply.final_parts.iter().all(|part| part.as_call().is_none()) {
        for part in reply.final_parts.iter_mut().filter(|part| is_commentary(part)) {
            *part = Part::thinking(part.as_text().unwrap_or_default());
        }
    }
    let count = |pointer| outcome.usage.pointer(pointer).and_then(Value::as_u64).unwrap_or(0);
    reply.billing.served_by(outcome.model, outcome.service_tier);
    let searches = outcome.tool_usage["web_search"]["num_requests"].as_u64();
    reply.usage = Usage {
        web_searches: searches
            .and_then(|count| count.try_into().ok())
            .unwrap_or(reply.usage.web_searches),
        cached_tokens: count("/input_tokens_details/cached_tokens"),
        cache_write_tokens: count("/input_tokens_details/cache_write_tokens"),
        reasoning_tokens: count("/output_tokens_details/reasoning_tokens"),
        ..Usage::tokens(count("/input_tokens"), count("/output_tokens"))
    };
    Ok(())
}

fn read_item(item: &Value, reply: &mut Reply<'_>) {
    let joined = |list_name, key| {
        list(item, list_name).iter().map(|piece| string(&piece[key])).collect::<String>()
    };
    let kept = |keys: &[&'static str]| {
        keys.iter().fold(Fields::default(), |kept, key| kept.set(key, item[key].clone()))
    };
    let part = match string(&item["type"]) {
        "message" => {
            reply.refuse(&joined("content", "refusal"));
            let replay =
                kept(&["type", "id", "phase"]).set("role", "assistant").set("status", "completed");
            Part::Text {
                text: joined("content", "text"),
                replay: Some(Value::from(replay).to_string()),
            }
        }
        "reasoning" => {
            let mut replay = Value::from(kept(&["type", "id", "content", "encrypted_content"]));
            replay["summary"] = list(item, "summary").into();
            // With nothing stored at the provider, an id alone would lead nowhere.
            let is_self_contained =
                replay.get("encrypted_content").or(replay.get("content")).is_some();
            let text = joined("summary", "text") + &joined("content", "text");
            Part::Thinking { text, replay: is_self_contained.then(|| replay.to_string()) }
        }
        "function_call" => Part::Call(ToolCall {
            id: string(&item["call_id"]).to_owned(),
            name: string(&item["name"]).to_owned(),
            arguments: item["arguments"]
                .as_str()
                .map_or_else(|| item["arguments"].to_string(), str::to_owned),
            replay: item["id"].as_str().map(str::to_owned),
        }),
        _ => Part::Opaque { json: item.to_string() },
    };
    reply.keep(part);
    reply.final_items += 1;
    reply.usage.web_searches += u32::from(hosted::is_search(item));
    hosted::steps(item).into_iter().for_each(|step| reply.keep(Part::Hosted(step)));
    let sources = list(item, "content").iter().flat_map(|piece| list(piece, "annotations"));
    sources.for_each(|source| reply.keep(citation(source)));
}

fn is_commentary(part: &Part) -> bool {
    let Part::Text { replay: Some(item), .. } = part else { return false };
    item.parse::<Value>().is_ok_and(|item| item["phase"] == "commentary")
}
