//! A run goes on under the rules and limits of the agent that resumes it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::turn::Status;
use super::{Phase, Record, Rules, RunState};
use crate::{Error, Limits, Message};

const GO_ON: &str = "That reply was not accepted. Go on from here.";

/// The rules and limits that a run is under.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Terms {
    pub(super) rules: Arc<Rules>,
    pub(super) limits: Limits,
    pub(super) own_limits: Limits,
}

impl Terms {
    pub(crate) fn new(rules: Arc<Rules>, agent_limits: Limits, own_limits: Limits) -> Self {
        Self { rules, limits: own_limits.over(agent_limits), own_limits }
    }
}

impl RunState {
    /// The limits that the run was given besides its agent's.
    pub(crate) fn own_limits(&self) -> Limits {
        self.own_limits.unwrap_or(self.limits)
    }

    /// The record with which the run goes on under `terms`, if it needs one.
    pub(crate) fn resumption(&self, terms: Terms) -> Result<Option<Record>, Error> {
        let is_done = matches!(self.phase, Phase::Done);
        let has_answered =
            is_done || self.slots().iter().any(|slot| matches!(slot.status, Status::Output));
        if has_answered && terms.rules.has_output_tools != self.rules.has_output_tools {
            return Err(Error::config(
                "the run has answered with another type of output; resume the agent that began it",
            ));
        }
        if is_done {
            return match terms.rules.required_tools.iter().find(|name| !self.has_returned(name)) {
                Some(name) => Err(Error::config(format!(
                    "the run has finished without `{name}`, which this agent requires"
                ))),
                None => Ok(None),
            };
        }
        let is_unchanged = terms.rules == self.rules
            && terms.limits == self.limits
            && terms.own_limits == self.own_limits();
        Ok((!is_unchanged || matches!(self.phase, Phase::Failed(..)))
            .then_some(Record::Resumed(terms)))
    }

    /// The records with which another agent takes the run over, within the same limits.
    pub(crate) fn handover(&self, rules: Arc<Rules>) -> Vec<Record> {
        let is_changed = rules != self.rules || self.output_retries > 0;
        let terms = Terms { rules, limits: self.limits, own_limits: self.own_limits() };
        let whole =
            self.window.as_ref().map(|window| Record::rewritten(window, self.messages.to_vec()));
        is_changed.then_some(Record::Resumed(terms)).into_iter().chain(whole).collect()
    }

    pub(super) fn resumed(&mut self, Terms { rules, limits, own_limits }: Terms) {
        self.missing_tools =
            rules.required_tools.iter().filter(|name| !self.has_returned(name)).cloned().collect();
        (self.rules, self.limits, self.own_limits) = (rules, limits, Some(own_limits));
        self.output_retries = 0;
        if let Phase::Failed(..) = self.phase {
            // The conversation stays, so that the model knows which calls it has made.
            self.phase = Phase::Asking;
            self.tool_retries.clear();
            if let Some(Message::Assistant { .. }) = self.messages.last() {
                self.push(Message::Correction { text: GO_ON.into() });
            }
        }
    }

    fn has_returned(&self, tool: &str) -> bool {
        let mut results = self.messages.iter().skip(self.first_new).flat_map(Message::results);
        results.any(|result| result.name == tool && !result.is_error)
    }
}
