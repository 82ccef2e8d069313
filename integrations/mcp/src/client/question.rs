//! A server's questions, as pauses of the run.

use std::collections::BTreeMap;

use rmcp::ServiceError;
use rmcp::model::{ElicitRequestParams, InputRequest, InputRequiredResult, InputResponses};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use typed_agent::{RunContext, ToolError};

use crate::extension;

/// What a server wants to know before it goes on with a call. It is stored with the pause.
#[derive(Serialize, Deserialize)]
pub(super) struct Round {
    pub questions: BTreeMap<String, Question>,
    pub continuation: Continuation,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Continuation {
    /// The request has ended. A new one carries the answers and this state.
    State(Option<String>),
    /// The request is still open, under this id in `Parked`.
    Parked(String),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Question {
    text: String,
    schema: Value,
    /// Whether `schema` is that of the tool's own type, and not of a form.
    is_typed: bool,
}

impl Question {
    /// `None` for anything but a form.
    pub fn new(request: ElicitRequestParams, typed: Option<&Value>) -> Option<Self> {
        let ElicitRequestParams::FormElicitationParams { meta, message, requested_schema } =
            request
        else {
            return None;
        };
        let typed = typed.or(meta.as_ref().and_then(|meta| meta.get(extension::ANSWER_SCHEMA)));
        let schema = typed.cloned().unwrap_or_else(|| json!(requested_schema));
        Some(Self { text: message, schema, is_typed: typed.is_some() })
    }

    fn ask(&self, ctx: &RunContext) -> Result<Value, ToolError> {
        let mut answer = ctx.ask_with_schema(&self.text, self.schema.clone())?;
        if self.is_typed {
            let meta = extension::meta(extension::ANSWER, answer);
            return Ok(json!({"action": "accept", "content": {}, "_meta": meta}));
        }
        // A form has no null: a field is filled in or left out.
        if let Some(fields) = answer.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
            // The protocol has the client fill in the form's defaults.
            for (name, field) in self.schema["properties"].as_object().into_iter().flatten() {
                if let Some(default) = field.get("default") {
                    fields.entry(name).or_insert_with(|| default.clone());
                }
            }
        }
        Ok(json!({"action": "accept", "content": answer}))
    }
}

impl Round {
    /// Fails if the server asks for what this client never offers, such as sampling.
    pub fn new(result: InputRequiredResult) -> Result<Self, ServiceError> {
        let requests = result.input_requests.into_iter().flatten();
        let questions = requests.map(|(key, request)| {
            let InputRequest::Elicitation(request) = request else { return None };
            let meta = request.extensions.get::<rmcp::model::RequestMetaObject>();
            let typed = meta.and_then(|meta| meta.get(extension::ANSWER_SCHEMA));
            Some((key, Question::new(request.params, typed)?))
        });
        let questions = questions.collect::<Option<_>>().ok_or(ServiceError::UnexpectedResponse)?;
        Ok(Self { questions, continuation: Continuation::State(result.request_state) })
    }

    pub fn is_empty(&self) -> bool {
        self.questions.is_empty()
    }

    /// Pauses on the first question that has no answer yet.
    pub fn ask(&self, ctx: &RunContext) -> Result<InputResponses, ToolError> {
        let answers = self.questions.iter();
        answers.map(|(key, question)| Ok((key.clone(), question.ask(ctx)?))).collect()
    }
}
