//! Reads the replies of generateContent.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;

use super::hosted;
use crate::model::Finish;
use crate::providers::errors::{broken_off, reported};
use crate::providers::json::{Str, parse, text, unreadable};
use crate::providers::reply::Reply;
use crate::{Error, Part, Usage};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Generated<'a> {
    #[serde(borrow)]
    candidates: Option<Vec<Candidate<'a>>>,
    prompt_feedback: Option<Value>,
    usage_metadata: Option<Counts<'a>>,
    model_version: Option<&'a RawValue>,
    error: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Candidate<'a> {
    #[serde(borrow)]
    content: Option<Turn<'a>>,
    finish_reason: Option<Str<'a>>,
    grounding_metadata: Option<Value>,
    url_context_metadata: Option<Value>,
}

#[derive(Deserialize)]
struct Turn<'a> {
    #[serde(borrow)]
    parts: Option<Vec<&'a RawValue>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Piece<'a> {
    #[serde(borrow)]
    text: Option<Str<'a>>,
    thought: Option<bool>,
    thought_signature: Option<Str<'a>>,
    function_call: Option<Call<'a>>,
    executable_code: Option<IgnoredAny>,
    code_execution_result: Option<IgnoredAny>,
    inline_data: Option<IgnoredAny>,
    tool_call: Option<IgnoredAny>,
    tool_response: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Call<'a> {
    #[serde(borrow)]
    id: Option<Str<'a>>,
    name: Option<Str<'a>>,
    args: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Counts<'a> {
    prompt_token_count: Option<u64>,
    candidates_token_count: Option<u64>,
    thoughts_token_count: Option<u64>,
    cached_content_token_count: Option<u64>,
    /// What Google's own tools gave the model to read.
    tool_use_prompt_token_count: Option<u64>,
    prompt_tokens_details: Option<Vec<Share<'a>>>,
    cache_tokens_details: Option<Vec<Share<'a>>>,
    #[serde(borrow)]
    candidates_tokens_details: Option<Vec<Share<'a>>>,
    service_tier: Option<Str<'a>>,
    /// Vertex's name for the tier.
    traffic_type: Option<Str<'a>>,
}

/// The tokens of one kind of content.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Share<'a> {
    #[serde(borrow)]
    modality: Option<Str<'a>>,
    token_count: Option<u64>,
}

pub(super) fn body(json: &str, reply: &mut Reply<'_>) -> Result<(), Error> {
    event(json, reply)?;
    let is_empty = !reply.has_stopped && reply.parts.is_empty() && reply.usage.is_zero();
    if is_empty { Err(unreadable(json, &"it has no candidates")) } else { Ok(()) }
}

pub(super) fn event(json: &str, reply: &mut Reply<'_>) -> Result<(), Error> {
    let generated: Generated<'_> = parse(json)?;
    if generated.error.is_some() {
        return Err(reported(json));
    }
    if let Some(counts) =
        generated.usage_metadata.filter(|counts| counts.prompt_token_count.is_some())
    {
        read_usage(&counts, reply);
    }
    reply.billing.served_by(generated.model_version, None);
    if generated.prompt_feedback.is_some_and(|feedback| feedback["blockReason"].is_string()) {
        reply.stop(Finish::ContentFilter);
    }
    let Some(candidate) = generated.candidates.as_deref().and_then(<[_]>::first) else {
        return Ok(());
    };
    candidate
        .content
        .iter()
        .flat_map(|turn| turn.parts.iter().flatten())
        .try_for_each(|piece| read_piece(piece, reply))?;
    if let Some(pages) = &candidate.url_context_metadata {
        hosted::read_pages(pages, reply);
    }
    if let Some(grounding) = &candidate.grounding_metadata {
        hosted::read_grounding(grounding, reply);
    }
    match text(&candidate.finish_reason) {
        "" | "FINISH_REASON_UNSPECIFIED" => {}
        // The second is not Google's, but compatible servers send it.
        "STOP" | "FUNCTION_CALL" => reply.stop(Finish::Stop),
        "MAX_TOKENS" | "CONTINUATION" => reply.stop(Finish::Length),
        "SAFETY"
        | "RECITATION"
        | "BLOCKLIST"
        | "PROHIBITED_CONTENT"
        | "SPII"
        | "ESCALATION"
        | "MODEL_ARMOR"
        | "IMAGE_SAFETY"
        | "IMAGE_PROHIBITED_CONTENT"
        | "IMAGE_RECITATION" => reply.stop(Finish::ContentFilter),
        // What came before the lost call is no answer. The run asks again after an empty reply.
        "MALFORMED_FUNCTION_CALL" | "UNEXPECTED_TOOL_CALL" | "TOO_MANY_TOOL_CALLS" => {
            reply.void_text();
            reply.stop(Finish::Stop);
        }
        other => return Err(broken_off(other)),
    }
    Ok(())
}

