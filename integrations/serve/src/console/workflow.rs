//! The console of a workflow. A conversation is one run of it.

use std::collections::BTreeMap;

use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use typed_agent::workflow::{
    Checkpoint, State, Workflow, WorkflowError, WorkflowEvent, WorkflowRun,
};
use typed_agent::{Content, Dep, ErrorKind, Event};
use typed_agent_store::{Listing, Store, StoredWorkflow};

use super::api::Message;
use super::{Answered, OWNER, Subject};
use crate::adapter::{Adapter, Updates};
use crate::chats::{Chats, match_answers};
use crate::failure::Failure;
use crate::question::Answer;
use crate::refusal::Refusal;
use crate::reply::Reply;
use crate::transcript::Transcript;
use crate::update::{Delegate, OpenCall, Update};

pub(super) struct WorkflowSubject<S, D> {
    pub workflow: Workflow<S, D>,
    pub state: S,
    pub deps: Dep<D>,
}

/// Turns a workflow's events into updates.
struct Follower<S, D> {
    workflow: Workflow<S, D>,
    state: S,
    /// The steps that have begun and not ended, by path.
    steps: BTreeMap<String, Adapter>,
    out: Updates,
}

impl<S: State, D: Send + Sync + 'static> Subject for WorkflowSubject<S, D> {
    fn about(&self) -> Value {
        json!({
            "kind": "workflow",
            "name": self.workflow.name(),
            "outline": self.workflow.outline(),
            "state": serde_json::to_string_pretty(&self.state).unwrap_or_default(),
            "tools": [],
        })
    }

    fn answer<'a>(
        &'a self,
        chats: &'a Chats,
        key: &'a str,
        message: Message,
    ) -> Answered<'a, Reply> {
        Box::pin(async move {
            let permit = chats.gate.enter(OWNER, Some(key)).await?;
            let stored = chats.store.workflow(key).await?;
            let transcript = Transcript::load(&chats.store, key).await?;
            let mut follower = Follower {
                workflow: self.workflow.clone(),
                state: self.state.clone(),
                steps: BTreeMap::new(),
                out: Updates::new(),
            };
            let run = match message {
                Message::Say { text, state, .. } => {
                    self.start(stored, text, state, &mut follower)?
                }
                Message::Resume(answers) => {
                    let stored = follower.resume(stored, &transcript, answers)?;
                    stored.resume(&self.workflow, self.deps.clone())?
                }
            };
            let first = stream::iter(std::mem::take(&mut follower.out));
            let rest = run.stream().flat_map(move |event| stream::iter(follower.follow(event)));
            Ok(Reply::new(first.chain(rest), Some(transcript), permit))
        })
    }

    fn transcripts<'a>(&'a self, chats: &'a Chats, key: &'a str) -> Answered<'a, Vec<Transcript>> {
        Box::pin(async move {
            chats.gate.settle(key).await;
            let mut transcript = Transcript::load(&chats.store, key).await?;
            if transcript.updates.is_empty() {
                return Err(Refusal::not_found());
            }
            transcript.close(true);
            Ok(vec![transcript])
        })
    }

    fn list<'a>(
        &'a self,
        store: &'a Store,
        after: &'a str,
        limit: u32,
    ) -> Answered<'a, Vec<Listing>> {
        Box::pin(async move { Ok(store.workflows(Some(after), limit).await?) })
    }

    fn delete<'a>(&'a self, chats: &'a Chats, key: &'a str) -> Answered<'a, ()> {
        Box::pin(async move {
            let _permit = chats.gate.enter(OWNER, Some(key)).await?;
            Transcript::delete(&chats.store, key).await?;
            chats.store.delete_workflow(key).await?.then_some(()).ok_or_else(Refusal::not_found)
        })
    }
}

impl<S: State, D: Send + Sync + 'static> WorkflowSubject<S, D> {
    fn start(
        &self,
        stored: StoredWorkflow,
        text: String,
        state: Option<String>,
        follower: &mut Follower<S, D>,
    ) -> Result<WorkflowRun<S, D>, Refusal> {
        if !stored.checkpoint().records().is_empty() {
            return Err(Refusal::conflict("The workflow has run under this id. Start a new run."));
        }
        if let Some(state) = state {
            follower.state = serde_json::from_str(&state).map_err(|error| {
                Refusal::invalid(format!("The state does not fit its type: {error}"))
            })?;
        }
        let content = vec![Content::Text(text.clone())];
        follower.push(Update::Message { id: crate::new_id(), is_user: true, content });
        follower.push_state();
        Ok(stored.start(self.workflow.run_with(text, follower.state.clone(), self.deps.clone())))
    }
}

