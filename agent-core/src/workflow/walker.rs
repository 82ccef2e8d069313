//! Walks a workflow's tree.
//!
//! A resumed run walks it from the start as well, and takes each finished step from its record.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use futures_util::future::{BoxFuture, join_all};
use futures_util::{FutureExt, StreamExt, stream};
use tokio::sync::mpsc;
use tracing::Instrument;

use super::checkpoint::{Entry, Progress, StepResult};
use super::error::Stop;
use super::held::{Held, Typed};
use super::key::Setters;
use super::node::{Input, Mapping, Node, Reporter, Step};
use super::recorder::{AgentJournal, Recorder};
use super::scope::Scope;
use super::steps::step_failure;
use super::{Change, LoopEnd, LoopReport, State, StepReport, WorkflowError, WorkflowEvent};
use crate::context::Position;
use crate::tool::guarded;
use crate::{Dep, Error, ErrorKind, RunContext, lock};

pub(super) type Events<S> = mpsc::Sender<Result<WorkflowEvent<S>, WorkflowError<S>>>;

pub(super) struct Walker<'a, S, D> {
    pub setters: &'a Setters<S>,
    pub run_id: Arc<str>,
    pub deps: Dep<D>,
    pub prompt: Arc<str>,
    pub progress: HashMap<String, Progress>,
    pub recorder: &'a Arc<Recorder>,
    pub events: Option<&'a Events<S>>,
}

/// Whether a step asked to leave the nearest loop.
type Walked = Result<bool, Stop>;

const MAP: &str = "map";

