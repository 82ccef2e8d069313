//! Asks for the typed output under its schema, with a way to say that there is none.

use std::sync::Arc;
use std::task::{Context, Poll};

use serde_json::{Value, json};

use super::grounding::Invented;
use super::{ASK_FOR_OUTPUT, Turn, grounding, listed, transcript};
use crate::decode::{Json, parse_whole};
use crate::model::{Answer, Delta, Finish, Response, Sink, ToolSpec};
use crate::schema::dialect::GRAMMAR;
use crate::schema::{self, Object, describe, is_required, list, properties};
use crate::text::quote;
use crate::{AnyModel, Error, Message, Part};

const SET_TO_NULL: &str = "Not stated, so must be null: ";

/// Whether the layer wrote this note in order to get the output next.
pub(super) fn is_own_note(note: &str) -> bool {
    note == ASK_FOR_OUTPUT || note.starts_with(SET_TO_NULL)
}

pub(super) async fn turn(
    model: &AnyModel,
    turn: &Turn<'_>,
    is_small: bool,
) -> Result<Response, Error> {
    let give_up = give_up_key(&turn.outputs);
    let (instructions, messages) = prompt(turn, &give_up);
    let mut schema = reply_schema(&turn.outputs, &give_up);
    if let Some(note) = turn.note().filter(|note| note.starts_with(SET_TO_NULL)) {
        let notes =
            turn.since_prompt().iter().filter(|message| message.as_text().starts_with(SET_TO_NULL));
        require_null(&mut schema, note, notes.count() > 1);
    }
    let spec = Arc::new(ToolSpec::normal("reply".into(), String::new(), schema));
    let request = listed::text_request(turn.request, &instructions, &messages)
        .with_answer(Answer::Enforced(&spec));
    let relay = request.sink().map(|sink| AsArguments { sink, name: turn.outputs[0].name() });
    let request = match (&turn.outputs[..], &relay) {
        ([_], _) if turn.wants_json_text() => request,
        ([_], Some(relay)) => request.with_sink(relay),
        _ => request.without_sink(),
    };
    let mut response = model.request(request).await?;
    let text = response.answer();
    let Some(value) = parse_whole(&text).filter(|_| response.finish == Finish::Stop) else {
        return Ok(response);
    };
    if let [(key, Json::String(reason))] = value.entries()
        && *key == give_up
    {
        return Ok(response.with_finish(Finish::NoAnswer(reason.to_string())));
    }
    let [output] = &turn.outputs[..] else {
        listed::read_call(&mut response, &turn.outputs);
        return Ok(response);
    };
    if let Some(finish) = is_small.then(|| check(&value, output, turn)).flatten() {
        return Ok(response.with_finish(finish));
    }
    if !turn.wants_json_text() && value != Json::Null {
        response.parts.retain(|part| part.as_text().is_none());
        response.parts.push(Part::call(output.name(), &text));
    }
    Ok(response)
}

/// How the reply ends if a small model has made up a part of the output.
fn check(value: &Json<'_>, output: &ToolSpec, turn: &Turn<'_>) -> Option<Finish> {
    let invented = grounding::in_output(value, output, turn);
    if let Some(field) = invented.iter().find(|field| field.is_required) {
        return Some(Finish::NoAnswer(format!(
            "it has no facts for `{}`, and made the value up",
            field.name
        )));
    }
    // The model may have worked a value out, so one that it repeats when asked stands.
    let is_repeated = |field: &Invented| {
        let earlier = turn.since_prompt().iter().map(Message::as_text);
        let mut replies = earlier.filter_map(|text| Some(parse_whole(&text)?.to_string()));
        let entry = format!("{}:{}", quote(&field.name), field.value);
        turn.note().is_some_and(|note| note.starts_with(SET_TO_NULL))
            && replies.any(|reply| reply.contains(&entry))
    };
    let doubted = invented.iter().filter(|field| field.is_object || !is_repeated(field));
    let nulls: Vec<_> = doubted.map(|field| format!("{}: null", quote(&field.name))).collect();
    (!nulls.is_empty()).then(|| Finish::SentBack(format!("{SET_TO_NULL}{}", nulls.join(", "))))
}

