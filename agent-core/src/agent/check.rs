//! Decodes and validates the output in the last reply.

use super::call::outcome_of;
use super::definition::{AnyOutput, Definition};
use super::driver::Driver;
use crate::decode::calls::read_output_calls;
use crate::decode::{Invalid, Json, parse_whole, unfenced};
use crate::message::or_empty_object;
use crate::model::is_output_tool;
use crate::output::Output;
use crate::run::{CallOutcome, Record};
use crate::text::quote;
use crate::tool::guarded;
use crate::{Error, ErrorKind, Message, OutputMode, Part, ToolOutput, ToolResult};

const RETURNED: &str = "output";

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
            Error::config(format!(
                "this agent does not accept the output that the run finished with: {reason}"
            ))
        })
    }

    async fn judge(&mut self) -> Result<Result<AnyOutput, CallOutcome>, Error> {
        let reply = self
            .state
            .last_reply()
            .ok_or_else(|| Error::config("the run has no reply to check"))?;
        let blueprint = self.blueprint.clone();
        let definition = &blueprint.definition;
        let returned = match definition.ending_tools.is_empty() {
            true => Vec::new(),
            false => self.state.returned_outputs(|name| definition.ending_tools.contains(name)),
        };
        let read = match (&returned[..], &blueprint.output) {
            ([], None) => self.read_text().map(|text| Box::new(text) as AnyOutput),
            ([], Some(output)) => match &definition.from_text {
                Some(from_text) if reply.calls().next().is_none() => {
                    // JSON alone was meant as one of the other forms.
                    let is_json =
                        matches!(parse_whole(unfenced(&reply.as_text())), Some(Json::Object(_)));
                    let value = is_json.then(|| self.read_value(output, reply).ok()).flatten();
                    value.map_or_else(|| self.read_text().map(from_text), Ok)
                }
                _ => self.read_value(output, reply),
            },
            ([only], output) if !reply.calls().any(|call| is_output_tool(&call.name)) => {
                read_returned(only, output.as_ref(), definition)
            }
            _ => Err("Only one call can give the answer.".into()),
        };
        match read {
            Ok(output) => self.validate(output).await,
            Err(correction) => Ok(Err(CallOutcome::Malformed(correction))),
        }
    }

    async fn validate(
        &mut self,
        mut output: AnyOutput,
    ) -> Result<Result<AnyOutput, CallOutcome>, Error> {
        let blueprint = self.blueprint.clone();
        for validator in &blueprint.definition.validators {
            let ctx = self.context();
            output = match guarded(async { validator(ctx, output).await }).await {
                Ok(output) => output,
                Err(error) => {
                    // A validator that refuses the output always costs a retry, so that the run
                    // ends.
                    let retry = outcome_of(&error).and_then(|outcome| match outcome {
                        CallOutcome::Failed(reason) => Some(CallOutcome::Retry(reason)),
                        other => other.correction().is_some().then_some(other),
                    });
                    return retry
                        .map(Err)
                        .ok_or_else(|| error.into_run_error(ErrorKind::Callback, "a validator"));
                }
            };
        }
        Ok(Ok(output))
    }

    /// The last reply's text, after that of the unfinished replies which it goes on from.
    fn read_text(&self) -> Result<String, String> {
        let is_reply = |message: &Message| matches!(message, Message::Assistant { .. });
        let mut turns = self.state.messages().rsplit(|message| !is_reply(message));
        let replies = turns.find(|replies| !replies.is_empty()).unwrap_or_default();
        Some(replies.iter().map(Message::as_text).collect::<String>())
            .filter(|text| !text.trim().is_empty())
            .ok_or_else(|| "The reply was empty. Give your answer.".into())
    }

    fn read_value(&self, output: &Output, reply: &Message) -> Result<AnyOutput, String> {
        let text = reply.as_text();
        let written = reply
            .calls()
            .next()
            .is_none()
            .then(|| read_output_calls(&text, &self.blueprint.offer.specs))
            .flatten();
        let written = written.iter().flatten().filter_map(Part::as_call);
        let calls = reply.calls().chain(written).filter(|call| is_output_tool(&call.name));
        let mut candidates: Vec<_> =
            calls.map(|call| (Some(&*call.name), or_empty_object(&call.arguments))).collect();
        if candidates.is_empty() {
            candidates.push((None, &text));
        }
        let advise = |invalid: Invalid| match self.mode {
            Some(OutputMode::Tool) => {
                format!("The answer is invalid:\n{invalid}\nFix this and call {}.", output.names())
            }
            _ => format!(
                "The answer is invalid:\n{invalid}\nFix this and reply with the JSON alone."
            ),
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
        value.filter(|_| is_one).ok_or_else(|| {
            advise(Invalid::whole("there are two different answers; give exactly one"))
        })
    }
}

/// The data of an output tool's result. It holds the value's JSON as text, which keeps every digit.
pub(super) fn as_output(returned: &ToolOutput) -> serde_json::Value {
    serde_json::json!({RETURNED: if returned.is_json { returned.text.clone() } else { quote(&returned.text) }})
}

fn read_returned(
    result: &ToolResult,
    output: Option<&Output>,
    definition: &Definition,
) -> Result<AnyOutput, String> {
    // A supplied result has only its text.
    let json = result.json.as_ref().and_then(|json| json[RETURNED].as_str());
    let mut value = None;
    let mut accept = |json: &str| (definition.parse)(json).map(|parsed| value = Some(parsed));
    let read = match output {
        Some(output) => output
            .read_bare(json.unwrap_or(&result.content), &mut accept)
            .map_err(|invalid| invalid.to_string()),
        None => accept(&json.map_or_else(|| quote(&result.content), str::to_owned))
            .map_err(|error| error.to_string()),
    };
    read.map_err(|reason| format!("This result is no valid answer:\n{reason}"))?;
    Ok(value.expect("a read that succeeds has accepted a value"))
}
