//! Makes any conversation one that a server accepts, whatever its protocol.

use std::borrow::Cow;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::json;
use serde_json::value::RawValue;

use super::codec::Target;
use super::draft::Draft;
use crate::decode::parse_prefix;
use crate::{Content, Error, Media, Message, Part, ToolResult};

/// The image formats that every provider reads.
const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/webp", "image/gif"];

/// Stands for a reply that said nothing, which many servers refuse.
pub(super) const NO_REPLY: &str = "(no reply)";

/// Stands for the user, where a server wants one to speak.
const CONTINUE: &str = "Continue.";

/// A message as one server gets it.
#[derive(Clone, Copy)]
pub(super) struct Turn<'a> {
    pub message: &'a Message,
    /// Whether this server wrote the reply, or the calls that these results answer.
    pub is_own: bool,
    /// Whether the server takes back the reasoning and the signatures that it put in the reply.
    pub replays: bool,
    /// The same for what its hosted tools did.
    pub replays_hosted: bool,
    /// Where it is in the conversation.
    pub place: usize,
}

/// Writes the request's message at this place, and whatever the server needs around it.
pub(super) fn write(draft: &Draft<'_>, place: usize, out: &mut Vec<u8>) -> Result<(), Error> {
    let (target, messages) = (draft.target, draft.request.messages());
    let codec = target.provider.codec;
    let (message, previous) = (&messages[place], messages[..place].last());
    let reply = previous.filter(|_| matches!(message, Message::Tool { .. })).unwrap_or(message);
    let is_own = target.wrote(reply);
    let replays = is_own && place >= draft.omitted.thinking;
    let replays_hosted = is_own && place >= draft.omitted.hosted;
    let mut write = |message: &Message| {
        let told = draft.omitted.calls.then(|| calls_as_text(message)).flatten();
        let message = told.as_ref().unwrap_or(message);
        codec.message(target, Turn { message, is_own, replays, replays_hosted, place }, out)
    };
    // Strict chat templates want a reply before each user message, and want it to say something.
    let is_strict = target.quirks.is_converse || (target.quirks.is_open && !codec.streams_lines());
    let filler = || Message::assistant("Understood.");
    let is_reply = |message: &Message| matches!(message, Message::Assistant { .. });
    let lacks_user = target.quirks.is_converse && previous.is_none_or(is_reply);
    if is_reply(message) && (lacks_user || follows_foreign_pause(draft, place)) {
        write(&Message::user(CONTINUE))?;
    }
    match message {
        Message::User { .. } | Message::Correction { .. } => {
            if is_strict && previous.is_some_and(|previous| !is_reply(previous)) {
                write(&filler())?;
            }
            write(readable_prompt(draft, place).as_ref().unwrap_or(message))
        }
        Message::Assistant { .. } if is_strict && is_empty(message) => {
            write(&Message::assistant(NO_REPLY))
        }
        Message::Tool { results }
            if results.iter().any(|result| !result.attachments.is_empty()) =>
        {
            let mut results: Vec<_> =
                results.iter().map(|result| readable(result, draft, place)).collect();
            let mut content = Vec::new();
            for result in results.iter_mut().filter(|_| !codec.takes_attachments_in_results()) {
                let heading =
                    || Content::Text(format!("Attached to the result of {}:", result.name));
                content.extend((!result.attachments.is_empty()).then(heading));
                content.append(&mut result.attachments);
            }
            write(&Message::Tool { results })?;
            if !content.is_empty() && is_strict {
                write(&filler())?;
            }
            if content.is_empty() { Ok(()) } else { write(&Message::User { content }) }
        }
        _ => write(message),
    }
}

/// For a place that no user speaks at: whether the reply before it was left unfinished, and cannot
/// be taken up here. Only its own provider can, so any other is asked to go on.
fn follows_foreign_pause(draft: &Draft<'_>, place: usize) -> bool {
    let is_replayed = |reply| draft.target.wrote(reply) && place > draft.omitted.hosted;
    let previous = draft.request.messages()[..place].last();
    previous.is_some_and(|reply| has_opaque_part(reply) && !is_replayed(reply))
}

/// Ends the body.
pub(super) fn write_ending(draft: &Draft<'_>, out: &mut Vec<u8>) -> Result<(), Error> {
    let target = draft.target;
    let place = draft.request.messages().len();
    if follows_foreign_pause(draft, place) {
        let message = &Message::user(CONTINUE);
        let turn = Turn { message, is_own: false, replays: false, replays_hosted: false, place };
        target.provider.codec.message(target, turn, out)?;
    }
    target.provider.codec.close_messages(draft, out);
    Ok(())
}

pub(super) fn has_opaque_part(message: &Message) -> bool {
    message.parts().iter().any(|part| matches!(part, Part::Opaque { .. }))
}

/// The place of the last thing that the user said.
pub(super) fn latest_prompt(messages: &[Message]) -> usize {
    messages.iter().rposition(|message| matches!(message, Message::User { .. })).unwrap_or(0)
}

