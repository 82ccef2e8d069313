//! Joins the fragments of streamed calls.
//!
//! Servers give every call the index 0, repeat the name on each fragment, give each fragment a new
//! id, and send the whole call again at the end. None of that may lose a call, or make two of one.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use crate::ToolCall;
use crate::providers::json::{Str, arguments_text, text};
use crate::providers::reply::Reply;

#[derive(Deserialize)]
pub(super) struct Call<'a> {
    index: Option<u64>,
    #[serde(borrow)]
    id: Option<Str<'a>>,
    function: Option<Function<'a>>,
    extra_content: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
struct Function<'a> {
    #[serde(borrow)]
    name: Option<Str<'a>>,
    arguments: Option<&'a RawValue>,
}

/// What a fragment is to the call that is open at its index.
enum Role {
    Continues,
    /// It starts another call.
    Starts,
    /// It has the real arguments, where the call was opened with `{}`.
    Replaces,
    /// It says nothing new. Its id is another call's only if arguments follow.
    Repeats,
}

pub(super) fn read_call(call: &Call<'_>, is_whole: bool, reply: &mut Reply<'_>) {
    let nothing = Function::default();
    let function = call.function.as_ref().unwrap_or(&nothing);
    let (id, mut name, arguments) =
        (text(&call.id), text(&function.name), arguments_text(function.arguments));
    // A fragment that has no name continues a call, whatever its index and its id.
    let is_indexed = call.index.is_some() && reply.call(call.index).is_some();
    let mut index = call
        .index
        .filter(|_| is_indexed || !name.is_empty() || (arguments.is_empty() && !id.is_empty()));
    let announced = reply.announced_id.take();
    let open = reply.call(index).map(|(_, open)| &*open).filter(|_| !is_whole);
    let open_name;
    match open.map_or(Role::Starts, |open| role(open, id, name, &arguments, announced.is_some())) {
        Role::Continues => {}
        Role::Starts => {
            if let Some(open) = open.filter(|_| name.is_empty()) {
                open_name = open.name.clone();
                name = &open_name;
            }
            let id = announced.as_deref().filter(|_| id.is_empty()).unwrap_or(id);
            index = Some(call.index.unwrap_or(0));
            reply.open_call(index.unwrap_or(0), id, name);
        }
        Role::Replaces => reply.void_arguments(index),
        Role::Repeats => {
            let is_new =
                |open: &ToolCall| arguments.trim().is_empty() && (id != open.id || id.is_empty());
            let announces = open.is_some_and(is_new) && !(id.is_empty() && name.is_empty());
            reply.announced_id = announced
                .filter(|_| id.is_empty() || !announces)
                .or(announces.then(|| id.to_owned()));
            return keep_signature(call, index, reply);
        }
    }
    if let Some((_, open)) = reply.call(index) {
        for (field, late) in [(&mut open.id, id), (&mut open.name, name)] {
            if field.is_empty() {
                *field += late;
            }
        }
    }
    keep_signature(call, index, reply);
    reply.arguments(index, &arguments);
}

fn keep_signature(call: &Call<'_>, index: Option<u64>, reply: &mut Reply<'_>) {
    if let (Some(extra), Some((_, open))) = (call.extra_content, reply.call(index)) {
        open.replay = Some(extra.get().to_owned());
    }
}

fn role(open: &ToolCall, id: &str, name: &str, arguments: &str, is_announced: bool) -> Role {
    if !name.is_empty() && !open.name.is_empty() && name != open.name {
        return Role::Starts;
    }
    let is_other_id = !id.is_empty() && !open.id.is_empty() && id != open.id;
    let (so_far, more) = (open.arguments.trim(), arguments.trim());
    if !(so_far.ends_with('}') && serde_json::from_str::<IgnoredAny>(so_far).is_ok()) {
        let starts_over = match so_far {
            "" => arguments.is_empty(),
            _ => {
                arguments.starts_with('{')
                    && !so_far.ends_with([':', '[', ','])
                    && !is_in_string(so_far)
            }
        };
        return if is_other_id && !name.is_empty() && starts_over {
            Role::Starts
        } else {
            Role::Continues
        };
    }
    let is_another = is_announced || is_other_id || (id.is_empty() && !name.is_empty());
    match () {
        () if more.is_empty() && !open.name.is_empty() => Role::Repeats,
        () if !more.starts_with('{') => Role::Continues,
        () if is_another => Role::Starts,
        () if more == so_far => Role::Repeats,
        () if so_far == "{}" => Role::Replaces,
        () if name.is_empty() => Role::Continues,
        () => Role::Starts,
    }
}

fn is_in_string(json: &str) -> bool {
    json.replace("\\\\", "").replace("\\\"", "").matches('"').count() % 2 == 1
}
