//! A conversation: the records of its runs, one run after the other.

use typed_agent::run::{Action, Decision, PendingCall, Record, Waiting};
use typed_agent::{Agent, ErrorKind, IntoDeps, Message, Run, RunState, Usage};

use crate::StoreError;
use crate::journal::{Entry, RunJournal};
use crate::log::Log;
use crate::replay::Replayed;

/// A conversation as it stood when it was loaded. If another writer has changed it since, writing
/// is a [`StoreError::Conflict`].
pub struct Conversation {
    log: Log,
    replayed: Replayed,
    is_abandoned: bool,
    next_label: Option<String>,
    /// What the next run follows in place of the last one, after a `branch`.
    branch: Option<Option<Box<RunState>>>,
}

impl Conversation {
    pub(crate) fn new(log: Log, replayed: Replayed) -> Self {
        Self { log, replayed, is_abandoned: false, next_label: None, branch: None }
    }

    /// All its messages. A call that has no result yet is answered with a stand-in.
    pub fn messages(&self) -> Vec<Message> {
        self.replayed.last_run.as_ref().map(RunState::to_history).unwrap_or_default()
    }

    /// What all its runs have spent, with the agents inside them.
    pub fn usage(&self) -> Usage {
        self.replayed.usage()
    }

    /// Its latest run, ended or not.
    pub fn last_run(&self) -> Option<&RunState> {
        self.replayed.last_run.as_ref()
    }

    /// Whether the last run has steps left: it paused, was cut short, or is still under way
    /// somewhere.
    pub fn is_unfinished(&self) -> bool {
        self.replayed.last_run.as_ref().is_some_and(|run| match run.next() {
            Ok(action) => action != Action::Finish,
            Err(error) => error.kind() == ErrorKind::Paused,
        })
    }

    /// Whether the last run was cancelled or dropped, as by a Stop button. It can be
    /// [resumed](Self::resume), or the next run can [`start`](Self::start).
    pub fn is_stopped(&self) -> bool {
        self.replayed.is_stopped
    }

    /// The calls that the last run waits on.
    pub fn pending(&self) -> Vec<PendingCall> {
        self.replayed.last_run.as_ref().map(RunState::pending).unwrap_or_default()
    }

    /// Stores the decision on a call that waits for approval, an answer or its result. It takes effect on
    /// [`resume`](Self::resume), here or in another process.
    ///
    /// A call that has started is refused, so that an approval that arrives twice cannot run it
    /// twice.
    pub async fn decide(&mut self, call_id: &str, decision: Decision) -> Result<(), StoreError> {
        self.store_decision(call_id, decision, false).await
    }

    /// Stores the decision on a call that is [`Waiting::Interrupted`]. Approving it runs it again.
    ///
    /// A call that is still running in another process looks the same, so make sure that process
    /// has ended.
    pub async fn recover(&mut self, call_id: &str, decision: Decision) -> Result<(), StoreError> {
        self.store_decision(call_id, decision, true).await
    }

    async fn store_decision(
        &mut self,
        id: &str,
        decision: Decision,
        is_interrupted: bool,
    ) -> Result<(), StoreError> {
        let refused = || StoreError::NotWaiting(id.to_owned());
        let fits = |pending: &PendingCall| {
            pending.call.id == id && (pending.waiting == Waiting::Interrupted) == is_interrupted
        };
        let run = self
            .replayed
            .last_run
            .as_mut()
            .filter(|run| run.pending().iter().any(fits))
            .ok_or_else(refused)?;
        run.check_decision(id, &decision).map_err(|unfit| StoreError::Unfit(unfit.to_string()))?;
        let record = Record::Decided { call_id: id.to_owned(), decision };
        self.log.append(&[Entry::Step(record.clone())]).await?;
        self.replayed.is_stopped = false;
        run.apply(record).map_err(|_| refused())
    }

    /// Lets [`start`](Self::start) give up an unfinished run. Its waiting calls are then never run.
    #[must_use]
    pub fn abandon(self) -> Self {
        Self { is_abandoned: true, ..self }
    }

    /// The label of each run, oldest first. Runs that a [`branch`](Self::branch) left are counted.
    pub fn labels(&self) -> &[Option<String>] {
        &self.replayed.labels
    }

    /// Has [`start`](Self::start) store a text of yours with its run, such as the id of a message.
    #[must_use]
    pub fn label(self, label: impl Into<String>) -> Self {
        Self { next_label: Some(label.into()), ..self }
    }

    /// Has [`start`](Self::start) follow the run at this place in [`labels`](Self::labels), or with
    /// `None` no run at all, as when a user edits a message. Later runs stay in the store, and one
    /// that is unfinished is given up.
    ///
    /// # Errors
    ///
    /// [`StoreError::NoRun`] if there is no run at that place.
    pub async fn branch(self, after: Option<usize>) -> Result<Self, StoreError> {
        let base = match after {
            None => None,
            Some(run) if run >= self.replayed.labels.len() => {
                return Err(StoreError::NoRun(self.log.id().to_owned()));
            }
            Some(run) if run + 1 == self.replayed.labels.len() => self.replayed.last_run.clone(),
            Some(run) => Replayed::first_runs(&self.log, run + 1).await?.last_run,
        };
        Ok(Self { branch: Some(base.map(Box::new)), ..self.abandon() })
    }

    /// Gives a new run this conversation as its history, and has it store each step.
    /// Messages given to [`Run::history`], before or after, are added to the conversation.
    ///
    /// # Errors
    ///
    /// [`StoreError::Unfinished`], unless the last run has ended, been
    /// [stopped](Self::is_stopped) or been [abandoned](Self::abandon).
    pub fn start<D: Send + Sync + 'static, O: Send + 'static>(
        self,
        run: Run<D, O>,
    ) -> Result<Run<D, O>, StoreError> {
        if self.is_unfinished() && !self.replayed.is_stopped && !self.is_abandoned {
            return Err(StoreError::Unfinished(self.log.id().to_owned()));
        }
        let run =
            match self.branch.as_ref().map_or(self.replayed.last_run.as_ref(), Option::as_deref) {
                Some(earlier) => run.after(earlier),
                None => run,
            };
        let run_start = self.log.len();
        Ok(run.journal(RunJournal::new(
            self.log,
            run_start,
            self.replayed.last_run,
            self.next_label,
        )))
    }

    /// Goes on with the last run, and stores each step. A run that had finished gives its output
    /// again.
    ///
    /// # Errors
    ///
    /// [`StoreError::NoRun`] if the conversation is empty.
    pub fn resume<D: Send + Sync + 'static, O: Send + 'static>(
        self,
        agent: &Agent<D, O>,
        deps: impl IntoDeps<D>,
    ) -> Result<Run<D, O>, StoreError> {
        let state =
            self.replayed.last_run.ok_or_else(|| StoreError::NoRun(self.log.id().to_owned()))?;
        let journal = RunJournal::new(self.log, self.replayed.run_start, None, None);
        Ok(agent.resume(state, deps).journal(journal))
    }
}

impl std::fmt::Debug for Conversation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Conversation").field(&self.log.id()).finish()
    }
}
