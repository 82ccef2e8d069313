//! Calls for a model with no tool training: the tools are listed in its prompt.
//!
//! Such a model never starts a call by itself, so right after the user's message it picks a
//! function or none, under a grammar. From then on it writes freely. Asked to pick again, it would
//! go on through the list.

use std::fmt::Write;
use std::sync::Arc;

use serde_json::{Value, json};

use super::grounding::Fit;
use super::{Turn, grounding, transcript};
use crate::decode::calls::read_calls;
use crate::decode::{parse_whole, unfenced};
use crate::model::{Answer, Finish, Request, Response, ToolSpec};
use crate::schema::dialect::GRAMMAR;
use crate::schema::{self, Object, describe};
use crate::{AnyModel, Content, Error, Message};

pub(super) const NO_CALL: &str = "Reply to the user.";
pub(super) const PICK_AGAIN: &str = "Not run yet, since it may not be what the user asks for: ";
/// Under the key `name`, small models try to name the thing that they are asked about.
const FUNCTION: &str = "function";
const ARGUMENTS: &str = "arguments";

pub(super) async fn turn(model: &AnyModel, turn: &Turn<'_>) -> Result<Response, Error> {
    let mut none = String::from("chat");
    while turn.functions.iter().any(|function| function.name() == none) {
        none.push('_');
    }
    // Such a model leans to a place in the list, so a doubtful pick is made again with it reversed.
    let first_pick = turn.note().and_then(|note| note.strip_prefix(PICK_AGAIN));
    let is_second_pick = first_pick.is_some();
    let mut functions = turn.functions.clone();
    if is_second_pick {
        functions.reverse();
    }
    let listing =
        format!("{}\n\n{none}: Replies to the user without doing anything.", listing(&functions));
    let is_first_pick = turn.since_prompt().is_empty();
    if !is_first_pick && !is_second_pick {
        return write_freely(model, turn, &listing).await;
    }
    let question = "Which function does what the user asks for?";
    let choices = choice_schema(&turn.functions, vec![call_schema(&none, None)]);
    let mut response = pick(model, turn, &listing, question, choices).await?;
    let text = response.answer();
    let is_none = parse_whole(&text)
        .is_some_and(|choice| choice.get(FUNCTION).and_then(|name| name.as_str()) == Some(&none));
    let is_runaway = response.finish == Finish::Length && grounding::ends_in_invention(&text, turn);
    let doubt = response.calls().find_map(|call| {
        let is_sound = !grounding::acts_on_question(call, turn)
            && !grounding::is_unordered(call, turn)
            && match grounding::fit(call, turn) {
                Fit::Better => true,
                Fit::Open => first_pick == Some(&call.name),
                Fit::Worse => false,
            };
        match grounding::is_about_prompt(call, turn) {
            true if is_sound => None,
            true if is_first_pick => Some(format!("{PICK_AGAIN}{}", call.name)),
            _ => Some(NO_CALL.to_owned()),
        }
    });
    if let Some(note) = doubt.or_else(|| (is_none || is_runaway).then(|| NO_CALL.to_owned())) {
        response.parts.clear();
        response.finish = Finish::SentBack(note);
    }
    grounding::check_calls(&mut response, turn);
    Ok(response)
}

/// The model has passed over a tool that the user requires, so it now has only those to pick from.
pub(super) async fn required_call(
    model: &AnyModel,
    turn: &Turn<'_>,
    names: &[String],
) -> Result<Response, Error> {
    let is_required = |function: &&Arc<ToolSpec>| names.iter().any(|name| name == function.name());
    let required: Vec<_> = turn.functions.iter().filter(is_required).cloned().collect();
    let mut response =
        pick(model, turn, &listing(&required), "", choice_schema(&required, Vec::new())).await?;
    grounding::check_calls(&mut response, turn);
    Ok(response)
}

async fn pick(
    model: &AnyModel,
    turn: &Turn<'_>,
    listing: &str,
    question: &str,
    choices: Value,
) -> Result<Response, Error> {
    let ask = format!("{question} {}", how_to_call("Reply with a JSON object"));
    let messages = conversation(turn, ask.trim_start());
    let instructions = with_instructions(turn.request, listing);
    let spec = Arc::new(ToolSpec::normal("reply".into(), String::new(), choices));
    let request =
        text_request(turn.request, &instructions, &messages).with_answer(Answer::Enforced(&spec));
    let mut response = model.request(request.without_sink()).await?;
    read_call(&mut response, &turn.functions);
    Ok(response)
}

