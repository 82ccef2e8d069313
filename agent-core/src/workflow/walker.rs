//! Walks a workflow's tree.
//!
//! A resumed run walks it from the start as well, and takes each finished step from its record.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use futures_util::future::BoxFuture;
use tracing::Instrument;

use super::checkpoint::{Entry, Progress, StepResult};
use super::error::Stop;
use super::key::Setters;
use super::node::{Done, Input, Node, Step};
use super::recorder::{Recorder, StepJournal};
use super::scope::Scope;
use super::steps::step_failure;
use super::{Change, State, StepReport, WorkflowEvent};
use crate::agent::nested::Reporter;
use crate::agent::nesting::Pace;
use crate::context::Position;
use crate::tool::guarded;
use crate::{Dep, Error, ErrorKind, Message, NoOutput, RunContext, ToolError, lock};

pub(super) type Events =
    Arc<dyn Fn(WorkflowEvent<NoOutput>) -> BoxFuture<'static, ()> + Send + Sync>;

/// What all of a run shares, whatever the type of the state.
pub(super) struct Walk {
    pub run_id: Arc<str>,
    pub prompt: Arc<str>,
    pub progress: HashMap<String, Progress>,
    /// The steps whose last records stay true. Saving them again with each answer to another would
    /// grow with the square of their number.
    pub still_waiting: HashSet<String>,
    /// The messages of the agents that keep theirs, by `without_passes` of their paths.
    pub histories: Mutex<HashMap<String, Vec<Message>>>,
    pub recorder: Arc<Recorder>,
    pub events: Option<Events>,
    pub pace: Pace,
}

pub(super) struct Walker<'a, S, D: ?Sized> {
    pub walk: &'a Walk,
    pub setters: &'a Setters<S>,
    pub deps: Dep<D>,
}

/// Whether a step asked to leave the nearest loop.
pub(super) type Walked = Result<bool, Stop>;

impl<S: State, D: ?Sized + 'static> Walker<'_, S, D> {
    pub fn walk<'a>(
        &'a self,
        node: &'a Node<S, D>,
        path: String,
        scope: &'a mut Scope<S>,
    ) -> BoxFuture<'a, Walked> {
        Box::pin(async move {
            match node {
                Node::Step(step) => self.step(step, &path, scope).await,
                Node::Sequence(parts) => {
                    for (index, part) in parts.iter().enumerate() {
                        if self.walk(part, child(&path, index), scope).await? {
                            return Ok(true);
                        }
                    }
                    Ok(false)
                }
                Node::Parallel(branches) => self.parallel(branches, &path, scope).await,
                Node::Repeat { name, max, body } => {
                    self.repeat(name, *max, body, path, scope).await
                }
                Node::Branch { name, rule, arms } => {
                    let decide = decide(*rule, Arc::clone(&scope.state));
                    let arm = usize::from(!self.once(name, &path, scope, decide).await?);
                    self.walk(&arms[arm], child(&path, arm), scope).await
                }
                Node::Map(mapping, body) => self.map(mapping, body, &path, scope).await,
                Node::Part(part) => self.part(part, &path, scope).await,
                Node::Given(check, body) => {
                    check(&scope.state)
                        .map_err(not_given)
                        .map_err(|error| Stop::at("on", error))?;
                    self.walk(body, path, scope).await
                }
            }
        })
    }

    async fn step(&self, step: &Step<S, D>, path: &str, scope: &mut Scope<S>) -> Walked {
        let state = Arc::clone(&scope.state);
        let work = async {
            let input = self.walk.start(&step.name, path, state).await?;
            let span = step_span(&step.name, path);
            let done = (step.action)(self.context(path), input).instrument(span.clone()).await;
            let done = done.inspect_err(|error| crate::agent::record_error(&span, Some(error)))?;
            Ok(done.map(|Done { outcome, messages }| {
                let values = step.writes.iter().zip(outcome.value);
                let change = Change::of(values.map(|(key, value)| (key.name, key.hold(value))));
                let (content, signal) = (outcome.message, outcome.exits_loop);
                StepResult { content, change, signal, messages }
            }))
        };
        Ok(self.once(&step.name, path, scope, work).await? && scope.in_loop)
    }

    /// Takes a step's result from its record, or else does the work and records it.
    pub async fn once(
        &self,
        author: &str,
        path: &str,
        scope: &mut Scope<S>,
        work: impl Future<Output = Result<Option<StepResult>, Error>>,
    ) -> Walked {
        let stop = |error| Stop::at(author, error);
        let not_yet = || stop(Error::new(ErrorKind::Paused, "it waits for its engine"));
        let (result, replayed) = match (self.walk.progress.get(path), &self.walk.pace) {
            (Some(Progress::Finished(result)), _) => {
                // It shares the state, which would then have to be copied.
                drop(work);
                (result.clone(), true)
            }
            (_, Pace::Only(step, _)) if step != path => return Err(not_yet()),
            _ => match work.await {
                Ok(result) => (result.ok_or_else(not_yet)?, false),
                Err(error) => return Err(stop(self.walk.record_stop(author, path, error).await)),
            },
        };
        // A change that does not fit is not saved, and one that cannot be saved leaves no trace.
        let undo = scope.try_out(&result.change, self.setters).map_err(stop)?;
        let finished = || Entry::Finished {
            path: path.to_owned(),
            author: author.to_owned(),
            result: result.for_record(),
        };
        if !replayed && let Err(error) = self.walk.recorder.record(finished()).await {
            scope.take_back(undo);
            return Err(stop(error));
        }
        let StepResult { content, change, signal, messages } = result;
        if !messages.is_empty() {
            lock(&self.walk.histories).entry(without_passes(path)).or_default().extend(messages);
        }
        let report = || StepReport {
            author: author.to_owned(),
            path: path.to_owned(),
            content,
            change: if scope.is_apart { Change::default() } else { change.clone() },
            replayed,
        };
        self.walk.emit(|| WorkflowEvent::StepFinished(report())).await;
        scope.keep(change, undo);
        Ok(signal)
    }

    /// The path stands for a call's id, which gives each step an idempotency key that a resumption
    /// keeps.
    fn context(&self, path: &str) -> RunContext<D> {
        let budget = self.walk.recorder.budget.clone();
        let position = Position {
            run_id: Arc::clone(&self.walk.run_id),
            call_id: Some(path.to_owned()),
            usage: budget.usage(),
            budget: Some(budget),
            ..Position::default()
        };
        RunContext { deps: self.deps.clone(), position: Arc::new(position) }
    }
}