fn read_usage(counts: &Counts<'_>, reply: &mut Reply<'_>) {
    let sum =
        |one: Option<u64>, other: Option<u64>| one.unwrap_or(0).saturating_add(other.unwrap_or(0));
    let input = sum(counts.prompt_token_count, counts.tool_use_prompt_token_count);
    let output = sum(counts.candidates_token_count, counts.thoughts_token_count);
    reply.usage = Usage {
        cached_tokens: counts.cached_content_token_count.unwrap_or(0),
        reasoning_tokens: counts.thoughts_token_count.unwrap_or(0),
        web_searches: reply.usage.web_searches,
        ..Usage::tokens(input, output)
    };
    let share = |shares: &Option<Vec<Share<'_>>>, modality: &str| {
        let share = shares.iter().flatten().find(|share| text(&share.modality) == modality);
        share.and_then(|share| share.token_count).unwrap_or(0)
    };
    let billing = &mut reply.billing;
    billing.audio_tokens = share(&counts.prompt_tokens_details, "AUDIO");
    billing.cached_audio_tokens = share(&counts.cache_tokens_details, "AUDIO");
    billing.output_audio_tokens = share(&counts.candidates_tokens_details, "AUDIO");
    billing.output_image_tokens = share(&counts.candidates_tokens_details, "IMAGE");
    billing.service_tier = match (text(&counts.service_tier), text(&counts.traffic_type)) {
        ("flex", _) | (_, "ON_DEMAND_FLEX") => Some("flex".into()),
        ("priority", _) | (_, "ON_DEMAND_PRIORITY") => Some("priority".into()),
        _ => billing.service_tier.take(),
    };
}

fn read_piece(json: &RawValue, reply: &mut Reply<'_>) -> Result<(), Error> {
    let piece: Piece<'_> = parse(json.get())?;
    let code = piece.executable_code.or(piece.code_execution_result);
    let hosted = code.or(piece.tool_call).or(piece.tool_response);
    if hosted.or(piece.inline_data).is_some() {
        reply.open(Part::Opaque { json: json.get().to_owned() });
        if hosted.is_some() {
            hosted::read_part(&parse(json.get())?, reply);
        }
        return Ok(());
    }
    let (words, signature) = (text(&piece.text), text(&piece.thought_signature));
    let is_thought = piece.thought == Some(true);
    match &piece.function_call {
        Some(call) => {
            reply.whole_call(text(&call.id), text(&call.name), call.args.map_or("", RawValue::get))
        }
        // A signature stays on the part that carried it, so a signed part is joined to no other.
        None if !signature.is_empty() && is_thought => reply.open(Part::thinking("")),
        None if !signature.is_empty() => reply.open(Part::text("")),
        None => {}
    }
    if is_thought {
        reply.thinking(words)
    } else {
        reply.text(words)
    }
    reply.sign(signature);
    Ok(())
}
