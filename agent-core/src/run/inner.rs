//! The runs inside a call: that of an agent which is a tool, or one for each step under way of a
//! workflow which is.
//!
//! Their records are the outer run's too, wrapped in [`Record::Inner`], so the outer state holds a
//! copy of their states. A pause or a crash at any depth then resumes like any other, and a waiting
//! call has an id such as `call_1/call_3`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::turn::Status;
use super::{Decision, PendingCall, Phase, Record, RunState, misplaced};
use crate::{Error, ErrorKind, ToolCall};

/// Where a run is inside another.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    call: usize,
    /// The path of a workflow's step. It is empty for an agent's run.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(crate) step: String,
}

impl Place {
    pub(crate) fn new(call: usize, step: &str) -> Self {
        Self { call, step: step.to_owned() }
    }

    /// The index of the call that it is inside.
    pub fn call(&self) -> usize {
        self.call
    }

    /// What the ids of its [pending](RunState::pending) calls start with, given that call.
    pub fn id_prefix(&self, call: &ToolCall) -> String {
        match &*self.step {
            "" => format!("{}/", call.id),
            step => format!("{}/{step}/", call.id),
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Inside {
    /// By [`Place::step`].
    pub runs: BTreeMap<String, RunState>,
    /// A workflow's start and its finished steps, which only it can read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub saved: Vec<Value>,
    /// A step has ended, and the workflow has yet to begin those that follow it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub may_have_more_steps: bool,
}

impl Inside {
    pub(super) fn is_paused(&self) -> bool {
        !self.may_have_more_steps
            && !self.runs.is_empty()
            && self.runs.values().all(RunState::is_paused)
    }
}

impl RunState {
    /// The run at this place, until its call or its step ends.
    pub fn inner(&self, place: &Place) -> Option<&Self> {
        self.inside(place.call)?.runs.get(&place.step)
    }

    /// The places of the runs inside the call with this index.
    pub fn places(&self, call: usize) -> Vec<Place> {
        let steps = self.inside(call).into_iter().flat_map(|inside| inside.runs.keys());
        steps.map(|step| Place::new(call, step)).collect()
    }

    pub(crate) fn inside(&self, call: usize) -> Option<&Inside> {
        self.slots().get(call)?.inside.as_deref()
    }

    /// The calls that have started and not ended, each with what is inside it.
    pub(crate) fn unfinished_calls(&self) -> impl Iterator<Item = (&ToolCall, Option<&Inside>)> {
        let running = self.open_calls().filter(|(_, slot)| matches!(slot.status, Status::Running));
        running.map(|(call, slot)| (call, slot.inside.as_deref()))
    }

    pub(crate) fn is_paused(&self) -> bool {
        self.next().is_err_and(|error| error.kind() == ErrorKind::Paused)
    }

    /// Why the run cannot go on as it stands, if that is no pause.
    pub(crate) fn dead_end(&self) -> Option<Error> {
        self.next().err().filter(|error| error.kind() != ErrorKind::Paused)
    }

    pub(super) fn inside_running(&mut self, call: usize) -> Result<&mut Inside, Error> {
        let slot = match &mut self.phase {
            Phase::Answering(slots) => slots.get_mut(call),
            _ => None,
        };
        let slot = slot.filter(|slot| matches!(slot.status, Status::Running));
        Ok(slot.ok_or_else(|| misplaced("an inner record"))?.inside.get_or_insert_default())
    }

    pub(super) fn fold_inner(&mut self, place: Place, record: Record) -> Result<(), Error> {
        let runs = &mut self.inside_running(place.call)?.runs;
        let Some(inner) = runs.get_mut(&place.step) else {
            runs.insert(place.step, Self::replay([record])?);
            return Ok(());
        };
        let earlier = inner.usage;
        inner.apply(record)?;
        let spent = inner.usage.since(earlier);
        self.usage += spent;
        Ok(())
    }

    pub(super) fn fold_saved(
        &mut self,
        call: usize,
        step: Option<String>,
        data: Value,
    ) -> Result<(), Error> {
        let inside = self.inside_running(call)?;
        if let Some(step) = step {
            inside.runs.remove(&step);
        }
        inside.saved.push(data);
        inside.may_have_more_steps = true;
        Ok(())
    }

    /// The calls that wait inside the call with this index.
    pub(super) fn pending_inside(&self, index: usize, call: &ToolCall) -> Vec<PendingCall> {
        let mut all = Vec::new();
        for place in self.places(index) {
            for mut pending in self.inner(&place).into_iter().flat_map(Self::pending) {
                pending.call.id.insert_str(0, &place.id_prefix(call));
                pending.path.insert(0, call.name.clone());
                all.push(pending);
            }
        }
        all
    }

    /// Passes a decision on to the inner run that waits for it. `None` if there is none.
    pub(super) fn decided_inside(
        &mut self,
        call_id: &str,
        decision: &Decision,
    ) -> Option<Result<(), Error>> {
        let (place, call_id) = self.open_calls().enumerate().find_map(|(index, (call, _))| {
            let rest = call_id.strip_prefix(&*call.id)?.strip_prefix('/')?;
            // Both a step's path and an inner id may have slashes.
            let in_steps = rest.match_indices('/').map(|(at, _)| (&rest[..at], &rest[at + 1..]));
            std::iter::once(("", rest)).chain(in_steps).find_map(|(step, id)| {
                let place = Place::new(index, step);
                let waits = self.inner(&place)?.pending().iter().any(|other| other.call.id == id);
                waits.then(|| (place, id.to_owned()))
            })
        })?;
        Some(self.fold_inner(place, Record::Decided { call_id, decision: decision.clone() }))
    }
}