impl Walk {
    /// Reports that a step begins or goes on, and gathers what it needs.
    async fn start<S>(&self, author: &str, path: &str, state: Arc<S>) -> Result<Input<S>, Error> {
        let suspended = match self.progress.get(path) {
            Some(Progress::Suspended(run)) => Some(run.clone()),
            _ => None,
        };
        let moves = !self.still_waiting.contains(path);
        let journal = (moves && !self.recorder.journals.is_empty()).then(|| StepJournal {
            recorder: Arc::clone(&self.recorder),
            path: path.to_owned(),
            author: author.to_owned(),
        });
        if moves && suspended.is_some() && journal.is_none() {
            self.recorder.record(Entry::Resumed { path: path.to_owned() }).await?;
        }
        self.emit(|| WorkflowEvent::StepStarted {
            author: author.to_owned(),
            path: path.to_owned(),
        })
        .await;
        let history = lock(&self.histories).get(&without_passes(path)).cloned();
        Ok(Input {
            state,
            prompt: Arc::clone(&self.prompt),
            budget: self.recorder.budget.clone(),
            history: history.unwrap_or_default(),
            suspended,
            journal,
            pace: self.pace.clone(),
            report: self.reporter(author, path),
        })
    }

    /// Records why a step stopped, and returns the error to report.
    async fn record_stop(&self, author: &str, path: &str, error: Error) -> Error {
        if self.still_waiting.contains(path) {
            return error;
        }
        let path = path.to_owned();
        // An agent keeps its conversation, and so repeats none of its tool calls.
        match error.state() {
            Some(run) => {
                let entry = Entry::Suspended {
                    path,
                    author: author.to_owned(),
                    run: Box::new(run.clone()),
                };
                self.recorder.record(entry).await.err().unwrap_or(error)
            }
            None => {
                // The step's own error says more than a journal's failure to note it.
                if error.kind() != ErrorKind::Storage {
                    self.recorder.record(Entry::Failed { path }).await.ok();
                }
                error
            }
        }
    }

    fn reporter(&self, author: &str, path: &str) -> Option<Reporter> {
        let (events, author, path) = (self.events.clone()?, author.to_owned(), path.to_owned());
        Some(Box::new(move |event| {
            events(WorkflowEvent::Agent { author: author.clone(), path: path.clone(), event })
        }))
    }

    pub async fn emit(&self, event: impl FnOnce() -> WorkflowEvent<NoOutput>) {
        if let Some(events) = &self.events {
            events(event()).await;
        }
    }
}

async fn decide<S>(rule: fn(&S) -> bool, state: Arc<S>) -> Result<Option<StepResult>, Error> {
    let signal = guarded(async move { Ok(rule(&state)) }).await.map_err(step_failure)?;
    Ok(Some(StepResult { content: Some(signal.to_string()), signal, ..StepResult::default() }))
}

pub(super) fn not_given(error: ToolError) -> Error {
    error.into_run_error(ErrorKind::Config, "the check of `given`")
}

fn step_span(name: &str, path: &str) -> tracing::Span {
    tracing::info_span!(
        "workflow_step",
        otel.name = format!("workflow_step {name}"),
        otel.status_code = tracing::field::Empty,
        workflow.step.name = name,
        workflow.step.path = path,
        error.type = tracing::field::Empty,
    )
}

pub(super) fn child(path: &str, index: usize) -> String {
    if path.is_empty() { index.to_string() } else { format!("{path}/{index}") }
}

/// A step's path without the numbers of its loops' passes. Those of the loops around a `map` stay,
/// since the item at one index is another in each pass.
fn without_passes(path: &str) -> String {
    let (item, rest) = path.split_at(path.rfind(']').map_or(0, |end| end + 1));
    let positions = rest.split('/').map(|part| part.split('#').next().unwrap_or_default());
    format!("{item}{}", Vec::from_iter(positions).join("/"))
}
