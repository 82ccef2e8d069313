//! Finds the one value in a reply that may also hold reasoning, prose and fences.

use super::conform::Conformer;
use super::parse::{Cause, Json, MAX_DEPTH, ParseError, parse_prefix, parse_whole};
use super::prose;
use super::reasoning::{REASONING_TAGS, without_reasoning};
use super::tree::{Kind, SchemaTree};
use super::{Accept, Invalid};
use crate::text::excerpt;

/// The clean JSON of the reply's only reading.
pub(super) fn only_reading(
    tree: &SchemaTree,
    text: &str,
    accept: Accept<'_>,
) -> Result<String, Invalid> {
    let mut conformer = Conformer::new(tree, text.len(), accept);
    let text = without_reasoning(text).ok_or_else(unfinished_reasoning)?;
    let bare = unfenced(text);
    if let Some(value) = parse_whole(bare) {
        return conformer.conform(&value);
    }
    if tree.choices(tree.root).any(|node| node.values.is_some())
        && let Ok(json) = conformer.conform(&Json::String(bare.into()))
    {
        return Ok(json);
    }
    let (mut reading, mut stray) = (None::<String>, None);
    let mut is_offered = false;
    for Found { value, before, after } in scan(tree, text)? {
        match conformer.conform(&value) {
            // What a sentence mentioned on the way to the answer is no rival to it.
            Ok(json)
                if !is_offered
                    && matches!(value, Json::Array(_))
                    && prose::stands_alone(&value, before, after) =>
            {
                (reading, is_offered) = (Some(json), true);
            }
            Ok(json) if reading.as_ref().is_some_and(|earlier| *earlier != json) => {
                return Err(Invalid::whole(
                    "the reply holds two different values; give exactly one",
                ));
            }
            Ok(json) => {
                (reading, is_offered) =
                    (Some(json), is_offered || prose::stands_alone(&value, before, after))
            }
            // It may be the model's last word, so a valid draft beside it does not win.
            Err(invalid) if is_attempt(tree, &value) => return Err(invalid),
            Err(invalid) => stray = Some(invalid),
        }
    }
    let expected = &tree[tree.root].expected;
    if reading.is_some() && !is_offered {
        return Err(Invalid::whole("the JSON is only mentioned in a sentence; give it alone"));
    }
    reading.ok_or_else(|| {
        stray.unwrap_or_else(|| {
            Invalid::whole(format!("expected JSON ({expected}), but the reply holds none"))
        })
    })
}

/// The inside of a text that is one code fence, or else the text, trimmed.
pub(crate) fn unfenced(text: &str) -> &str {
    let text = text.trim();
    let Some(inside) = text.strip_prefix("```").and_then(|rest| rest.strip_suffix("```")) else {
        return text;
    };
    let rest = inside
        .trim_start_matches(|c: char| c.is_ascii_alphabetic())
        .trim_start_matches([' ', '\r']);
    let rest = inside.strip_prefix("json5").unwrap_or(rest);
    let has_language = rest.starts_with(['\n', '{', '[']) && !rest.trim().is_empty();
    if has_language { rest.trim() } else { inside.trim() }
}

fn unfinished_reasoning() -> Invalid {
    Invalid::whole("the reply ends inside its reasoning and has no answer")
}

struct Found<'a> {
    value: Json<'a>,
    before: &'a str,
    after: &'a str,
}

