//! A tool or a step asks a person, and the run pauses until there is a typed answer.

use std::sync::{Arc, Mutex};

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Cause, Signal};
use crate::decode::Decoder;
use crate::schema::{normalize, schema_of};
use crate::text::quote;
use crate::{RunContext, ToolError, lock};

/// What a paused call wants to know from a person.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Question {
    /// The words to show.
    pub text: String,
    /// The JSON Schema of the answer.
    pub schema: Value,
    /// Why the last answer was refused, if it fitted the schema and yet not the type.
    pub problem: Option<String>,
    /// What the call has [noted](ToolError::noting) for itself, by key. It is empty in a
    /// [`PendingCall`](crate::run::PendingCall), which people are shown.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<(String, Value)>,
}

impl Question {
    fn new(text: String, schema: Value) -> Self {
        Self { text, schema, problem: None, notes: Vec::new() }
    }

    /// The answer as [`supply`](crate::RunState::supply) would take it, or why it does not fit.
    pub fn check(&self, answer: &Value) -> Result<Value, String> {
        if self.schema["type"] == "string" && !answer.is_string() {
            return Err("the answer must be text".into());
        }
        let text = answer.as_str().map_or_else(|| answer.to_string(), str::to_owned);
        serde_json::from_str(&self.read(&text)?).map_err(|error| error.to_string())
    }

    /// The clean JSON of an answer, which may be bare text where the schema takes a string.
    pub(crate) fn read(&self, answer: &str) -> Result<String, String> {
        let decoder = Decoder::new(&normalize(&self.schema)?, Some(Arc::new(self.schema.clone())))?;
        let read = |text: &str| {
            let mut clean = String::new();
            let mut keep = |json: &str| {
                json.clone_into(&mut clean);
                Ok(())
            };
            decoder.read(text, &mut keep).map_err(|invalid| invalid.to_string())?;
            Ok(clean)
        };
        let as_text = quote(answer);
        // Quotes can be a part of free text, but not of a choice or a date.
        let has_form = ["enum", "const", "format"].iter().any(|key| self.schema.get(key).is_some());
        let is_quoted = serde_json::from_str::<String>(answer).is_ok();
        let is_only_text = self.schema["type"] == "string" && !(has_form && is_quoted);
        let is_json = serde_json::from_str::<serde::de::IgnoredAny>(answer).is_ok();
        match decoder.validate(&as_text) {
            Ok(()) if is_only_text || !is_json => Ok(as_text),
            Ok(()) if decoder.validate(answer).is_err() => Ok(as_text),
            _ if is_only_text => read(&as_text),
            _ => read(answer),
        }
    }
}

impl ToolError {
    /// If this is a question, stores `value` with the pause, for [`RunContext::recall`] to give when
    /// the call runs again. So a tool that had to start something before it could ask need not start
    /// it twice. `key` must be no question's text.
    #[must_use]
    pub fn noting(mut self, key: impl Into<String>, value: Value) -> Self {
        if let Cause::Signal(Signal::Asked(question)) = &mut self.0 {
            question.notes.push((key.into(), value));
        }
        self
    }
}

impl<D: ?Sized> RunContext<D> {
    /// Pauses the run until a person has [supplied](crate::RunState::supply) a `T`. Return the error
    /// with `?`.
    ///
    /// The tool or step then runs again from its start, and this gives the answer to the question of
    /// the same text. So ask before any side effect.
    ///
    /// ```
    /// # use typed_agent::{RunContext, ToolError};
    /// /// Books a table.
    /// #[typed_agent::tool]
    /// fn book(ctx: RunContext, day: &str) -> Result<String, ToolError> {
    ///     let guests: u8 = ctx.ask(format!("How many guests on {day}?"))?;
    ///     Ok(format!("Booked for {guests}."))
    /// }
    /// ```
    pub fn ask<T: DeserializeOwned + JsonSchema>(
        &self,
        question: impl Into<String>,
    ) -> Result<T, ToolError> {
        let schema = schema_of::<T>().to_value();
        let decoder = Decoder::new(&normalize(&schema)?, None)?;
        let mut question = Question::new(question.into(), schema);
        while let Some(answer) = self.take_answer(&question.text) {
            match decoder.decode(&answer) {
                Ok(value) => return Ok(value),
                Err(invalid) => question.problem = Some(invalid.to_string()),
            }
        }
        Err(ToolError::signal(Signal::Asked(Box::new(question))))
    }

    /// Like [`ask`](Self::ask), for an answer whose schema is known only at run time.
    pub fn ask_with_schema(
        &self,
        question: impl Into<String>,
        schema: Value,
    ) -> Result<Value, ToolError> {
        // With a schema that cannot be checked, no answer could ever end the pause.
        Decoder::new(&normalize(&schema)?, Some(Arc::new(schema.clone())))?;
        let question = Question::new(question.into(), schema);
        match self.take_answer(&question.text) {
            Some(answer) => Ok(serde_json::from_str(&answer)?),
            None => Err(ToolError::signal(Signal::Asked(Box::new(question)))),
        }
    }

    /// The same context, with the answer to a question: for a test, or for code that
    /// [calls a tool](crate::Tool::call) itself and has its own way to ask.
    #[must_use]
    pub fn answered(mut self, question: impl Into<String>, answer: Value) -> Self {
        let position = Arc::make_mut(&mut self.position);
        let mut answers = position.answers.as_deref().map(|known| lock(known).clone());
        answers.get_or_insert_default().push((question.into(), answer.to_string()));
        position.answers = answers.map(|answers| Arc::new(Mutex::new(answers)));
        self
    }

    /// The next value that was [noted](ToolError::noting), or [given](Self::answered), under `key`.
    /// Like an answer, each comes once in an attempt.
    pub fn recall(&self, key: &str) -> Option<Value> {
        serde_json::from_str(&self.take_answer(key)?).ok()
    }

    /// Each answer is given once, so a loop that asks again pauses again.
    fn take_answer(&self, question: &str) -> Option<String> {
        let mut answers = lock(self.position.answers.as_ref()?);
        let index = answers.iter().position(|(asked, _)| asked == question)?;
        Some(answers.remove(index).1)
    }
}
