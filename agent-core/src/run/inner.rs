//! The run of an agent that is another's tool.
//!
//! Its records are the outer run's too, wrapped in [`Record::Inner`], so the outer state holds a
//! copy of its state. A pause or a crash at any depth then resumes like any other, and a waiting
//! call has an id such as `call_1/call_3`.

use super::turn::Status;
use super::{Decision, PendingCall, Phase, Record, RunState, misplaced};
use crate::{Error, ErrorKind};

impl RunState {
    /// The run that the call with this index has started, until that call ends.
    pub fn inner(&self, index: usize) -> Option<&Self> {
        self.slots().get(index)?.inner.as_deref()
    }

    pub(super) fn is_paused(&self) -> bool {
        self.next().is_err_and(|error| error.kind() == ErrorKind::Paused)
    }

    /// Why the run cannot go on as it stands, if that is no pause.
    pub(crate) fn dead_end(&self) -> Option<Error> {
        self.next().err().filter(|error| error.kind() != ErrorKind::Paused)
    }

    pub(super) fn fold_inner(&mut self, index: usize, record: Record) -> Result<(), Error> {
        let Phase::Answering(slots) = &mut self.phase else {
            return Err(misplaced("an inner record"));
        };
        let slot = slots.get_mut(index).filter(|slot| matches!(slot.status, Status::Running));
        let slot = slot.ok_or_else(|| misplaced("an inner record"))?;
        match &mut slot.inner {
            None => slot.inner = Some(Box::new(Self::replay([record])?)),
            Some(inner) => {
                let earlier = inner.usage;
                inner.apply(record)?;
                self.usage += inner.usage.since(earlier);
            }
        }
        Ok(())
    }

    /// The calls that wait inside the call with this index.
    pub(super) fn pending_inside(&self, index: usize) -> Vec<PendingCall> {
        let Some(((call, _), inner)) = self.call(index).zip(self.inner(index)) else {
            return Vec::new();
        };
        let mut pending = inner.pending();
        for pending in &mut pending {
            pending.call.id = format!("{}/{}", call.id, pending.call.id);
            pending.path.insert(0, call.name.clone());
        }
        pending
    }

    /// Passes a decision on to the inner run that waits for it. `None` if there is none.
    pub(super) fn decided_inside(
        &mut self,
        call_id: &str,
        decision: &Decision,
    ) -> Option<Result<(), Error>> {
        let waits = |index: &usize| {
            self.pending_inside(*index).iter().any(|pending| pending.call.id == call_id)
        };
        let index = (0..self.slots().len()).find(waits)?;
        let call_id = call_id[self.call(index)?.0.id.len() + 1..].to_owned();
        Some(self.fold_inner(index, Record::Decided { call_id, decision: decision.clone() }))
    }
}
