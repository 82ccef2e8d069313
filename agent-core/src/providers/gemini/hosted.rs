//! The tools that Google runs itself.
//!
//! Code comes as parts. Searches and pages come as parts, as metadata, or as both, and a stream may
//! repeat its metadata.

use serde_json::Value;

use crate::HostedStage::{self, Called, Failed, Returned};
use crate::HostedTool::{self, CodeExecution, WebFetch, WebSearch};
use crate::providers::json::string;
use crate::providers::reply::{Reply, citation};
use crate::schema::list;
use crate::{HostedStep, Part};

pub(super) fn definition(tool: HostedTool) -> &'static str {
    match tool {
        WebSearch => r#"{"googleSearch":{}}"#,
        WebFetch => r#"{"urlContext":{}}"#,
        CodeExecution => r#"{"codeExecution":{}}"#,
    }
}

/// Whether a part is the call or the result of a search or a fetch.
pub(super) fn is_web_call(json: &str) -> bool {
    let part: Value = json.parse().unwrap_or_default();
    part.get("toolCall").or(part.get("toolResponse")).is_some()
}

pub(super) fn read_part(part: &Value, reply: &mut Reply<'_>) {
    if let Some(code) = part["executableCode"]["code"].as_str() {
        reply.hosted(HostedStep::new(CodeExecution, Called, code));
    }
    if let Some(result) = part.get("codeExecutionResult") {
        let stage = if result["outcome"] == "OUTCOME_OK" { Returned } else { Failed };
        reply.hosted(HostedStep::new(CodeExecution, stage, string(&result["output"])));
    }
    let call = &part["toolCall"];
    match string(&call["toolType"]) {
        "GOOGLE_SEARCH_WEB" => read_queries(list(&call["args"], "queries"), reply),
        "URL_CONTEXT" => {
            for url in list(&call["args"], "urls") {
                add_once(WebFetch, Called, string(url), reply);
            }
        }
        _ => {}
    }
}

pub(super) fn read_grounding(grounding: &Value, reply: &mut Reply<'_>) {
    read_queries(list(grounding, "webSearchQueries"), reply);
    // The last two come from tools that `extra_body` turns on.
    let kinds = ["web", "retrievedContext", "maps"];
    let chunks = list(grounding, "groundingChunks").iter();
    let sources = chunks.filter_map(|chunk| kinds.iter().find_map(|kind| chunk.get(kind)));
    for source in sources.map(citation) {
        if reply.check_size().is_ok() && !reply.parts.contains(&source) {
            reply.open(source);
        }
    }
}

pub(super) fn read_pages(pages: &Value, reply: &mut Reply<'_>) {
    for page in list(pages, "urlMetadata") {
        let url = string(&page["retrievedUrl"]);
        let was_read = page["urlRetrievalStatus"] == "URL_RETRIEVAL_STATUS_SUCCESS";
        add_once(WebFetch, Called, url, reply);
        add_once(WebFetch, if was_read { Returned } else { Failed }, url, reply);
    }
}

/// Each different query is billed.
fn read_queries(queries: &[Value], reply: &mut Reply<'_>) {
    for query in queries {
        let is_new = add_once(WebSearch, Called, string(query), reply);
        reply.usage.web_searches += u32::from(is_new);
    }
}

fn add_once(tool: HostedTool, stage: HostedStage, text: &str, reply: &mut Reply<'_>) -> bool {
    // Past the size limit the reply is lost anyway, and each look would take longer.
    if text.is_empty() || reply.check_size().is_err() {
        return false;
    }
    let step = HostedStep::new(tool, stage, text);
    let is_known = |part: &Part| matches!(part, Part::Hosted(known) if *known == step);
    let is_new = !reply.parts.iter().any(is_known);
    if is_new {
        reply.hosted(step);
    }
    is_new
}