fn prompt(turn: &Turn<'_>, give_up: &str) -> (String, Vec<Message>) {
    let mut ask = match &turn.outputs[..] {
        [only] => format!("a JSON object with these fields:{}", describe::fields(only.schema())),
        several => format!("{} {}", listed::how_to_call("a JSON object"), listed::listing(several)),
    };
    if turn.outputs.iter().any(|output| has_optional_field(output.schema())) {
        ask += "\n\nUse null for any optional field that is not stated.";
    }
    let mut messages = transcript::folded(turn.request.messages());
    if turn.functions.is_empty() {
        let mut rule = format!("Reply with {ask}");
        // A choice makes nothing up, and a model that is told of the way out takes it for one more
        // choice.
        if !turn.outputs.iter().all(|output| is_choice(output.schema())) {
            rule +=
                &format!("\n\nOnly if the task is impossible, reply {{\"{give_up}\": \"why\"}}.");
        }
        return (listed::with_instructions(turn.request, &rule), messages);
    }
    // Told of the way out right after its facts, a small model takes it half of the time.
    if turn.has_failed() || !turn.has_returned() {
        ask += &format!(
            "\n\nIf you do not have the answer, reply with a JSON object with the field \"{give_up}\" instead."
        );
    }
    if turn.note() == Some(ASK_FOR_OUTPUT) {
        transcript::add_text(&mut messages, format!("Now give the answer as {ask}"));
    }
    (turn.request.instructions().to_owned(), messages)
}

/// A key that no output has.
fn give_up_key(outputs: &[Arc<ToolSpec>]) -> String {
    let mut key = String::from("error");
    while outputs.iter().any(|output| output.schema()["properties"].get(&key).is_some()) {
        key.insert_str(0, "fatal_");
    }
    key
}

fn reply_schema(outputs: &[Arc<ToolSpec>], give_up: &str) -> Value {
    let way_out =
        listed::closed_object(Object::from_iter([(give_up.to_owned(), json!({"type": "string"}))]));
    let [only] = outputs else { return listed::choice_schema(outputs, vec![way_out]) };
    let mut output = GRAMMAR.rewrite(only.schema());
    allow_null(&mut output);
    let definitions = schema::take_definitions(&mut output);
    schema::with_definitions(json!({"anyOf": [output, way_out]}), definitions)
}

/// A model that has written an optional field's key needs a way to leave it empty. The decoder
/// reads null as absent.
fn allow_null(schema: &mut Value) {
    let required = list(schema, "required").to_vec();
    let Value::Object(schema) = schema else { return };
    schema::children(schema).for_each(allow_null);
    for (name, field) in
        schema.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten()
    {
        if !required.contains(&name.as_str().into()) && !schema::is_nullable(field) {
            *field = json!({"anyOf": [field.take(), {"type": "null"}]});
        }
    }
}

/// Left the choice, a model writes the same made-up address again. A single value is left to it until
/// it has made up a second one.
fn require_null(schema: &mut Value, note: &str, is_asked_again: bool) {
    let Value::Object(schema) = schema else { return };
    // The same field of a list's other items may be stated.
    let is_asked_again = is_asked_again && !schema.contains_key("items");
    schema::children(schema).for_each(|child| require_null(child, note, is_asked_again));
    for (name, field) in
        schema.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten()
    {
        let is_object = std::iter::once(&*field)
            .chain(list(field, "anyOf"))
            .any(|arm| properties(arm).next().is_some());
        if (is_object || is_asked_again)
            && schema::is_nullable(field)
            && note.contains(&format!("{}: null", quote(name)))
        {
            *field = json!({"type": "null"});
        }
    }
}

/// Whether a value is only picked from what the schema lists.
fn is_choice(schema: &Value) -> bool {
    match schema["type"].as_str() {
        Some("object") => properties(schema).all(|(_, field)| is_choice(field)),
        Some("array") => is_choice(&schema["items"]),
        Some("boolean") => true,
        _ => schema.get("enum").is_some(),
    }
}

fn has_optional_field(schema: &Value) -> bool {
    let mut inner = list(schema, "anyOf").iter().chain(schema.get("items"));
    properties(schema).any(|(name, field)| !is_required(schema, name) || has_optional_field(field))
        || inner.any(has_optional_field)
}

/// Streams the reply's text as the arguments of the output tool.
struct AsArguments<'a> {
    sink: &'a dyn Sink,
    name: &'a str,
}

impl Sink for AsArguments<'_> {
    fn send(&self, delta: Delta<'_>) {
        self.sink.send(match delta {
            Delta::Text(json) => Delta::Arguments { call: 0, name: self.name, json },
            other => other,
        });
    }

    fn poll_ready(&self, context: &mut Context<'_>) -> Poll<()> {
        self.sink.poll_ready(context)
    }
}
