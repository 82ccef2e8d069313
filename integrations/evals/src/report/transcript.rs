//! The part of a page that shows why a case failed.

use maud::{Html, html};
use serde_json::Value;
use typed_agent::{Message, printable};

use crate::{CaseReport, RunReport};

pub(super) fn failing_case(case: &CaseReport) -> Html {
    let failing: Vec<_> = (1..).zip(&case.runs).filter(|(_, run)| !run.passed()).collect();
    let first_reason = case.runs.iter().find_map(|run| run.failures().next()).unwrap_or_default();
    html! {
        details {
            summary { b { (case.name) } " " (case.score()) " " span.reason { (printable(&first_reason)) } }
            dl {
                (entry("Input", &plain(&case.input)))
                @if !case.expected.is_null() { (entry("Expected", &plain(&case.expected))) }
            }
            @for (number, run) in failing {
                h4 { "Run " (number) }
                (failing_run(run))
            }
        }
    }
}

fn failing_run(run: &RunReport) -> Html {
    html! {
        ul.worse { @for failure in run.failures() { li { (printable(&failure)) } } }
        dl {
            @for message in &run.trace.messages { (turn(message)) }
            @if run.error.is_none() { (entry("Output", &plain(&run.output))) }
        }
    }
}

fn turn(message: &Message) -> Html {
    let text = message.text();
    html! {
        @match message {
            Message::User { .. } => (entry("User", &text)),
            Message::Assistant { .. } => {
                @if !text.is_empty() { (entry("Model", &text)) }
                @for call in message.calls() { (entry("Call", &format!("{} {}", call.name, call.arguments))) }
            }
            Message::Tool { .. } => {
                @for result in message.results() {
                    @let label = if result.is_error { "Sent back" } else { "Result" };
                    (entry(label, &format!("{}: {}", result.name, result.content)))
                }
            }
            _ => (entry("Sent back", &text)),
        }
    }
}

fn entry(label: &str, text: &str) -> Html {
    html! { dt { (label) } dd { (printable(text)) } }
}

/// Text as it is, and anything else as JSON.
fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
