//! A copy of a workflow's run, rebuilt from its records.

use temporalio_client::errors::WorkflowQueryError;
use temporalio_client::{Client, WorkflowHandle, WorkflowQueryOptions};
use typed_agent::run::Record;
use typed_agent::{Error, ErrorKind, RunState};

use crate::failure::of_temporal;
use crate::protocol::Subject;
use crate::workflow::AgentWorkflow;

pub(crate) type Handle = WorkflowHandle<Client, AgentWorkflow>;

#[derive(Clone, Default)]
pub(crate) struct Replica {
    pub subject: Option<Subject>,
    pub state: Option<RunState>,
    /// How many records it has seen.
    pub position: usize,
}

impl Replica {
    /// Reads on to `position`, or as far as the run has come.
    pub async fn catch_up(&mut self, handle: &Handle, mut position: usize) -> Result<(), Error> {
        while self.position < position {
            let query = handle.query(
                AgentWorkflow::records,
                self.position,
                WorkflowQueryOptions::default(),
            );
            let page = query.await.map_err(query_failed)?.body;
            position = position.min(page.total);
            self.subject = self.subject.take().or(page.subject);
            for record in page.records.into_iter().take(position.saturating_sub(self.position)) {
                advance(&mut self.state, record)?;
                self.position += 1;
            }
        }
        Ok(())
    }
}

pub(crate) fn advance(state: &mut Option<RunState>, record: Record) -> Result<(), Error> {
    match state {
        Some(state) => state.apply(record),
        None => RunState::replay([record]).map(|began| *state = Some(began)),
    }
}

pub(crate) fn query_failed(error: WorkflowQueryError) -> Error {
    let kind = match error {
        WorkflowQueryError::Rpc(_) => ErrorKind::Connection,
        WorkflowQueryError::NotFound(_) => ErrorKind::Config,
        _ => ErrorKind::Storage,
    };
    of_temporal(kind, error)
}
