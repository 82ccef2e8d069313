//! The start of a request's body, up to its messages: settings, tools and instructions.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use serde_json::{Map, Value};

use crate::model::ToolSpec;
use crate::providers::draft::{Draft, Options};
use crate::{Error, lock};

/// Enough for the agents that usually share a model.
const MOST_KEPT: usize = 8;

/// The starts of a model's latest requests. An agent's next one is mostly the same.
pub(in crate::providers) struct RequestStarts {
    /// Tells this model from all others.
    pub model: u64,
    latest: Mutex<VecDeque<Arc<RequestStart>>>,
}

pub(super) struct RequestStart {
    pub json: Vec<u8>,
    /// Tells this model's requests from those of others.
    pub model: u64,
    // All that `json` is made from:
    options: Options,
    instructions: String,
    tools: Vec<Arc<ToolSpec>>,
    schema: Option<Arc<ToolSpec>>,
    extra_body: Map<String, Value>,
}

impl RequestStarts {
    pub fn new() -> Self {
        static NEXT_MODEL: AtomicU64 = AtomicU64::new(0);
        Self { model: NEXT_MODEL.fetch_add(1, Relaxed), latest: Mutex::default() }
    }

    pub(super) fn of(&self, draft: &Draft<'_>) -> Result<Arc<RequestStart>, Error> {
        if let Some(known) = lock(&self.latest).iter().find(|start| start.is_of(draft)) {
            return Ok(known.clone());
        }
        let start = Arc::new(RequestStart {
            json: encode(draft)?,
            model: self.model,
            options: draft.options.clone(),
            instructions: draft.instructions.to_string(),
            tools: draft.request.tools().to_vec(),
            schema: draft.request.enforced().cloned(),
            extra_body: draft.request.settings().extra_body.clone(),
        });
        let mut latest = lock(&self.latest);
        latest.truncate(MOST_KEPT - 1);
        latest.push_front(start.clone());
        Ok(start)
    }
}

impl RequestStart {
    fn is_of(&self, Draft { request, options, instructions, .. }: &Draft<'_>) -> bool {
        self.tools.iter().map(Arc::as_ptr).eq(request.tools().iter().map(Arc::as_ptr))
            && self.schema.as_ref().map(Arc::as_ptr) == request.enforced().map(Arc::as_ptr)
            && self.options == *options
            && self.instructions == *instructions
            && self.extra_body.iter().eq(&request.settings().extra_body)
    }
}

fn encode(draft: &Draft<'_>) -> Result<Vec<u8>, Error> {
    let (codec, extra) = (draft.target.provider.codec, &draft.request.settings().extra_body);
    let mut fields = codec.fields(draft)?.0;
    if !extra.is_empty() {
        let own = ["messages", "input", "contents", "stream", codec.tools_field()];
        if let Some(name) =
            extra.keys().find(|name| *name != "tools" && own.contains(&name.as_str()))
        {
            return Err(Error::config(format!(
                "`extra_body` cannot set `{name}`, which the run writes itself"
            )));
        }
        let mut merged =
            fields.into_iter().map(|(name, value)| (name.into_owned(), value)).collect();
        merge(&mut merged, extra);
        merged.shift_remove("tools");
        fields = merged.into_iter().map(|(name, value)| (name.into(), value)).collect();
    }
    let tools: Vec<_> = draft.request.tools().iter().map(|tool| codec.tool(draft, tool)).collect();
    let mut out = Vec::with_capacity(
        tools.iter().map(|tool| tool.len() + 1).sum::<usize>() + draft.instructions.len() + 256,
    );
    out.push(b'{');
    for (name, value) in &fields {
        put!(&mut out, name, ":", value, ",");
    }
    let hosted = hosted_tools(draft)?;
    if !tools.is_empty() || !hosted.is_empty() {
        put!(&mut out, codec.tools_field(), ":");
        codec.tools(draft, &tools, &hosted, &mut out);
        out.push(b',');
    }
    codec.open_messages(draft, &mut out);
    Ok(out)
}

/// Those that the settings name, and then those that `extra_body` gives in the provider's own form.
fn hosted_tools(draft: &Draft<'_>) -> Result<Vec<Arc<str>>, Error> {
    let (target, settings) = (draft.target, draft.request.settings());
    let mut tools = Vec::new();
    for tool in &draft.options.hosted_tools {
        let json = target.provider.codec.hosted_tool(draft, *tool);
        let json = json.filter(|_| target.quirks.profile.hosts(*tool));
        let name = || format!("{}:{}", target.prefix, target.model);
        tools.push(json.ok_or_else(|| tool.missing_from(&name()))?.into());
    }
    let is_function = |tool: &Value| {
        let fields = ["function", "parameters", "input_schema", "functionDeclarations", "toolSpec"];
        !tool.is_object() || fields.iter().any(|field| tool.get(field).is_some())
    };
    match settings.extra_body.get("tools") {
        None => {}
        Some(Value::Array(own)) if !own.is_empty() && !own.iter().any(is_function) => {
            tools.extend(own.iter().map(|tool| tool.to_string().into()));
        }
        Some(_) => {
            return Err(Error::config(
                "`extra_body` cannot set `tools`, except to a list of the provider's hosted tools",
            ));
        }
    }
    Ok(tools)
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
