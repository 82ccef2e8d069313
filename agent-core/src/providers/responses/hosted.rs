//! The tools that OpenAI runs itself.

use serde_json::Value;

use crate::HostedStage::{Called, Failed, Returned};
use crate::HostedStep;
use crate::HostedTool::{self, CodeExecution, WebFetch, WebSearch};
use crate::providers::json::string;
use crate::schema::list;

pub(super) fn definition(tool: HostedTool) -> Option<&'static str> {
    match tool {
        WebSearch => Some(r#"{"type":"web_search"}"#),
        CodeExecution => Some(r#"{"type":"code_interpreter","container":{"type":"auto"}}"#),
        WebFetch => None,
    }
}

/// Opening a page, and looking in one, are not billed as searches.
pub(super) fn is_search(item: &Value) -> bool {
    item["type"] == "web_search_call" && item["action"]["type"] == "search"
}

/// What a finished item says that a tool did.
pub(super) fn steps(item: &Value) -> Vec<HostedStep> {
    let (tool, input, output) = match string(&item["type"]) {
        "web_search_call" => (WebSearch, searched(&item["action"]), None),
        "code_interpreter_call" => {
            let logs = list(item, "outputs").iter().map(|output| string(&output["logs"]));
            (CodeExecution, string(&item["code"]).to_owned(), Some(logs.collect::<String>()))
        }
        _ => return Vec::new(),
    };
    let ending = match string(&item["status"]) {
        status @ ("failed" | "incomplete") => Some(HostedStep::new(tool, Failed, status)),
        _ => output.map(|output| HostedStep::new(tool, Returned, &output)),
    };
    [HostedStep::new(tool, Called, &input)].into_iter().chain(ending).collect()
}

fn searched(action: &Value) -> String {
    match list(action, "queries") {
        [] => string(action.get("query").unwrap_or(&action["url"])).to_owned(),
        queries => queries.iter().map(string).collect::<Vec<_>>().join("\n"),
    }
}
