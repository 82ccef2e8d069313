//! An eval's cases and settings.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use crate::checks::Check;
use crate::{Case, RunReport};

const DEFAULT_CONCURRENCY: usize = 4;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);

type Listener<I, E> = dyn Fn(&Case<I, E>, &RunReport) + Send + Sync;

/// Cases with inputs `I` and expectations `E`, and the checks that an agent's output `O` must pass.
///
/// One eval can [`run`](Self::run) on any number of agents.
#[must_use]
pub struct Eval<I, O, E = O> {
    pub(crate) cases: Vec<Case<I, E>>,
    pub(crate) checks: Vec<Check<I, O, E>>,
    pub(crate) repeats: usize,
    pub(crate) concurrency: usize,
    pub(crate) timeout: Duration,
    pub(crate) resume_folder: Option<PathBuf>,
    pub(crate) listener: Box<Listener<I, E>>,
}

impl<I, O, E> Eval<I, O, E> {
    /// An eval with no checks yet, in which a run passes if it gives an output.
    pub fn new(cases: impl IntoIterator<Item = Case<I, E>>) -> Self {
        Self {
            cases: cases.into_iter().collect(),
            checks: Vec::new(),
            repeats: 1,
            concurrency: DEFAULT_CONCURRENCY,
            timeout: DEFAULT_TIMEOUT,
            resume_folder: None,
            listener: Box::new(|_, _| {}),
        }
    }

    /// How often each case runs; once if unset.
    pub fn repeat(self, repeats: usize) -> Self {
        Self { repeats, ..self }
    }

    /// How many runs are under way at once; 4 if unset.
    pub fn concurrency(self, concurrency: usize) -> Self {
        Self { concurrency, ..self }
    }

    /// How long a run, or one of its checks, may take before it fails; ten minutes if unset.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Saves each finished run in `folder`, so that an interrupted eval of the same name goes on
    /// where it stopped.
    ///
    /// The file is deleted when the eval ends, and the next one measures afresh.
    pub fn resume_in(self, folder: impl Into<PathBuf>) -> Self {
        Self { resume_folder: Some(folder.into()), ..self }
    }

    /// Calls `listener` with each run as it ends. A resumed eval first calls it with the runs that
    /// were saved.
    pub fn on_run(
        self,
        listener: impl Fn(&Case<I, E>, &RunReport) + Send + Sync + 'static,
    ) -> Self {
        Self { listener: Box::new(listener), ..self }
    }

    pub(crate) fn check_names(&self) -> Vec<String> {
        self.checks.iter().map(|check| check.name.clone()).collect()
    }
}

impl<I, O, E> fmt::Debug for Eval<I, O, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Eval")
            .field("cases", &self.cases.len())
            .field("checks", &self.check_names())
            .finish()
    }
}
