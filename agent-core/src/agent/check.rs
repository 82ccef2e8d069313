//! Decodes and validates the output in the last reply.

use super::call::outcome_of;
use super::definition::{AnyOutput, Definition};
use super::driver::Driver;
use crate::decode::Invalid;
use crate::decode::calls::read_output_calls;
use crate::message::or_empty_object;
use crate::model::is_output_tool;
use crate::output::Output;
use crate::run::{CallOutcome, Record};
use crate::text::quote;
use crate::tool::guarded;
use crate::{Error, ErrorKind, Message, OutputMode, Part, ToolOutput};

impl Driver {
    pub(super) async fn check(&mut self) -> Result<Option<AnyOutput>, Error> {
        let (output, outcome) = match self.judge().await? {
            Ok(output) => (Some(output), CallOutcome::Returned(ToolOutput::default())),
            Err(outcome) => (None, outcome),
        };
        self.commit(Record::Checked(outcome)).await?;
        Ok(output)
    }

    /// The output of a run that had finished before it was resumed.
    pub(super) async fn recheck(&mut self) -> Result<AnyOutput, Error> {
        self.judge().await?.map_err(|outcome| {
            let reason = outcome.correction().unwrap_or_default();
            Error::config(format!("this agent does not accept the output that the run finished with: {reason}"))
        })
    }

    async fn judge(&mut self) -> Result<Result<AnyOutput, CallOutcome>, Error> {
        let reply = self.state.last_reply().ok_or_else(|| Error::config("the run has no reply to check"))?;
        let blueprint = self.blueprint.clone();
        let definition = &blueprint.definition;
        let returned = match definition.ending_tools.is_empty() {
            true => Vec::new(),
            false => self.state.returned_outputs(|name| definition.ending_tools.contains(name)),
        };
        let read = match (&returned[..], &blueprint.output) {
            ([], None) => read_text(reply).map(|text| Box::new(text) as AnyOutput),
            ([], Some(output)) => match &definition.from_text {
                Some(from_text) if reply.calls().next().is_none() => read_text(reply).map(from_text),
                _ => self.read_value(output, reply),
            },
            ([only], _) => return self.validate(read_returned(only, definition)?).await,
            _ => Err("Only one call can give the answer.".into()),
        };
        match read {
            Ok(output) => self.validate(output).await,
            Err(correction) => Ok(Err(CallOutcome::Malformed(correction))),
        }
    }

    async fn validate(&mut self, mut output: AnyOutput) -> Result<Result<AnyOutput, CallOutcome>, Error> {
        let blueprint = self.blueprint.clone();
        for validator in &blueprint.definition.validators {
            let ctx = self.context();
            output = match guarded(async { validator(ctx, output).await }).await {
                Ok(output) => output,
                Err(error) => {
                    // A validator that refuses the output always costs a retry, so that the run ends.
                    let retry = outcome_of(&error).and_then(|outcome| match outcome {
                        CallOutcome::Failed(reason) => Some(CallOutcome::Retry(reason)),
                        other => other.correction().is_some().then_some(other),
                    });
                    return retry.map(Err).ok_or_else(|| error.into_run_error(ErrorKind::Callback, "a validator"));
                }
            };
        }
        Ok(Ok(output))
    }

    fn read_value(&self, output: &Output, reply: &Message) -> Result<AnyOutput, String> {
        let text = reply.as_text();
        let written =
            reply.calls().next().is_none().then(|| read_output_calls(&text, &self.blueprint.offer.specs)).flatten();
        let written = written.iter().flatten().filter_map(Part::as_call);
        let calls = reply.calls().chain(written).filter(|call| is_output_tool(&call.name));
        let mut candidates: Vec<_> = calls.map(|call| (Some(&*call.name), or_empty_object(&call.arguments))).collect();
        if candidates.is_empty() {
            candidates.push((None, &text));
        }
        let advise = |invalid: Invalid| match self.mode {
            Some(OutputMode::Tool) => {
                format!("The answer is invalid:\n{invalid}\nFix this and call {}.", output.names())
            }
            _ => format!("The answer is invalid:\n{invalid}\nFix this and reply with the JSON alone."),
        };
        let (mut value, mut readings) = (None, Vec::new());
        for (name, text) in &candidates {
            let mut reading = serde_json::Value::Null;
            let mut accept = |json: &str| {
                value = Some((self.blueprint.definition.parse)(json)?);
                if candidates.len() > 1 {
                    reading = crate::decode::from_checked(json)?;
                }
                Ok(())
            };
            output.read(*name, text, &mut accept).map_err(advise)?;
            readings.push(reading);
        }
        let is_one = readings.iter().all(|reading| *reading == readings[0]);
        value
            .filter(|_| is_one)
            .ok_or_else(|| advise(Invalid::whole("there are two different answers; give exactly one")))
    }
}

fn read_text(reply: &Message) -> Result<String, String> {
    Some(reply.text())
        .filter(|text| !text.trim().is_empty())
        .ok_or_else(|| "The reply was empty. Give your answer.".into())
}

/// The output that a tool returned. A string was rendered as it is, and any other value as JSON.
fn read_returned(text: &str, definition: &Definition) -> Result<AnyOutput, Error> {
    let as_string = || (definition.parse)(&quote(text));
    let parsed = if text.starts_with('"') { as_string() } else { (definition.parse)(text).or_else(|_| as_string()) };
    parsed.map_err(|error| Error::new(ErrorKind::Tool, format!("what the tool returned is not the output: {error}")))
}
