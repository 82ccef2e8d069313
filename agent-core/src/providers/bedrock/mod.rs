//! Amazon Bedrock's Converse API.

mod content;
mod read;

use std::sync::Arc;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Url;
use serde_json::{Value, json};

use super::anthropic;
use super::catalog::{Effort, Family};
use super::codec::{Codec, Target, write_list};
use super::draft::Draft;
use super::json::{Fields, close};
use super::reply::Reply;
use super::turns::Turn;
use crate::model::ToolSpec;
use crate::schema::dialect::{ANTHROPIC_STRICT, strict_or_plain};
use crate::{Error, Message};

/// What AWS's own clients escape in a model's id, which may be an ARN.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub(super) struct Converse;

impl Codec for Converse {
    fn url(&self, mut base: Url, model: &str, is_streamed: bool) -> Url {
        let method = if is_streamed { "converse-stream" } else { "converse" };
        let model = utf8_percent_encode(model, ESCAPED);
        base.set_path(&format!("{}/model/{model}/{method}", base.path().trim_end_matches('/')));
        base
    }

    fn fields(&self, draft: &Draft<'_>) -> Result<Fields, Error> {
        let options = &draft.options;
        let mut system = Vec::new();
        if !draft.instructions.trim().is_empty() {
            system.push(json!({"text": draft.instructions}));
            system.extend(options.asks_for_caching.then(cache_point));
        }
        let stops: Vec<_> = options.stop.iter().filter(|stop| !stop.is_empty()).cloned().collect();
        let inference = Fields::default()
            .set("maxTokens", options.max_tokens)
            .set("temperature", options.temperature)
            .set("topP", options.top_p)
            .set("stopSequences", stops);
        let output = anthropic::enforced_schema(draft)?.map(|schema| {
            let structure = json!({"jsonSchema": {"name": "output", "schema": schema.to_string()}});
            json!({"textFormat": {"type": "json_schema", "structure": structure}})
        });
        Ok(Fields::default()
            .set("system", system)
            .set("inferenceConfig", inference)
            .set("additionalModelRequestFields", thinking(draft))
            .set("outputConfig", output))
    }

    fn tools_field(&self) -> &'static str {
        "toolConfig"
    }

    fn tools(
        &self,
        draft: &Draft<'_>,
        functions: &[Arc<str>],
        hosted: &[Arc<str>],
        out: &mut Vec<u8>,
    ) {
        put!(out, r#"{"tools":"#);
        write_list(functions.iter().chain(hosted), out);
        if draft.options.forces_call {
            put!(out, r#","toolChoice":{"any":{}}"#);
        }
        put!(out, "}");
    }

    fn tool(&self, draft: &Draft<'_>, tool: &ToolSpec) -> Arc<str> {
        let strict = draft.options.has_strict_tools.then_some(&ANTHROPIC_STRICT);
        tool.encoded(if strict.is_some() { "converse strict" } else { "converse" }, |tool| {
            let (schema, strict) = strict_or_plain(tool.schema(), strict);
            let spec = Fields::default()
                .set("name", tool.name())
                .set("description", Some(tool.description()).filter(|text| !text.is_empty()))
                .set("inputSchema", json!({"json": schema}))
                .set("strict", strict.then_some(true));
            json!({"toolSpec": Value::from(spec)})
        })
    }

    fn open_messages(&self, _: &Draft<'_>, out: &mut Vec<u8>) {
        put!(out, r#""messages":["#);
    }

    fn message(&self, target: &Target, turn: Turn<'_>, out: &mut Vec<u8>) -> Result<(), Error> {
        content::write(target, turn, out)
    }

    /// The cache point after the instructions serves other runs. This one follows the conversation.
    fn close_messages(&self, draft: &Draft<'_>, out: &mut Vec<u8>) {
        const END_OF_MESSAGE: &[u8] = b"]},";
        // It is refused after most documents, and by Nova after a result.
        let may_follow = match draft.request.messages().last() {
            Some(Message::User { content }) => content.iter().all(|piece| !piece.is_document()),
            Some(Message::Tool { results }) => {
                Family::of(&draft.target.model) == Family::Claude
                    && results.iter().all(|result| result.attachments.is_empty())
            }
            _ => false,
        };
        if draft.options.asks_for_caching && may_follow && out.ends_with(END_OF_MESSAGE) {
            out.truncate(out.len() - END_OF_MESSAGE.len());
            put!(out, ",", cache_point(), "]}");
        }
        close(out, "]}");
    }

    fn body(&self, json: &str, reply: &mut Reply<'_>) -> Result<(), Error> {
        read::body(json, reply)
    }

    fn event(&self, json: &str, reply: &mut Reply<'_>) -> Result<(), Error> {
        read::event(json, reply)
    }
}

fn cache_point() -> Value {
    json!({"cachePoint": {"type": "default"}})
}

/// Converse has no field for it, so each family is asked in its own.
fn thinking(draft: &Draft<'_>) -> Value {
    let Some(effort) = draft.options.effort else { return Value::Null };
    match Family::of(&draft.target.model) {
        Family::Claude => {
            let (thinking, effort) = anthropic::thinking(draft);
            let output = Fields::default().set("effort", effort);
            Fields::default().set("thinking", thinking).set("output_config", output).into()
        }
        Family::Nova if effort != Effort::None => {
            json!({"reasoningConfig": {"type": "enabled", "maxReasoningEffort": effort.name()}})
        }
        Family::Gpt => json!({"reasoning": {"effort": effort.name()}}),
        Family::GptOss => json!({"reasoning_effort": effort.name()}),
        Family::Nova | Family::Other => Value::Null,
    }
}
