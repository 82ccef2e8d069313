//! What the model may write in one constrained turn: as words, as a schema, and read back.
//!
//! The wording is measured on small models. Examples and skeletons make them worse, since they copy them.

use std::fmt::Write;
use std::sync::{Arc, LazyLock};

use serde_json::{Value, json};

use crate::decode::{Json, parse_prefix, unfenced, without_reasoning};
use crate::model::{Answer, Request, Response, ToolSpec};
use crate::output::{OUTPUT_TOOL, is_output_tool};
use crate::schema::dialect::GRAMMAR;
use crate::schema::{self, Object, describe};
use crate::{Message, Part, text_calls};

/// Under the key `name`, small models try to name the thing that they are asked about.
pub(super) const FUNCTION: &str = "function";
pub(super) const ARGUMENTS: &str = "arguments";
pub(super) const TEXT: &str = "text";

static TEXT_ANSWER: LazyLock<Arc<ToolSpec>> = LazyLock::new(|| {
    let schema = json!({"type": "object", "properties": {TEXT: {"type": "string"}}, "required": [TEXT]});
    Arc::new(ToolSpec::new(OUTPUT_TOOL.into(), "Gives your answer to the user.".into(), schema))
});

pub(super) struct Menu {
    pub choices: Vec<Arc<ToolSpec>>,
    pub ending: Ending,
}

/// What the run expects the output tool's call to become.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ending {
    Call,
    Json,
    Text,
}

impl Menu {
    /// `None` if the reply is free text.
    pub fn new(request: &Request<'_>) -> Option<Self> {
        let (output, ending) = match request.answer {
            Answer::Text if request.tools.is_empty() => return None,
            Answer::Text => (Some(&*TEXT_ANSWER), Ending::Text),
            Answer::Enforced(spec) | Answer::Described(spec) => (Some(spec), Ending::Json),
            Answer::Call => (None, Ending::Call),
        };
        let mut choices: Vec<_> = request.tools.iter().chain(output).cloned().collect();
        // A model that repeats an answered call would go on doing so. Without that tool, it moves on.
        let answered = request.messages.last().filter(|_| request.is_repeat).map_or(&[][..], Message::results);
        let is_fresh =
            |choice: &Arc<ToolSpec>| answered.iter().all(|result| result.is_error || result.name != choice.name());
        if choices.iter().any(is_fresh) {
            choices.retain(is_fresh);
        }
        if let Some(stuck) = refused_twice(request.messages)
            && choices.iter().any(|choice| choice.name() != stuck && !is_output_tool(choice.name()))
        {
            // It needs another tool, and must not answer in place of the one that it cannot get right.
            choices.retain(|choice| choice.name() != stuck && !is_output_tool(choice.name()));
        }
        Some(Self { choices, ending })
    }

    /// The output, if there is nothing else to choose. It is then written with no call around it.
    pub fn only_output(&self) -> Option<&ToolSpec> {
        match &self.choices[..] {
            [only] if is_output_tool(only.name()) && self.ending != Ending::Text => Some(only),
            _ => None,
        }
    }

    pub fn prompt(&self) -> String {
        if let Some(output) = self.only_output() {
            return format!("Reply with a JSON object with these fields:{}", describe::fields(output.schema()));
        }
        let mut prompt = String::from("You can call these functions:\n\n");
        for choice in &self.choices {
            let _ =
                write!(prompt, "{}: {}{}\n\n", choice.name(), choice.description(), describe::fields(choice.schema()));
        }
        prompt + &format!("Reply with one function call, as a JSON object with \"{FUNCTION}\" and \"{ARGUMENTS}\".")
    }

    /// What follows a tool's result, where the model attends to it most.
    pub fn reminder(&self, called: &[&str]) -> String {
        let names = self.choices.iter().map(|choice| choice.name());
        let uncalled: Vec<_> = names.filter(|name| !is_output_tool(name) && !called.contains(name)).collect();
        if !uncalled.is_empty() {
            return format!("\n\nIf facts are still missing, call {}. Do not guess them.", uncalled.join(" or "));
        }
        match &self.choices.iter().filter(|choice| is_output_tool(choice.name())).collect::<Vec<_>>()[..] {
            [output] if self.only_output().is_none() => format!(
                "\n\nNow call {} with these fields, unless you need another function:{}",
                output.name(),
                describe::fields(output.schema())
            ),
            _ => String::new(),
        }
    }

    pub fn schema(&self) -> Value {
        if let Some(output) = self.only_output() {
            return GRAMMAR.rewrite(output.schema());
        }
        let mut definitions = Object::new();
        let calls = self.choices.iter().enumerate().map(|(index, choice)| {
            let mut arguments = GRAMMAR.rewrite(choice.schema());
            // Two tools may define different types under one name.
            prefix_references(&mut arguments, index);
            let own = schema::take_definitions(&mut arguments);
            definitions.extend(own.into_iter().map(|(name, definition)| (format!("t{index}{name}"), definition)));
            let fields = json!({FUNCTION: {"type": "string", "enum": [choice.name()]}, ARGUMENTS: arguments});
            json!({"type": "object", "properties": fields, "required": [FUNCTION, ARGUMENTS], "additionalProperties": false})
        });
        let calls: Vec<_> = calls.collect();
        schema::with_definitions(json!({"anyOf": calls}), definitions)
    }

    /// Turns the reply's text into what the run asked for. Other text is left for the run to correct.
    pub fn read(&self, response: &mut Response) {
        let text = response.answer();
        let part = match (self.only_output(), self.ending) {
            _ if matches!(text.trim(), "" | "null") => None,
            // The server ignored the grammar. An empty reply gets a correction, where this text would pass as the answer.
            (None, Ending::Text) if text.trim_start().starts_with('{') => {
                self.read_call(&text).or(Some(Part::text("")))
            }
            (Some(output), Ending::Call) => Some(Part::call(output.name(), text)),
            (Some(_), _) => None,
            (None, _) => self.read_call(&text),
        };
        if let Some(part) = part {
            response.parts.retain(|part| part.as_text().is_none());
            response.parts.push(part);
        }
    }

    fn read_call(&self, text: &str) -> Option<Part> {
        let text = unfenced(without_reasoning(text)?);
        let (value, _) = parse_prefix(text).ok().filter(|(_, length)| *length == text.len())?;
        let part = text_calls::as_call(&value)?;
        let call = part.as_call()?;
        match self.ending {
            Ending::Json if call.name == OUTPUT_TOOL => Some(Part::text(&call.arguments)),
            Ending::Text if call.name == OUTPUT_TOOL => {
                value.get(ARGUMENTS)?.get(TEXT).and_then(Json::as_str).map(Part::text)
            }
            _ => Some(part),
        }
    }
}

/// The tool that has just refused the same call twice.
fn refused_twice(messages: &[Message]) -> Option<&str> {
    let [.., first, first_results, second, second_results] = messages else { return None };
    let (first, second) = (first.calls().next()?, second.calls().next()?);
    let are_refused = first_results.results().iter().chain(second_results.results()).all(|result| result.is_error);
    (are_refused && super::is_same(first, second) && !is_output_tool(&first.name)).then_some(&first.name)
}

fn prefix_references(schema: &mut Value, index: usize) {
    let Value::Object(schema) = schema else { return };
    if let Some(Value::String(target)) = schema.get_mut("$ref") {
        *target = target.replacen("#/$defs/", &format!("#/$defs/t{index}"), 1);
    }
    schema::children(schema).for_each(|child| prefix_references(child, index));
}