impl<S: State, D: Send + Sync + 'static> Follower<S, D> {
    /// Catches up with a run that has stopped, and gives it the decisions.
    fn resume(
        &mut self,
        mut stored: StoredWorkflow,
        transcript: &Transcript,
        answers: Vec<Answer>,
    ) -> Result<StoredWorkflow, Refusal> {
        for scoped in &transcript.updates {
            match &scoped.update {
                Update::State(state) => {
                    self.state = S::deserialize(state).unwrap_or_else(|_| self.state.clone());
                }
                Update::StepStarted { path, name } => {
                    if let Some(run) = stored.checkpoint().stopped_at(path) {
                        let caught_up = || adapter(path, name).at(run, transcript, &mut self.out);
                        self.steps.entry(path.clone()).or_insert_with(caught_up);
                    }
                }
                _ => {}
            }
        }
        let open = self.open_calls(stored.checkpoint());
        for (call, decision) in match_answers(&open, answers, true)? {
            let path = &call.agents[0].id;
            self.steps.values_mut().for_each(|step| step.decided(call, &decision, &mut self.out));
            let id = stored.checkpoint().stopped_at(path).map(|run| run.id().to_owned());
            let run =
                stored.paused().map(|(_, run)| run).find(|run| Some(run.id()) == id.as_deref());
            let decided = run.ok_or_else(Refusal::not_waiting)?.decide(&call.run_id, decision);
            decided.map_err(Refusal::unfit)?;
        }
        // The page says of an interrupted call that it may have taken effect.
        Ok(stored.recovering())
    }

    fn follow(&mut self, event: Result<WorkflowEvent<S>, WorkflowError<S>>) -> Updates {
        match event {
            Ok(WorkflowEvent::StepStarted { author, path, .. }) => {
                self.steps.entry(path.clone()).or_insert_with(|| adapter(&path, &author));
                self.push(Update::StepStarted { path, name: author });
            }
            // The step's end has the output whole.
            Ok(WorkflowEvent::Agent { event: Event::Output(_), .. }) => {}
            Ok(WorkflowEvent::Agent { path, event, .. }) => {
                if let Some(step) = self.steps.get_mut(&path) {
                    step.event(event, &mut self.out);
                }
            }
            Ok(WorkflowEvent::StepFinished(step)) => {
                self.steps
                    .remove(&step.path)
                    .into_iter()
                    .for_each(|ended| ended.close(true, &mut self.out));
                // A change that does not fit has already stopped the workflow.
                self.workflow.apply(&step.change, &mut self.state).ok();
                if !step.replayed {
                    let (path, name, content) = (step.path, step.author, step.content);
                    self.push(Update::StepEnded {
                        path,
                        name,
                        content,
                        change: json!(step.change),
                    });
                    if !step.change.is_empty() {
                        self.push_state();
                    }
                }
            }
            Ok(WorkflowEvent::Done(result)) => {
                let output = serde_json::to_value(&result.state).ok();
                self.push(Update::Finished { output, usage: result.usage });
            }
            Ok(_) => {}
            Err(error) if error.kind() == ErrorKind::Paused => {
                let usage = error.usage();
                let calls = self.open_calls(&error.into_checkpoint());
                self.push(Update::Paused { calls, usage });
            }
            Err(error) => self.push(Update::Failed(Failure::new(error.kind(), &error))),
        }
        std::mem::take(&mut self.out)
    }

    fn open_calls(&mut self, checkpoint: &Checkpoint) -> Vec<OpenCall> {
        let mut open = Vec::new();
        for (path, step) in &mut self.steps {
            if let Some(run) = checkpoint.stopped_at(path) {
                open.extend(step.open_calls(run, &mut self.out));
            }
        }
        open
    }

    fn push_state(&mut self) {
        self.push(Update::State(serde_json::to_value(&self.state).unwrap_or_default()));
    }

    fn push(&mut self, update: Update) {
        self.out.push_back(update.into());
    }
}

fn adapter(path: &str, name: &str) -> Adapter {
    Adapter::new(
        path.to_owned(),
        vec![Delegate { id: path.to_owned(), call: path.to_owned(), name: name.to_owned() }],
    )
}
