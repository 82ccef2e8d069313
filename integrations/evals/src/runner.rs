//! Runs an eval's cases, and keeps the failure of one from the others.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Display;
use std::panic::AssertUnwindSafe;
use std::time::Instant;

use futures_util::{FutureExt, StreamExt, stream};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;
use serde_json::Value;
use typed_agent::{Run, printable};

use crate::resume::ProgressFile;
use crate::{Case, CaseReport, CheckResult, Eval, EvalError, Recorder, Report, RunReport, Verdict};

impl<I: Serialize, O: Serialize, E: Serialize> Eval<I, O, E> {
    /// Runs every case on an agent. `start` makes the run for an input, and `name` names the
    /// report.
    pub async fn run<D>(
        &self,
        name: &str,
        start: impl Fn(&I) -> Run<D, O>,
    ) -> Result<Report, EvalError>
    where
        D: Send + Sync + 'static,
        O: Send + 'static,
    {
        let task = |input, recorder: Recorder| {
            let run = recorder.record(start(input));
            async { run.await.map(|result| result.output) }
        };
        self.run_fn(name, task).await
    }

    /// Runs every case on any async function, such as a workflow or several agents in turn.
    ///
    /// Checks and transcripts see the runs that the function passes through its [`Recorder`].
    pub async fn run_fn<'a, F, Failure>(
        &'a self,
        name: &str,
        task: impl Fn(&'a I, Recorder) -> F,
    ) -> Result<Report, EvalError>
    where
        F: Future<Output = Result<O, Failure>>,
        Failure: Display,
    {
        self.validate()?;
        let mut report = self.empty_report(name)?;
        let mut file = self
            .resume_folder
            .as_deref()
            .map(|folder| ProgressFile::open(folder, name))
            .transpose()?;
        // By the index of the case, and then of the repeat.
        let mut finished = match &mut file {
            Some(file) => file.runs_for(&report, self.repeats)?,
            None => BTreeMap::new(),
        };
        for ((case, _), run) in &finished {
            (self.listener)(&self.cases[*case], run);
        }

        let all = (0..self.repeats)
            .flat_map(|repeat| (0..self.cases.len()).map(move |case| (case, repeat)));
        let missing: Vec<_> = all.filter(|key| !finished.contains_key(key)).collect();
        let bar = progress_bar(name, finished.len(), missing.len());
        let task = &task;
        let start = |(case, repeat)| async move {
            (case, repeat, self.run_case(&self.cases[case], task).await)
        };
        let mut running = stream::iter(missing).map(start).buffer_unordered(self.concurrency);
        while let Some((case, repeat, run)) = running.next().await {
            if let Some(file) = &mut file {
                file.save(&report, case, repeat, &run)?;
            }
            bar.suspend(|| (self.listener)(&self.cases[case], &run));
            finished.insert((case, repeat), run);
            bar.inc(1);
        }

        for ((case, _), run) in finished {
            report.cases[case].runs.push(run);
        }
        if let Some(file) = file {
            file.delete();
        }
        Ok(report)
    }

    fn validate(&self) -> Result<(), EvalError> {
        let problem = if self.cases.is_empty() {
            "an eval needs at least one case".into()
        } else if self.repeats == 0 || self.concurrency == 0 {
            "`repeat` and `concurrency` must be at least 1".into()
        } else if let Some(name) = first_repeated(self.cases.iter().map(|case| &case.name)) {
            format!("two cases are named `{name}`")
        } else if let Some(name) = first_repeated(self.checks.iter().map(|check| &check.name)) {
            format!("two checks are named `{name}`")
        } else {
            return Ok(());
        };
        Err(EvalError::Invalid(problem))
    }

    fn empty_report(&self, name: &str) -> Result<Report, EvalError> {
        let describe = |case: &Case<I, E>| {
            let invalid =
                |reason| EvalError::Invalid(format!("the case `{}`: {reason}", case.name));
            let input = json(&case.input).map_err(invalid)?;
            let expected = json(&case.expected).map_err(invalid)?;
            Ok(CaseReport { name: case.name.clone(), input, expected, runs: Vec::new() })
        };
        let cases = self.cases.iter().map(describe).collect::<Result<_, EvalError>>()?;
        Ok(Report { name: name.to_owned(), checks: self.check_names(), cases })
    }

    async fn run_case<'a, F, Failure>(
        &self,
        case: &'a Case<I, E>,
        task: impl Fn(&'a I, Recorder) -> F,
    ) -> RunReport
    where
        F: Future<Output = Result<O, Failure>>,
        Failure: Display,
    {
        let recorder = Recorder::new();
        let started = Instant::now();
        let attempt = async {
            task(&case.input, recorder.clone()).await.map_err(|error| format!("{error:#}"))
        };
        let output = self.contained(attempt).await.flatten();
        let trace = recorder.trace(started.elapsed());

        let mut checks = Vec::new();
        for check in &self.checks {
            let verdict = self
                .contained(async { (check.judge)(case, output.as_ref().ok(), &trace).await })
                .await;
            let Verdict { passed, reason } = verdict.unwrap_or_else(Verdict::fail);
            checks.push(CheckResult { name: check.name.clone(), passed, reason });
        }
        match output.and_then(|output| json(&output)) {
            Ok(output) => RunReport { output, error: None, checks, trace },
            Err(error) => RunReport { output: Value::Null, error: Some(error), checks, trace },
        }
    }

    /// Turns a panic or a hang of the user's code into a reason.
    async fn contained<T>(&self, work: impl Future<Output = T>) -> Result<T, String> {
        match tokio::time::timeout(self.timeout, AssertUnwindSafe(work).catch_unwind()).await {
            Ok(Ok(value)) => Ok(value),
            Ok(Err(panic)) => {
                let message = panic
                    .downcast_ref::<String>()
                    .map(String::as_str)
                    .or(panic.downcast_ref().copied());
                Err(format!("it panicked: {}", message.unwrap_or("no message")))
            }
            Err(_) => {
                Err(format!("it took longer than the eval's `timeout` of {:?}", self.timeout))
            }
        }
    }
}

fn json(value: &impl Serialize) -> Result<Value, String> {
    serde_json::to_value(value).map_err(|error| format!("it cannot be written as JSON: {error}"))
}

fn first_repeated<'a>(mut names: impl Iterator<Item = &'a String>) -> Option<&'a String> {
    let mut seen = HashSet::new();
    names.find(|name| !seen.insert(*name))
}

/// It is drawn on standard error, and only if that is a terminal.
fn progress_bar(name: &str, done: usize, left: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len}, {eta} left")
        .expect("the template is valid");
    let bar = ProgressBar::new((done + left) as u64)
        .with_style(style)
        .with_message(printable(name).into_owned())
        .with_position(done as u64)
        .with_finish(ProgressFinish::AndClear);
    bar.reset_eta();
    bar.tick();
    bar
}
