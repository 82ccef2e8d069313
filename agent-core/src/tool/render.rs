//! Turns what a tool returns into what the model reads.

use std::any::Any;
use std::collections::VecDeque;
use std::io;

use serde::Serialize;

use super::ToolError;
use crate::ToolOutput;
use crate::walk::{Observer, walk};

/// What the model reads of a returned value: a string as it is, anything else as JSON.
pub fn render<T: Serialize + ?Sized>(value: &T) -> Result<String, ToolError> {
    rendered(value).map(|output| output.text)
}

pub fn rendered<T: Serialize + ?Sized>(value: &T) -> Result<ToolOutput, ToolError> {
    let mut json = serde_json::to_string(value)?;
    if json.contains("null") {
        let nulls = walk(value, Nulls::default())?;
        if nulls.0.iter().any(Option::is_some) {
            let mut named = Vec::new();
            value.serialize(&mut serde_json::Serializer::with_formatter(&mut named, nulls))?;
            json = String::from_utf8(named)?;
        }
    }
    Ok(match json.starts_with('"') {
        true => ToolOutput::text(serde_json::from_str::<String>(&json)?),
        false => ToolOutput { is_json: true, ..ToolOutput::text(json) },
    })
}

/// What a tool can return: a [`ToolOutput`], or any `Serialize` type.
#[diagnostic::on_unimplemented(
    message = "a tool cannot return `{Self}`",
    label = "the result goes to the model as JSON, so it needs `Serialize`",
    note = "put `#[derive(serde::Serialize)]` on your type"
)]
pub trait IntoToolOutput: 'static {
    /// What the model reads: a string as it is, and any other value as JSON.
    fn into_tool_output(self) -> Result<ToolOutput, ToolError>;
}

impl IntoToolOutput for ToolOutput {
    fn into_tool_output(self) -> Result<Self, ToolError> {
        Ok(self)
    }
}

#[diagnostic::do_not_recommend]
impl<T: Serialize + 'static> IntoToolOutput for T {
    fn into_tool_output(mut self) -> Result<ToolOutput, ToolError> {
        match (&mut self as &mut dyn Any).downcast_mut::<String>() {
            Some(text) => Ok(ToolOutput::text(std::mem::take(text))),
            None => rendered(&self),
        }
    }
}

/// What each `null` of a value's JSON stands for. serde_json writes one for NaN and infinity too,
/// which would read as "none".
#[derive(Default)]
struct Nulls(VecDeque<Option<f64>>);

impl Observer for Nulls {
    fn null(&mut self, number: Option<f64>) {
        self.0.push_back(number);
    }
}

impl serde_json::ser::Formatter for Nulls {
    fn write_null<W: io::Write + ?Sized>(&mut self, writer: &mut W) -> io::Result<()> {
        writer.write_all(match self.0.pop_front().flatten() {
            None => b"null",
            Some(f64::INFINITY) => b"\"Infinity\"",
            Some(f64::NEG_INFINITY) => b"\"-Infinity\"",
            Some(_) => b"\"NaN\"",
        })
    }
}
