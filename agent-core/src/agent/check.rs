//! Decodes and validates the output in the last reply.

use super::call::outcome_of;
use super::driver::Driver;
use super::engine::AnyOutput;
use crate::decode::{Invalid, without_reasoning};
use crate::output::{Output, is_output_tool};
use crate::run::{CallOutcome, Record};
use crate::tool::{guarded, or_empty_object};
use crate::{Error, ErrorKind, Message, OutputMode};

impl Driver {
    pub(super) async fn check(&mut self) -> Result<Option<AnyOutput>, Error> {
        let (output, outcome) = match self.judge().await? {
            Ok(output) => (Some(output), CallOutcome::Returned(String::new())),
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
        let engine = self.engine.clone();
        let read = match &engine.output {
            Some(output) => self.read_value(output, reply),
            None => read_text(reply.text(), !(engine.offer.tools.is_empty() && engine.is_offer_constant)),
        };
        let mut output = match read {
            Ok(output) => output,
            Err(correction) => return Ok(Err(CallOutcome::Malformed(correction))),
        };
        for validator in &engine.definition.validators {
            let ctx = self.context();
            output = match guarded(async { validator(ctx, output).await }).await {
                Ok(output) => output,
                Err(error) => {
                    let retry = outcome_of(&error).filter(|outcome| outcome.correction().is_some());
                    return retry.map(Err).ok_or_else(|| error.into_run_error(ErrorKind::Callback, "a validator"));
                }
            };
        }
        Ok(Ok(output))
    }

    fn read_value(&self, output: &Output, reply: &Message) -> Result<AnyOutput, String> {
        let text = reply.as_text();
        let calls = reply.calls().filter(|call| is_output_tool(&call.name));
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
                value = Some((self.engine.definition.parse)(json)?);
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

fn read_text(text: String, has_tools: bool) -> Result<AnyOutput, String> {
    // Some servers leave reasoning in the text, at times with only its closing tag.
    let answer = match (without_reasoning(&text), text.find('<').and_then(|_| text.split_once("\n</think>\n"))) {
        (Some(rest), _) if rest.len() < text.trim_start().len() => rest,
        (Some(_), Some((reasoning, rest))) if !reasoning.contains("<think>") => rest.trim_start(),
        (Some(_), _) => &text,
        (None, _) => "",
    };
    match answer.len() {
        _ if answer.trim().is_empty() => Err("The reply was empty. Give your answer.".into()),
        _ if has_tools && crate::text_calls::is_broken_call(answer) => {
            Err("The call is not valid JSON. Call again.".into())
        }
        length if length == text.len() => Ok(Box::new(text)),
        _ => Ok(Box::new(answer.to_owned())),
    }
}