async fn write_freely(model: &AnyModel, turn: &Turn<'_>, listing: &str) -> Result<Response, Error> {
    let messages =
        conversation(turn, "Reply to the user in plain sentences, unless another call is needed.");
    let instructions = with_instructions(
        turn.request,
        &format!("{listing}\n\n{}", how_to_call("To call a function, write JSON")),
    );
    // Only the whole reply shows whether it is a call.
    let mut response =
        model.request(text_request(turn.request, &instructions, &messages).without_sink()).await?;
    let as_text = response.clone();
    read_call(&mut response, &turn.functions);
    if response.calls().any(|call| super::super::text_calls::is_shown(&call.name, &turn.request)) {
        return Ok(as_text);
    }
    grounding::check_calls(&mut response, turn);
    Ok(response)
}

pub(super) fn how_to_call(start: &str) -> String {
    format!("{start} with \"{FUNCTION}\" and \"{ARGUMENTS}\".")
}

pub(super) fn listing(functions: &[Arc<ToolSpec>]) -> String {
    let mut listing = String::from("You can call these functions:");
    for function in functions {
        let fields = describe::fields(function.schema());
        let _ = write!(listing, "\n\n{}: {}{fields}", function.name(), function.description());
    }
    listing
}

/// The user's last message in quotation marks, what has happened since, and then `ask`.
fn conversation(turn: &Turn<'_>, ask: &str) -> Vec<Message> {
    let mut messages = turn.request.messages().to_vec();
    if let Some(Message::User { content }) =
        messages.iter_mut().rfind(|message| matches!(message, Message::User { .. }))
        && let Some(Content::Text(text)) = content.first_mut()
    {
        *text = format!("The user says: \"{text}\"");
    }
    let mut messages = transcript::folded(&messages);
    transcript::add_text(&mut messages, ask.to_owned());
    messages
}

pub(super) fn with_instructions(request: Request<'_>, more: &str) -> String {
    [request.instructions(), more].join("\n\n").trim().to_owned()
}

pub(super) fn text_request<'a>(
    request: Request<'a>,
    instructions: &'a str,
    messages: &'a [Message],
) -> Request<'a> {
    request
        .with_instructions(instructions)
        .with_messages(messages)
        .with_tools(&[])
        .with_answer(Answer::Text)
}

/// One call of one of `functions`, or one of the `others`.
pub(super) fn choice_schema(functions: &[Arc<ToolSpec>], others: Vec<Value>) -> Value {
    let mut definitions = Object::new();
    let calls = functions.iter().enumerate().map(|(index, function)| {
        let mut arguments = GRAMMAR.rewrite(function.schema());
        // Two tools may define different types under one name.
        prefix_references(&mut arguments, index);
        let own = schema::take_definitions(&mut arguments);
        definitions.extend(
            own.into_iter().map(|(name, definition)| (format!("t{index}{name}"), definition)),
        );
        call_schema(function.name(), Some(arguments))
    });
    let choices: Vec<_> = calls.chain(others).collect();
    schema::with_definitions(json!({"anyOf": choices}), definitions)
}

fn call_schema(name: &str, arguments: Option<Value>) -> Value {
    let mut fields =
        Object::from_iter([(FUNCTION.to_owned(), json!({"type": "string", "enum": [name]}))]);
    fields.extend(arguments.map(|arguments| (ARGUMENTS.to_owned(), arguments)));
    closed_object(fields)
}

pub(super) fn closed_object(fields: Object) -> Value {
    let required: Vec<_> = fields.keys().collect();
    json!({"type": "object", "properties": fields, "required": required, "additionalProperties": false})
}

fn prefix_references(schema: &mut Value, index: usize) {
    let Value::Object(schema) = schema else { return };
    if let Some(Value::String(target)) = schema.get_mut("$ref") {
        *target = target.replacen("#/$defs/", &format!("#/$defs/t{index}"), 1);
    }
    schema::children(schema).for_each(|child| prefix_references(child, index));
}

/// Turns a reply that is nothing but calls of `functions` into those calls.
pub(super) fn read_call(response: &mut Response, functions: &[Arc<ToolSpec>]) {
    let text = response.answer();
    let Some((calls, "")) =
        read_calls(unfenced(&text), functions).filter(|_| response.finish == Finish::Stop)
    else {
        return;
    };
    let mut names = calls.iter().filter_map(|part| part.as_call()).map(|call| &call.name);
    if names.all(|name| functions.iter().any(|function| function.name() == name)) {
        response.parts.retain(|part| part.as_text().is_none());
        response.parts.extend(calls);
    }
}