impl<S: State, D: Send + Sync + 'static> Walker<'_, S, D> {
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
                    let state = Arc::clone(&scope.state);
                    let decide = guarded(async move {
                        let signal = rule(&state);
                        Ok(StepResult {
                            content: Some(signal.to_string()),
                            signal,
                            ..StepResult::default()
                        })
                    });
                    let decide = decide.map(|decided| decided.map_err(step_failure));
                    let arm = usize::from(!self.once(name, &path, scope, decide).await?);
                    self.walk(&arms[arm], child(&path, arm), scope).await
                }
                Node::Map(mapping, body) => self.map(mapping, body, &path, scope).await,
            }
        })
    }

    async fn step(&self, step: &Step<S, D>, path: &str, scope: &mut Scope<S>) -> Walked {
        let state = Arc::clone(&scope.state);
        let work = async {
            let suspended = match self.progress.get(path) {
                Some(Progress::Suspended(run)) => Some(run.clone()),
                _ => None,
            };
            let journal = (!self.recorder.journals.is_empty()).then(|| AgentJournal {
                recorder: Arc::clone(self.recorder),
                path: path.to_owned(),
                author: step.name.clone(),
            });
            if suspended.is_some() && journal.is_none() {
                self.recorder.record(Entry::Resumed { path: path.to_owned() }).await?;
            }
            self.emit(|| WorkflowEvent::StepStarted {
                author: step.name.clone(),
                path: path.to_owned(),
            })
            .await;
            let input = Input {
                state,
                prompt: Arc::clone(&self.prompt),
                budget: self.recorder.budget.clone(),
                suspended,
                journal,
                report: self.reporter(&step.name, path),
            };
            let span = step_span(&step.name, path);
            let outcome = (step.action)(self.context(path), input).instrument(span.clone()).await;
            let outcome =
                outcome.inspect_err(|error| crate::agent::record_error(&span, Some(error)))?;
            let change = Change::of(
                step.writes
                    .iter()
                    .zip(outcome.value)
                    .map(|(key, value)| (key.name, key.hold(value))),
            );
            Ok(StepResult { content: outcome.message, change, signal: outcome.exits_loop })
        };
        Ok(self.once(&step.name, path, scope, work).await? && scope.in_loop)
    }

    /// Takes a step's result from its record, or else does the work and records it.
    async fn once(
        &self,
        author: &str,
        path: &str,
        scope: &mut Scope<S>,
        work: impl Future<Output = Result<StepResult, Error>>,
    ) -> Walked {
        let stop = |error| Stop { step: Some(author.to_owned()), error };
        let (result, replayed) = match self.progress.get(path) {
            Some(Progress::Finished(result)) => {
                // It shares the state, which would then have to be copied.
                drop(work);
                (result.clone(), true)
            }
            _ => match work.await {
                Ok(result) => (result, false),
                Err(error) => return Err(stop(self.record_stop(author, path, error).await)),
            },
        };
        // A change that does not fit is not saved, and one that cannot be saved leaves no trace.
        let undo = scope.try_out(&result.change, self.setters).map_err(stop)?;
        let finished = || Entry::Finished { path: path.to_owned(), result: result.for_record() };
        if !replayed && let Err(error) = self.recorder.record(finished()).await {
            scope.take_back(undo);
            return Err(stop(error));
        }
        let StepResult { content, change, signal } = result;
        self.emit(|| {
            let change = if scope.in_map { Change::default() } else { change.clone() };
            WorkflowEvent::StepFinished(StepReport {
                author: author.to_owned(),
                path: path.to_owned(),
                content,
                change,
                replayed,
            })
        })
        .await;
        scope.keep(change, undo);
        Ok(signal)
    }

    /// Records why a step stopped, and returns the error to report.
    async fn record_stop(&self, author: &str, path: &str, error: Error) -> Error {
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

    /// Every branch runs to its own end, so that one failure costs no other's work.
    async fn parallel(&self, branches: &[Node<S, D>], path: &str, scope: &mut Scope<S>) -> Walked {
        let mut forks: Vec<_> = branches.iter().map(|_| scope.fork()).collect();
        let walks = branches.iter().zip(&mut forks).enumerate();
        let ends = join_all(
            walks.map(|(index, (branch, fork))| self.walk(branch, child(path, index), fork)),
        )
        .await;
        let (mut exits, mut first_stop) = (false, None);
        // Their states go first, since one that shares this scope's would force a copy of it.
        let forks: Vec<_> = forks.into_iter().map(|fork| (fork.changes, fork.loops)).collect();
        for ((changes, loops), end) in forks.into_iter().zip(ends) {
            for change in changes {
                scope.apply(change, self.setters).map_err(|error| Stop { step: None, error })?;
            }
            scope.loops.extend(loops);
            match end {
                Ok(signal) => exits |= signal,
                Err(stop) => stop.note(&mut first_stop),
            }
        }
        first_stop.map_or(Ok(exits), Err)
    }

    async fn repeat(
        &self,
        name: &str,
        max: u32,
        body: &Node<S, D>,
        path: String,
        scope: &mut Scope<S>,
    ) -> Walked {
        let was_in_loop = std::mem::replace(&mut scope.in_loop, true);
        let (mut passes, mut end) = (0, LoopEnd::Exhausted);
        while passes < max && end == LoopEnd::Exhausted {
            passes += 1;
            if self.walk(body, format!("{path}#{passes}"), scope).await? {
                end = LoopEnd::Exited;
            }
        }
        scope.in_loop = was_in_loop;
        let report = LoopReport { name: name.to_owned(), path, passes, end };
        self.emit(|| WorkflowEvent::LoopEnded(report.clone())).await;
        scope.loops.push(report);
        Ok(false)
    }

    async fn map(
        &self,
        mapping: &Mapping<S>,
        body: &Node<S, D>,
        path: &str,
        scope: &mut Scope<S>,
    ) -> Walked {
        let stop = |error| Stop { step: Some(MAP.to_owned()), error };
        let items = (mapping.items)(&scope.state).map_err(step_failure).map_err(stop)?;
        let has_failed = &AtomicBool::new(false);
        // Items take turns on a few copies of the state. One each would grow with the square of the
        // list.
        let spare_states = Mutex::new(Vec::new());
        let (outer, spare) = (&scope.state, &spare_states);
        let run_item = |(index, item): (usize, Typed)| {
            let work = async move {
                let mut fork =
                    Scope::for_item(lock(spare).pop().unwrap_or_else(|| Arc::clone(outer)));
                fork.apply(Change::of([(mapping.item.name, Held::unrecorded(item))]), self.setters)
                    .map_err(stop)?;
                self.walk(body, format!("{path}[{index}]"), &mut fork).await?;
                let result = (mapping.result)(&fork.state).map_err(step_failure).map_err(stop)?;
                let (state, loops) = fork.rewind();
                lock(spare).push(state);
                Ok((result, loops))
            };
            work.map(move |end: Result<_, Stop>| {
                has_failed
                    .fetch_or(end.as_ref().is_err_and(|stop| !stop.is_pause()), Ordering::Relaxed);
                (index, end)
            })
            .boxed()
        };
        // After a failure the items under way finish, and no new one starts.
        let waiting = items
            .into_iter()
            .enumerate()
            .take_while(|_| !has_failed.load(Ordering::Relaxed))
            .map(run_item);
        let mut ends =
            stream::iter(waiting).buffer_unordered(mapping.limit).collect::<Vec<_>>().boxed().await;
        ends.sort_by_key(|(index, _)| *index);

        let (mut results, mut first_stop) = (Vec::new(), None);
        for (_, end) in ends {
            match end {
                Ok((result, loops)) => {
                    results.push(result);
                    scope.loops.extend(loops);
                }
                Err(stop) => stop.note(&mut first_stop),
            }
        }
        first_stop.map_or(Ok(()), Err)?;
        let results = (mapping.collect)(&scope.state, results);
        let change = Change::of([(mapping.into.name, mapping.into.hold(results))]);
        self.once(MAP, path, scope, async { Ok(StepResult { change, ..StepResult::default() }) })
            .await
    }

    /// The path stands for a call's id, which gives each step an idempotency key that a resumption
    /// keeps.
    fn context(&self, path: &str) -> RunContext<D> {
        let budget = self.recorder.budget.clone();
        let position = Position {
            run_id: Arc::clone(&self.run_id),
            call_id: Some(path.to_owned()),
            usage: budget.usage(),
            budget: Some(budget),
            ..Position::default()
        };
        RunContext { deps: self.deps.clone(), position: Arc::new(position) }
    }

    fn reporter(&self, author: &str, path: &str) -> Option<Reporter> {
        let (events, author, path) = (self.events?.clone(), author.to_owned(), path.to_owned());
        Some(Box::new(move |event| {
            let (events, event) = (
                events.clone(),
                WorkflowEvent::Agent { author: author.clone(), path: path.clone(), event },
            );
            Box::pin(async move { drop(events.send(Ok(event)).await) })
        }))
    }

    async fn emit(&self, event: impl FnOnce() -> WorkflowEvent<S>) {
        if let Some(events) = self.events {
            // The receiver lives as long as this future does.
            events.send(Ok(event())).await.ok();
        }
    }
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

fn child(path: &str, index: usize) -> String {
    if path.is_empty() { index.to_string() } else { format!("{path}/{index}") }
}
