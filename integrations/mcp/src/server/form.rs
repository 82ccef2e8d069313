//! A question as one of MCP's forms, which hold only a flat object of simple fields.

use heck::ToSnakeCase;
use rmcp::model::{
    ElicitRequestParams, ElicitResult, ElicitationSchema, JsonObject, PrimitiveSchemaDefinition,
};
use serde_json::{Value, json};
use typed_agent::model::ToolSpec;
use typed_agent::run::Question;

use crate::extension;

/// The one field of a form whose answer is not a flat object.
const ANSWER: &str = "answer";
const FORMATS: [&str; 4] = ["email", "uri", "date", "date-time"];

pub(super) struct Form<'a> {
    question: &'a Question,
    schema: ElicitationSchema,
    is_wrapped: bool,
}

impl<'a> Form<'a> {
    pub fn new(question: &'a Question) -> Self {
        // The normal form has its references inlined, and its enums as lists.
        let normal = ToolSpec::new(ANSWER, "", &question.schema);
        let normal = normal.as_ref().map_or(&question.schema, ToolSpec::schema);
        let flat = flat(normal);
        let is_wrapped = flat.is_none();
        Self { question, schema: flat.unwrap_or_else(|| wrapped(normal)), is_wrapped }
    }

    /// What the client files its reply under: the name of the answer's type.
    pub fn key(&self) -> String {
        let name = self.question.schema["title"].as_str().filter(|_| !self.is_wrapped);
        name.unwrap_or(ANSWER).to_snake_case()
    }

    pub fn request(&self) -> ElicitRequestParams {
        let Question { text, problem, schema, .. } = self.question;
        let message = match problem {
            Some(problem) => format!("{text}\n\nThe last answer did not fit:\n{problem}"),
            None => text.clone(),
        };
        ElicitRequestParams::FormElicitationParams {
            meta: Some(extension::meta(extension::ANSWER_SCHEMA, schema.clone()).into()),
            message,
            requested_schema: self.schema.clone(),
        }
    }

    pub fn answer(&self, reply: ElicitResult) -> Value {
        if let Some(answer) = reply.meta.as_ref().and_then(|meta| meta.get(extension::ANSWER)) {
            return answer.clone();
        }
        let content = reply.content.unwrap_or_else(|| json!({}));
        if self.is_wrapped { content[ANSWER].clone() } else { content }
    }
}

/// `None` unless each of the object's fields is simple.
fn flat(schema: &Value) -> Option<ElicitationSchema> {
    if schema["type"] != "object" || schema["additionalProperties"].is_object() {
        return None;
    }
    let fields = schema["properties"].as_object()?.iter();
    let fields = fields.map(|(name, schema)| Some((name.clone(), field(schema)?)));
    form(fields.collect::<Option<_>>()?, schema.get("required").cloned())
}

/// One field: of the answer's own type if that is simple, and else of text for its JSON.
fn wrapped(schema: &Value) -> ElicitationSchema {
    let field = field(schema).unwrap_or_else(
        || json!({"type": "string", "description": format!("JSON that follows this schema: {schema}")}),
    );
    let required = (!is_nullable(schema)).then(|| json!([ANSWER]));
    form([(ANSWER.to_owned(), field)].into_iter().collect(), required)
        .unwrap_or_else(|| ElicitationSchema::new(Default::default()))
}

fn form(fields: JsonObject, required: Option<Value>) -> Option<ElicitationSchema> {
    let required = required.unwrap_or_else(|| json!([]));
    serde_json::from_value(json!({"type": "object", "properties": fields, "required": required}))
        .ok()
}

fn is_nullable(schema: &Value) -> bool {
    let list = |keyword| schema[keyword].as_array().into_iter().flatten();
    list("type").any(|name| name == "null") || list("anyOf").any(|it| it["type"] == "null")
}

/// A value's schema as a form's field, if it can be one. What a field cannot say is left out, and
/// still checked when the answer comes.
pub(super) fn field(schema: &Value) -> Option<Value> {
    let mut field = without_null(schema)?;
    field.retain(|keyword, value| match keyword.as_str() {
        "type" | "description" | "default" | "enum" | "items" => !value.is_null(),
        "minimum" | "maximum" | "minLength" | "maxLength" | "minItems" | "maxItems" => true,
        "format" => FORMATS.iter().any(|format| value == format),
        _ => false,
    });
    if let Some(items) = field.get_mut("items") {
        *items = json!({"type": "string", "enum": items.get("enum")?});
    }
    let field = Value::Object(field);
    serde_json::from_value::<PrimitiveSchemaDefinition>(field.clone()).is_ok().then_some(field)
}

/// A form leaves a field out where JSON has a null.
fn without_null(schema: &Value) -> Option<JsonObject> {
    fn only<'a>(mut values: impl Iterator<Item = &'a Value>) -> Option<Value> {
        values.next().filter(|_| values.next().is_none()).cloned()
    }
    let mut field = schema.as_object()?.clone();
    if let Some(Value::Array(variants)) = field.remove("anyOf") {
        let variant = only(variants.iter().filter(|variant| variant["type"] != "null"))?;
        field = variant.as_object()?.clone().into_iter().chain(field).collect();
    }
    if let Some(Value::Array(names)) = field.get("type") {
        field.insert("type".into(), only(names.iter().filter(|name| *name != "null"))?);
    }
    if let Some(Value::Array(values)) = field.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    Some(field)
}
