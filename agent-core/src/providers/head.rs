//! The start of a request's body, up to its messages: settings, tools and instructions.

use std::sync::{Arc, Mutex};

use serde_json::{Map, Value};

use super::body::close;
use super::codec::Draft;
use crate::{Error, lock};

/// The last head of an agent, whose settings, tools and output stay as they are. Its next is mostly the same.
#[derive(Default)]
pub(crate) struct LastHead(Mutex<Option<Arc<Head>>>);

pub(super) struct Head {
    pub json: Vec<u8>,
    choices: Choices,
    instructions: String,
}

/// What else can differ between the heads of one agent.
#[derive(PartialEq)]
struct Choices {
    model_id: u64,
    is_enforced: bool,
    tools: usize,
    is_streamed: bool,
    forces: bool,
    context_size: Option<u32>,
}

impl Head {
    pub fn of(model_id: u64, draft: &Draft<'_>) -> Result<Arc<Self>, Error> {
        let Draft { request, forces, context_size, .. } = *draft;
        let (is_enforced, tools, is_streamed) =
            (request.enforced().is_some(), request.tools.len(), draft.is_streamed());
        let choices = Choices { model_id, is_enforced, tools, is_streamed, forces, context_size };
        let last = request.last_head.and_then(|last| lock(&last.0).clone());
        if let Some(last) = last.filter(|last| last.choices == choices && last.instructions == draft.instructions) {
            return Ok(last);
        }
        let head = Arc::new(Self { json: encode(draft)?, choices, instructions: draft.instructions.to_string() });
        request.last_head.inspect(|last| *lock(&last.0) = Some(head.clone()));
        Ok(head)
    }
}

fn encode(draft: &Draft<'_>) -> Result<Vec<u8>, Error> {
    let (codec, extra) = (draft.target.provider.codec, &draft.request.settings.extra_body);
    let mut fields = codec.fields(draft)?.0;
    if !extra.is_empty() {
        if let Some(name) =
            extra.keys().find(|name| ["messages", "input", "contents", "tools", "stream"].contains(&name.as_str()))
        {
            return Err(Error::config(format!("`extra_body` cannot set `{name}`, which the run writes itself")));
        }
        let mut merged = fields.into_iter().map(|(name, value)| (name.into_owned(), value)).collect();
        merge(&mut merged, extra);
        fields = merged.into_iter().map(|(name, value)| (name.into(), value)).collect();
    }
    let tools: Vec<_> = draft.request.tools.iter().map(|tool| codec.tool(draft.target, tool)).collect();
    let mut out =
        Vec::with_capacity(tools.iter().map(|tool| tool.len() + 1).sum::<usize>() + draft.instructions.len() + 256);
    out.push(b'{');
    for (name, value) in &fields {
        put!(&mut out, name, ":", value, ",");
    }
    if !tools.is_empty() {
        let [before, after] = codec.around_tools();
        out.extend_from_slice(before.as_bytes());
        for tool in tools {
            out.extend_from_slice(tool.as_bytes());
            out.push(b',');
        }
        close(&mut out, after);
        out.push(b',');
    }
    codec.open_messages(draft, &mut out);
    Ok(out)
}

fn merge(fields: &mut Map<String, Value>, extra: &Map<String, Value>) {
    for (name, value) in extra {
        match (fields.get_mut(name), value) {
            (_, Value::Null) => drop(fields.shift_remove(name)),
            (Some(Value::Object(fields)), Value::Object(extra)) => merge(fields, extra),
            _ => drop(fields.insert(name.clone(), value.clone())),
        }
    }
}