/// Every object and array that stands in the prose. No byte is parsed twice.
fn scan<'a>(tree: &SchemaTree, text: &'a str) -> Result<Vec<Found<'a>>, Invalid> {
    let (mut values, mut broken, mut at) = (Vec::new(), None, 0);
    // Where a comma follows a value, as if it were an item of something larger.
    let mut first_comma = None;
    while let Some(offset) = memchr::memchr3(b'{', b'[', b'<', &text.as_bytes()[at..]) {
        at += offset;
        let rest = &text[at..];
        if let Some((_, close)) = REASONING_TAGS.iter().find(|(open, _)| rest.starts_with(open)) {
            at += rest.find(close).ok_or_else(unfinished_reasoning)? + close.len();
        } else if REASONING_TAGS.iter().any(|(_, close)| rest.starts_with(close)) {
            // Some templates open the block in the prompt: all before this was reasoning.
            (values, broken, first_comma, at) = (Vec::new(), None, None, at + 1);
        } else if rest.starts_with('<') {
            at += 1;
        } else {
            match parse_prefix(rest) {
                Ok((value, length)) => {
                    let before = &text[..at];
                    at += length;
                    if continues(&text[at..]) {
                        broken.get_or_insert_with(closed_early);
                    }
                    first_comma = first_comma.or(text[at..].starts_with(',').then_some(at));
                    if follows_own_key(tree, before, &value) {
                        broken.get_or_insert_with(|| {
                            Invalid::whole(
                                "only a part of the answer is JSON; write all of it as JSON",
                            )
                        });
                    }
                    let after = &text[before.len() + rest[..length].trim_end().len()..];
                    if !prose::is_punctuation(&value, before, after) {
                        values.push(Found { value, before, after });
                    }
                }
                Err(failure) if failure.cause != Cause::Syntax => {
                    return Err(explain(&failure, rest));
                }
                Err(failure)
                    if failure.keys.is_empty()
                        && let Some(length) = prose::broken_object(rest) =>
                {
                    // What is nested in it is a part of something else.
                    at += length;
                    if rest[1..length].contains(['{', '[']) {
                        broken.get_or_insert_with(|| explain(&failure, rest));
                    }
                }
                Err(failure) => {
                    at += failure.at;
                    if is_broken_attempt(tree, &failure) {
                        broken.get_or_insert_with(|| explain(&failure, rest));
                    } else if !failure.keys.is_empty() {
                        // Broken JSON of something else: what is nested in it is not the answer.
                        at = at.max(at - failure.at + prose::bracketed(rest));
                    }
                }
            }
        }
    }
    let closes_more_than_it_opens =
        |rest: &str| rest.matches(['}', ']']).count() > rest.matches(['{', '[']).count();
    if first_comma.is_some_and(|at| closes_more_than_it_opens(&text[at..])) {
        return Err(closed_early());
    }
    broken.map_or(Ok(values), Err)
}

fn closed_early() -> Invalid {
    Invalid::whole("the JSON is closed before its end")
}

/// Whether the value is that of one of the answer's own fields, as in `manager: {"name": "Bob"}`.
fn follows_own_key(tree: &SchemaTree, before: &str, value: &Json<'_>) -> bool {
    let is_list = matches!(value, Json::Array(_)) || before.trim_end_matches(' ').ends_with('-');
    let kind = if is_list { Kind::Array } else { Kind::Object };
    let fields = tree.choices(tree.root).flat_map(|node| &node.fields);
    let mut nested = fields.filter(|field| tree.choices(field.node).any(|node| node.admits(kind)));
    prose::key_before(before).is_some_and(|key| nested.any(|field| field.name == key))
}

/// Whether more fields follow a closing bracket, as in `{"a": 1}, "b": 2}`.
fn continues(after: &str) -> bool {
    let key = after.strip_prefix(',').unwrap_or(after).trim_start().strip_prefix('"');
    let after_key =
        key.map(|key| key.trim_start_matches(|c: char| c.is_alphanumeric() || "_- ".contains(c)));
    after_key.is_some_and(|rest| rest.starts_with("\":"))
}

fn explain(failure: &ParseError<'_>, text: &str) -> Invalid {
    Invalid::whole(match failure.cause {
        Cause::CutOff => "the JSON is cut off; write all of it".to_owned(),
        Cause::TooDeep => format!("the JSON is nested deeper than the limit of {MAX_DEPTH} levels"),
        Cause::Syntax => {
            let from = text.floor_char_boundary(failure.at.saturating_sub(30));
            format!("invalid JSON near `{}`", excerpt(&text[from..], 50))
        }
    })
}

fn is_own_key(tree: &SchemaTree, key: &str) -> bool {
    tree.choices(tree.root).any(|node| {
        node.admits(Kind::Object) && (node.fields.is_empty() || node.field(key).is_some())
    })
}

fn wants_array(tree: &SchemaTree) -> bool {
    tree.choices(tree.root).any(|node| node.admits(Kind::Array))
}

fn is_broken_attempt(tree: &SchemaTree, failure: &ParseError<'_>) -> bool {
    failure.keys.iter().any(|key| is_own_key(tree, key))
        || (wants_array(tree) && (failure.has_values || !failure.keys.is_empty()))
}

/// Whether a value was meant as the answer, and is not a quoted schema or some other JSON.
fn is_attempt(tree: &SchemaTree, value: &Json<'_>) -> bool {
    match value {
        Json::Array(items) => wants_array(tree) || items.iter().any(|item| is_attempt(tree, item)),
        _ if value.get("type").and_then(Json::as_str) == Some("object")
            && value.get("properties").is_some() =>
        {
            false
        }
        _ => value
            .entries()
            .iter()
            .any(|(key, _)| is_own_key(tree, key) || (wants_array(tree) && key == "value")),
    }
}
