//! What the user sees. Every write passes through [`printable`].

use std::io::{self, Write};

use serde::Serialize;

use crate::text::excerpt;
use crate::{Event, HostedStage, ToolCall, Usage, printable};

/// How much of a call, a result or a reason is shown in passing.
const GLIMPSE: usize = 200;

#[derive(Default)]
pub(super) struct Screen {
    /// The text that has streamed since the last notice.
    reply: String,
}

impl Screen {
    pub fn event<O: Serialize>(&mut self, event: &Event<O>) -> io::Result<()> {
        match event {
            Event::Text(text) => {
                self.reply += text;
                write(text)
            }
            Event::ToolCall(call) => self.glimpse(&format!("-> {} {}", call.name, call.arguments)),
            Event::ToolResult(result) => {
                let mark = if result.is_error { " failed" } else { "" };
                self.glimpse(&format!("<- {}{mark}: {}", result.name, result.content))
            }
            Event::Hosted(step) => {
                let (name, text) = (step.tool.name(), &step.text);
                self.glimpse(&match step.stage {
                    HostedStage::Called => format!("-> {name} {text}"),
                    HostedStage::Returned => format!("<- {name}: {text}"),
                    HostedStage::Failed => format!("<- {name} failed: {text}"),
                })
            }
            Event::Retry(reason) => self.glimpse(&format!("Trying again: {reason}")),
            Event::HandedOff(agent) => self.glimpse(&format!("{agent} takes over")),
            Event::Done(result) => self.output(&result.output),
            Event::ToolProgress { message, .. } => self.glimpse(&format!("   {message}")),
            _ => Ok(()),
        }
    }

    /// A structured output has not been shown yet, and a validator may have changed a text.
    fn output(&mut self, output: &impl Serialize) -> io::Result<()> {
        let text = match serde_json::to_value(output) {
            Ok(serde_json::Value::String(text)) => text,
            Ok(value) => format!("{value:#}"),
            Err(error) => format!("The output cannot be shown: {error}"),
        };
        if text.trim() == self.reply.trim() { self.end_reply() } else { self.notice(&text) }
    }

    /// The whole of a call that the user has to decide on.
    pub fn pending(&mut self, call: &ToolCall, need: &str) -> io::Result<()> {
        self.notice(&one_line(&format!("{} {need}: {}", call.name, call.arguments)))
    }

    pub fn interrupted(&mut self) -> io::Result<()> {
        // The terminal has echoed this, so the cursor is never at the start of a line.
        self.reply += "^C";
        self.notice("Cancelled.")
    }

    pub fn usage(&mut self, usage: Usage) -> io::Result<()> {
        let Usage { requests, tool_calls, input_tokens, output_tokens, .. } = usage;
        let cost = match usage.cost() {
            _ if requests == 0 => String::new(),
            Some(dollars) => format!(" Cost: ${dollars:.6}."),
            None if usage.known_cost() > 0.0 => {
                format!(" Cost: at least ${:.6}.", usage.known_cost())
            }
            None => String::new(),
        };
        self.notice(&format!(
            "Requests: {requests}. Tool calls: {tool_calls}. Tokens: {input_tokens} in, {output_tokens} out.{cost}"
        ))
    }

    /// Writes `text` on lines of its own.
    pub fn notice(&mut self, text: &str) -> io::Result<()> {
        self.end_reply()?;
        write(&format!("{text}\n"))
    }

    fn glimpse(&mut self, text: &str) -> io::Result<()> {
        self.notice(&one_line(&excerpt(text, GLIMPSE)))
    }

    fn end_reply(&mut self) -> io::Result<()> {
        let reply = std::mem::take(&mut self.reply);
        if reply.is_empty() || reply.ends_with('\n') { Ok(()) } else { write("\n") }
    }
}

fn write(text: &str) -> io::Result<()> {
    let mut terminal = io::stdout().lock();
    terminal.write_all(printable(text).as_bytes())?;
    terminal.flush()
}

/// Keeps a call from posing as another, with line breaks.
fn one_line(text: &str) -> String {
    text.replace(['\n', '\t'], " ")
}
