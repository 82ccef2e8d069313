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
    let schema = schema_after_doubt(turn).unwrap_or_else(|| reply_schema(&turn.outputs, &give_up));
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
    // The model may have worked a value out, so it is asked only once.
    let nulls: Vec<_> =
        invented.iter().map(|field| format!("{}: null", quote(&field.name))).collect();
    let is_first_doubt = !nulls.is_empty() && doubted_reply(turn).is_none();
    is_first_doubt.then(|| Finish::SentBack(format!("{SET_TO_NULL}{}", nulls.join(", "))))
}

/// The reply that has just been sent back for its made-up values.
fn doubted_reply(turn: &Turn<'_>) -> Option<String> {
    turn.note().filter(|note| note.starts_with(SET_TO_NULL))?;
    Some(turn.since_prompt().iter().nth_back(1)?.text())
}

/// Holds the model to its last reply, but for the doubted values. Told that one field is not stated,
/// it would empty others too.
fn schema_after_doubt(turn: &Turn<'_>) -> Option<Value> {
    let reply = doubted_reply(turn)?;
    let reply = parse_whole(&reply)?;
    Some(same_again(&reply, &grounding::in_output(&reply, turn.outputs.first()?, turn)))
}

fn same_again(value: &Json<'_>, doubted: &[Invented]) -> Value {
    let field = |name: &str, value: &Json<'_>| {
        let is_this = |field: &&Invented| field.name == name && field.value == value.to_string();
        match doubted.iter().find(is_this) {
            None => same_again(value, doubted),
            Some(field) if field.may_be_worked_out => {
                json!({"anyOf": [same_again(value, &[]), {"type": "null"}]})
            }
            // Left the choice, a model writes the same made-up address again.
            Some(_) => json!({"type": "null"}),
        }
    };
    match value {
        Json::Object(entries) => listed::closed_object(
            entries.iter().map(|(name, value)| (name.to_string(), field(name, value))).collect(),
        ),
        Json::Array(items) if !items.is_empty() => {
            let items: Vec<_> = items.iter().map(|item| same_again(item, doubted)).collect();
            let count = items.len();
            json!({"type": "array", "prefixItems": items, "minItems": count, "maxItems": count})
        }
        // A grammar holds a number as a float.
        Json::Number(digits) if digits.len() > f64::DIGITS as usize => json!({"type": "number"}),
        plain => json!({"enum": [plain.to_string().parse::<Value>().unwrap_or_default()]}),
    }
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
    ask_for_every_field(&mut output);
    let definitions = schema::take_definitions(&mut output);
    schema::with_definitions(json!({"anyOf": [output, way_out]}), definitions)
}

/// Has the model write each optional field, with a value or null. Free to leave keys out, it skips
/// fields that were stated. The decoder reads null as absent.
fn ask_for_every_field(schema: &mut Value) {
    let required = list(schema, "required").to_vec();
    let Value::Object(schema) = schema else { return };
    schema::children(schema).for_each(ask_for_every_field);
    let Some(fields) = schema.get_mut("properties").and_then(Value::as_object_mut) else { return };
    for (name, field) in &mut *fields {
        if !required.contains(&name.as_str().into()) && !schema::is_nullable(field) {
            *field = json!({"anyOf": [field.take(), {"type": "null"}]});
        }
    }
    let names = fields.keys().cloned().collect();
    schema.insert("required".into(), names);
}

/// Whether a value is only picked from what the schema lists.
pub(super) fn is_choice(schema: &Value) -> bool {
    match schema["type"].as_str() {
        Some("object") => properties(schema).all(|(_, field)| is_choice(field)),
        Some("array") => is_choice(&schema["items"]),
        Some("boolean" | "null") => true,
        _ => match list(schema, "anyOf") {
            [] => schema.get("enum").is_some(),
            variants => variants.iter().all(is_choice),
        },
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
