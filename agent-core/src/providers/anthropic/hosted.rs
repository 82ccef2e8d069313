//! The tools that Anthropic runs itself.

use serde_json::{Value, json};

use crate::providers::json::string;
use crate::{Citation, HostedStage, HostedStep, HostedTool, Message, Part};

/// These are the versions that every model takes, and that need no sandbox for the web.
pub(super) fn definition(tool: HostedTool, cites_pages: bool) -> &'static str {
    match tool {
        HostedTool::WebSearch => r#"{"type":"web_search_20250305","name":"web_search"}"#,
        HostedTool::WebFetch if cites_pages => {
            r#"{"type":"web_fetch_20250910","name":"web_fetch","citations":{"enabled":true}}"#
        }
        HostedTool::WebFetch => r#"{"type":"web_fetch_20250910","name":"web_fetch"}"#,
        HostedTool::CodeExecution => {
            r#"{"type":"code_execution_20250825","name":"code_execution"}"#
        }
    }
}

/// Keeps the id of a reply's sandbox, so that the next request finds its files again.
pub(super) fn container_part(id: &str) -> Part {
    Part::Opaque { json: json!({"container": id}).to_string() }
}

pub(in crate::providers) fn container_in(part: &Part) -> Option<String> {
    let Part::Opaque { json } = part else { return None };
    serde_json::from_str(json.strip_prefix(r#"{"container":"#)?.strip_suffix('}')?).ok()
}

/// A citation of a fetched page has no URL. It gets that of the one page which it fits.
pub(super) fn add_urls(earlier: &[Message], reply: &mut [Part]) {
    if !reply.iter().any(|part| matches!(part, Part::Citation(Citation { url: None, .. }))) {
        return;
    }
    let parts = earlier.iter().flat_map(Message::parts).chain(&*reply);
    let pages: Vec<_> = parts.filter_map(fetched_page).collect();
    for part in reply {
        if let Part::Citation(citation @ Citation { url: None, .. }) = part {
            citation.url = url_of(citation, &pages).map(str::to_owned);
        }
    }
}

fn fetched_page(part: &Part) -> Option<Value> {
    let Part::Opaque { json } = part else { return None };
    let page = json.parse::<Value>().ok()?.get_mut("content")?.take();
    (page["type"] == "web_fetch_result").then_some(page)
}

fn url_of<'a>(citation: &Citation, pages: &'a [Value]) -> Option<&'a str> {
    let quote = citation.quote.as_deref()?.trim();
    let has_title = |page: &&Value| page["content"]["title"].as_str() == citation.title.as_deref();
    let fits = |page: &&Value| match &page["content"]["source"] {
        source if source["type"] == "text" => string(&source["data"]).contains(quote),
        // The words of a PDF cannot be read here.
        _ => has_title(page),
    };
    let mut fitting: Vec<_> = pages.iter().filter(fits).collect();
    if fitting.iter().any(has_title) {
        fitting.retain(has_title);
    }
    let url = fitting.first()?["url"].as_str()?;
    fitting.iter().all(|page| page["url"] == url).then_some(url)
}

/// What a block says that a tool did.
pub(super) fn step(block: &Value) -> Option<HostedStep> {
    let kind = string(&block["type"]);
    if kind == "server_tool_use" {
        let input = &block["input"];
        let main = ["query", "url", "code", "command"].iter().find_map(|key| input[key].as_str());
        let is_alone = input.as_object().is_some_and(|fields| fields.len() == 1);
        let text = main.filter(|_| is_alone).map_or_else(|| input.to_string(), str::to_owned);
        return Some(HostedStep::new(tool(string(&block["name"]))?, HostedStage::Called, &text));
    }
    let (tool, content) = (tool(kind.strip_suffix("_tool_result")?)?, &block["content"]);
    if let Some(code) = content["error_code"].as_str() {
        return Some(HostedStep::new(tool, HostedStage::Failed, code));
    }
    let text = match content {
        Value::Array(sources) => {
            sources.iter().map(|source| string(&source["url"])).collect::<Vec<_>>().join("\n")
        }
        _ => ["url", "stdout", "stderr"].map(|key| string(&content[key])).concat(),
    };
    let has_failed = content["return_code"].as_i64().is_some_and(|code| code != 0);
    let stage = if has_failed { HostedStage::Failed } else { HostedStage::Returned };
    Some(HostedStep::new(tool, stage, &text))
}

/// Code runs under several names, such as `bash_code_execution`.
fn tool(name: &str) -> Option<HostedTool> {
    HostedTool::ALL.into_iter().find(|tool| name.ends_with(tool.name()))
}
