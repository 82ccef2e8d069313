//! Builds request bodies. Each message is encoded once in a run, and then not even copied.

use std::borrow::Cow;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use serde_json::json;
use serde_json::value::RawValue;

use super::codec::Draft;
use super::head::Head;
use crate::decode::parse_prefix;
use crate::{Error, Message, lock};

/// Appends literals as they are, and every other expression as a JSON value.
macro_rules! put {
    ($out:expr $(,)?) => {};
    ($out:expr, $raw:literal $(, $($rest:tt)*)?) => {{
        $out.extend_from_slice($raw.as_bytes());
        put!($out $(, $($rest)*)?);
    }};
    ($out:expr, $value:expr $(, $($rest:tt)*)?) => {{
        serde_json::to_writer(&mut *$out, &$value).expect("plain data serialises");
        put!($out $(, $($rest)*)?);
    }};
}

const ROOM_FOR_MESSAGES: usize = 512;

/// The body of a run's last request. The messages come last, so the next one only appends.
pub(crate) struct EncodedHistory {
    model_id: u64,
    body: Bytes,
    head: Arc<Head>,
    /// How many messages are settled, and where they end.
    settled: usize,
    settled_end: usize,
}

pub(super) fn encode(model_id: u64, draft: &Draft<'_>) -> Result<Bytes, Error> {
    let Draft { request, .. } = draft;
    let head = Head::of(model_id, draft)?;
    let earlier = request.cache.and_then(|cache| {
        let mut encoded = lock(&cache.encoded);
        let place = encoded.iter().position(|earlier| earlier.model_id == model_id)?;
        Some(encoded.swap_remove(place))
    });
    let (mut out, done) = match earlier {
        Some(earlier) if earlier.settled <= request.settled => {
            // This takes the buffer back without a copy, unless the last request still holds it.
            let mut out = Vec::from(earlier.body);
            // Closing the list may have replaced the last comma.
            out.truncate(earlier.settled_end - 1);
            out.push(b',');
            if !Arc::ptr_eq(&earlier.head, &head) && earlier.head.json != head.json {
                out.splice(..earlier.head.json.len(), head.json.iter().copied());
            }
            (out, earlier.settled)
        }
        _ => {
            let mut out = Vec::with_capacity(head.json.len() + ROOM_FOR_MESSAGES);
            out.extend_from_slice(&head.json);
            (out, 0)
        }
    };
    append(draft, done..request.settled, &mut out)?;
    let (settled, settled_end) = (request.settled, out.len());
    append(draft, settled..request.messages.len(), &mut out)?;
    close(&mut out, "]}");
    let body = Bytes::from(out);
    if let Some(cache) = request.cache.filter(|_| settled_end > head.json.len()) {
        lock(&cache.encoded).push(EncodedHistory { model_id, body: body.clone(), head, settled, settled_end });
    }
    Ok(body)
}

fn append(Draft { target, request, .. }: &Draft<'_>, positions: Range<usize>, out: &mut Vec<u8>) -> Result<(), Error> {
    for position in positions {
        if target.quirks.needs_reply_to_results
            && let [.., Message::Tool { .. }, Message::User { .. }] = request.messages[..=position]
        {
            target.provider.codec.message(target, &Message::assistant("Done."), out)?;
        }
        target.provider.codec.message(target, &request.messages[position], out)?;
    }
    Ok(())
}

/// Ends a list or an object whose items were each followed by a comma.
pub(super) fn close(out: &mut Vec<u8>, ending: &str) {
    out.pop_if(|last| *last == b',');
    out.extend_from_slice(ending.as_bytes());
}

/// A call's arguments as a valid object, since servers refuse a history with anything else.
pub(super) fn arguments_object(arguments: &str) -> Cow<'_, RawValue> {
    let arguments = crate::tool::or_empty_object(arguments).trim();
    let is_object = arguments.starts_with('{');
    if let (true, Ok(raw)) = (is_object, serde_json::from_str::<&RawValue>(arguments)) {
        return Cow::Borrowed(raw);
    }
    let loose = parse_prefix(arguments).ok().filter(|(_, length)| is_object && *length == arguments.len());
    let repaired = loose.and_then(|(value, _)| RawValue::from_string(value.to_string()).ok());
    Cow::Owned(
        repaired.unwrap_or_else(|| serde_json::value::to_raw_value(&json!({"raw": arguments})).expect("it serialises")),
    )
}

/// An id that every provider takes: the call's own if it is one, or else a digest of it.
pub(super) fn legal_id(id: &str, needs_nine_characters: bool) -> Cow<'_, str> {
    let is_legal = if needs_nine_characters {
        id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric())
    } else {
        (1..=40).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
    };
    if is_legal {
        return id.into();
    }
    let mut hasher = DefaultHasher::new();
    id.hash(&mut hasher);
    format!("{:09x}", hasher.finish() >> 28).into()
}

/// A name that a model made up may be one that its own server refuses in a history.
pub(super) fn legal_name(name: &str) -> Cow<'_, str> {
    let is_legal = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
    if (1..=64).contains(&name.len()) && name.chars().all(is_legal) {
        return name.into();
    }
    format!("_{}", name.chars().take(63).collect::<String>().replace(|c| !is_legal(c), "_")).into()
}

pub(super) fn data_url(media: &crate::Media) -> String {
    format!("data:{};base64,{}", media.media_type, media.base64)
}
