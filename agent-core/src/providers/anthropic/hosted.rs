//! The tools that Anthropic runs itself.

use serde_json::{Value, json};

use crate::providers::json::string;
use crate::{HostedStage, HostedStep, HostedTool, Part};

/// These are the versions that every model takes, and that need no sandbox for the web.
pub(super) fn definition(tool: HostedTool) -> &'static str {
    match tool {
        HostedTool::WebSearch => r#"{"type":"web_search_20250305","name":"web_search"}"#,
        HostedTool::WebFetch => {
            r#"{"type":"web_fetch_20250910","name":"web_fetch","citations":{"enabled":true}}"#
        }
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
