//! An agent or a workflow with its deps, as the activities see it.

use futures::future::{BoxFuture, ready};
use serde::Serialize;
use serde_json::Value;
use typed_agent::run::{Action, Record};
use typed_agent::workflow::{State, Workflow};
use typed_agent::{Agent, Dep, Error, ErrorKind, Message, RunState};

use crate::protocol::{Opening, TemporalResult, to_json};

type Later<T> = BoxFuture<'static, Result<T, Error>>;

pub(crate) trait Performer: Send {
    fn begin(&self, opening: Opening) -> Result<RunState, Error>;
    fn perform(&self, state: RunState, action: Action) -> Later<Vec<Record>>;
    fn finish(&self, state: RunState) -> Later<TemporalResult<Value>>;
}

impl<D: Send + Sync + 'static, O: Serialize + Send + 'static> Performer for (Agent<D, O>, Dep<D>) {
    fn begin(&self, Opening { prompt, history, state, .. }: Opening) -> Result<RunState, Error> {
        if !state.is_null() {
            return Err(misuse("this is an agent; start it with `RunRequest::new`"));
        }
        self.0.run_with(prompt, self.1.clone()).history(history).begin()
    }

    fn perform(&self, state: RunState, action: Action) -> Later<Vec<Record>> {
        Box::pin(self.0.resume(state, self.1.clone()).perform(action))
    }

    fn finish(&self, state: RunState) -> Later<TemporalResult<Value>> {
        let run = self.0.resume(state, self.1.clone());
        Box::pin(async {
            let result = run.await?;
            let output = to_json(result.output, "the output")?;
            Ok(TemporalResult { output, usage: result.usage })
        })
    }
}

impl<S: State, D: Send + Sync + 'static> Performer for (Workflow<S, D>, Dep<D>) {
    fn begin(&self, Opening { prompt, history, state, .. }: Opening) -> Result<RunState, Error> {
        if !history.is_empty() {
            return Err(misuse("a workflow takes no `history`"));
        }
        let state = serde_json::from_value(state).map_err(|error| {
            misuse(&format!("the state given to `RunRequest::workflow` does not fit: {error}"))
        })?;
        self.0.begin(&Message::user(prompt).text(), state)
    }

    fn perform(&self, state: RunState, action: Action) -> Later<Vec<Record>> {
        let (workflow, deps) = self.clone();
        Box::pin(async move { workflow.perform(state, action, deps).await })
    }

    fn finish(&self, state: RunState) -> Later<TemporalResult<Value>> {
        let output = self.0.finish(&state).and_then(|last| to_json(last, "the last state"));
        Box::pin(ready(output.map(|output| TemporalResult { output, usage: state.usage() })))
    }
}

fn misuse(message: &str) -> Error {
    Error::new(ErrorKind::Config, message)
}