/// The message at this place with its attachments as the server takes them, if it has any.
fn readable_prompt(draft: &Draft<'_>, place: usize) -> Option<Message> {
    let messages = draft.request.messages();
    let content = messages[place].content();
    if content.iter().all(|piece| piece.as_text().is_some()) {
        return None;
    }
    // A file of the latest prompt is sent, or the request fails. An earlier one is only named if
    // the server would refuse it, since it would fail every later request too.
    let is_earlier = place < latest_prompt(messages);
    let is_left_out = |piece: &Content| {
        place < draft.omitted.prompts
            || (place < draft.omitted.links && matches!(piece, Content::Link(_)))
            || (is_earlier && !has_form(draft.target, piece))
    };
    let readable = |piece: &Content| match piece {
        // Every model reads a file of text as text, and few do as a file.
        Content::Document(file)
            if file.is_text()
                && let Some(text) = file.text() =>
        {
            let name = crate::text::quote(file.name.as_deref().unwrap_or(&file.media_type));
            Content::Text(format!("The file {name}:\n{text}"))
        }
        // Without its URL, which may hold a signature.
        Content::Link(link) if is_left_out(piece) => {
            Content::Text(Content::unreadable(&link.media_type))
        }
        Content::Image(_) | Content::Document(_) if is_left_out(piece) => {
            Content::Text(piece.to_text())
        }
        _ => piece.clone(),
    };
    Some(Message::User { content: content.iter().map(readable).collect() })
}

/// Whether the protocol can carry an attachment of this kind. The codec is tried on an empty one.
fn has_form(target: &Target, piece: &Content) -> bool {
    let empty = |file: &Media| Media::from_base64(&file.media_type, "");
    let sample = match piece {
        Content::Image(file) => Content::Image(empty(file)),
        Content::Document(file) => Content::Document(empty(file)),
        other => other.clone(),
    };
    let message = &Message::User { content: vec![sample] };
    let turn = Turn { message, is_own: false, replays: false, replays_hosted: false, place: 0 };
    target.provider.codec.message(target, turn, &mut Vec::new()).is_ok()
}

fn calls_as_text(message: &Message) -> Option<Message> {
    let result = |result: &ToolResult| {
        let verb = if result.is_error { "failed" } else { "returned" };
        Content::Text(format!("[{} {verb}: {}]", result.name, result.content))
    };
    let part = |part: &Part| match part {
        Part::Call(call) => Part::text(format!("[Called {} with {}]", call.name, call.arguments)),
        other => Part::text(other.as_text().unwrap_or_default()),
    };
    match message {
        Message::Tool { results } => {
            Some(Message::User { content: results.iter().map(result).collect() })
        }
        _ => message.calls().next().map(|_| Message::reply(message.parts().iter().map(part))),
    }
}

/// The error for an attachment of the prompt that a protocol has no form for.
pub(super) fn not_taken(target: &Target, piece: &Content) -> Error {
    let what = match piece {
        Content::Text(_) => "text".to_owned(),
        Content::Image(file) | Content::Document(file) => {
            format!("a file of type {}; convert it, or use another provider", file.media_type)
        }
        Content::Link(link) => format!(
            "a file of type {} by this kind of URL; download it, and attach its bytes",
            link.media_type
        ),
    };
    Error::config(format!("`{}:{}` cannot be sent {what}", target.prefix, target.model))
}

pub(super) fn is_empty(reply: &Message) -> bool {
    reply.calls().next().is_none() && reply.as_text().trim().is_empty()
}

/// Files of text join the result's text. What the server would refuse is only named, or it would
/// end the conversation.
fn readable(result: &ToolResult, draft: &Draft<'_>, place: usize) -> ToolResult {
    let mut result = result.clone();
    result.attachments.retain(|attachment| {
        let is_taken = match attachment {
            Content::Image(image) => {
                place >= draft.omitted.images && IMAGE_TYPES.contains(&&*image.media_type)
            }
            Content::Document(file) => {
                place >= draft.omitted.files && draft.target.provider.codec.takes_file(file)
            }
            Content::Text(_) | Content::Link(_) => false,
        };
        if !is_taken {
            result.content.extend(["\n\n", &attachment.to_text()]);
        }
        is_taken
    });
    result
}

/// A call's arguments as a valid object, since servers refuse a history with anything else.
pub(super) fn arguments_object(arguments: &str) -> Cow<'_, RawValue> {
    let arguments = crate::message::or_empty_object(arguments).trim();
    let is_object = arguments.starts_with('{');
    if let (true, Ok(raw)) = (is_object, serde_json::from_str::<&RawValue>(arguments)) {
        return Cow::Borrowed(raw);
    }
    let loose =
        parse_prefix(arguments).ok().filter(|(_, length)| is_object && *length == arguments.len());
    let repaired = loose.and_then(|(value, _)| RawValue::from_string(value.to_string()).ok());
    Cow::Owned(repaired.unwrap_or_else(|| {
        serde_json::value::to_raw_value(&json!({"raw": arguments})).expect("it serialises")
    }))
}

/// A call's id as this server takes it: unchanged if the server made it or takes it, and else a
/// digest of it.
pub(super) fn legal_id<'a>(id: &'a str, target: &Target, turn: Turn<'_>) -> Cow<'a, str> {
    let is_legal = if target.quirks.wants_short_ids {
        // The run numbers a call that came without an id, as one that was read from text does.
        let is_numbered =
            id.strip_prefix("call_").is_some_and(|number| number.parse::<u32>().is_ok());
        let is_servers = turn.is_own && !is_numbered && !target.quirks.is_mistral;
        is_servers || (id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric()))
    } else {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
        turn.is_own || ((1..=40).contains(&id.len()) && id.bytes().all(is_plain))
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

pub(super) fn data_url(media: &Media) -> String {
    format!("data:{};base64,{}", media.media_type, media.base64)
}

/// OpenAI wants a name, and takes the file's type from it.
pub(super) fn file_name(file: &Media) -> String {
    let name = file.name.as_deref().unwrap_or("document");
    match file.extension() {
        Some(extension) if !name.ends_with(&format!(".{extension}")) => {
            format!("{name}.{extension}")
        }
        _ => name.to_owned(),
    }
}
