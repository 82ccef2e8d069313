//! The results of an eval, as plain data.

mod compare;
mod html;
mod statistics;
mod terminal;
mod transcript;

use std::path::Path;
use std::time::Duration;

pub use compare::{CaseChange, Comparison};
use serde::{Deserialize, Serialize};
use serde_json::Value;
pub use statistics::Estimate;

use crate::{EvalError, Trace};

/// Every run of an eval. It prints as a table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// What was measured.
    pub name: String,
    /// The names of the checks.
    pub checks: Vec<String>,
    /// In the eval's order.
    pub cases: Vec<CaseReport>,
}

/// A case and its runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CaseReport {
    /// The case's name.
    pub name: String,
    /// Its input, as JSON.
    pub input: Value,
    /// What it expects, as JSON.
    pub expected: Value,
    /// One for each repeat.
    pub runs: Vec<RunReport>,
}

/// One run of a case.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RunReport {
    /// The output as JSON, or null if there is an error.
    pub output: Value,
    /// Why there is no output.
    pub error: Option<String>,
    /// One for each check.
    pub checks: Vec<CheckResult>,
    /// What the run did.
    pub trace: Trace,
}

/// What one check said of one run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CheckResult {
    /// The check's name.
    pub name: String,
    /// Whether the run passed it.
    pub passed: bool,
    /// Why. It may be empty.
    pub reason: String,
}

impl Report {
    /// The share of runs that gave an output and passed every check.
    pub fn pass_rate(&self) -> Estimate {
        self.rate_of(RunReport::passed)
    }

    /// A gate for `cargo test`.
    ///
    /// # Panics
    ///
    /// With the report's table, if the pass rate is below `least`, a share from 0 to 1.
    #[track_caller]
    pub fn assert_pass_rate(&self, least: f64) {
        assert!((0.0..=1.0).contains(&least), "a pass rate is from 0 to 1, not {least}");
        assert!(self.pass_rate().value >= least, "the pass rate is below {least}\n{self}");
    }

    /// Writes the report as JSON.
    pub fn save_json(&self, path: impl AsRef<Path>) -> Result<(), EvalError> {
        write(path.as_ref(), &format!("{:#}\n", serde_json::json!(self)))
    }

    /// Reads what [`save_json`](Self::save_json) wrote.
    pub fn load_json(path: impl AsRef<Path>) -> Result<Self, EvalError> {
        let path = path.as_ref();
        let bytes = std::fs::read(path).map_err(|error| EvalError::file(path, error))?;
        let report: Self = serde_json::from_slice(&bytes)
            .map_err(|error| EvalError::file(path, format!("it is no report: {error}")))?;
        report.repeats().map_err(|error| EvalError::file(path, error))?;
        Ok(report)
    }

    /// Writes one page that needs no other file, with charts and the transcript of each failing
    /// run.
    pub fn save_html(&self, path: impl AsRef<Path>) -> Result<(), EvalError> {
        write(path.as_ref(), &html::report_page(self))
    }

    fn runs(&self) -> impl Iterator<Item = &RunReport> {
        self.cases.iter().flat_map(|case| &case.runs)
    }

    /// How often each case ran. Only a report that was edited can lack an answer.
    fn repeats(&self) -> Result<usize, EvalError> {
        let repeats = self.cases.first().map_or(0, |case| case.runs.len());
        if repeats == 0 || self.cases.iter().any(|case| case.runs.len() != repeats) {
            return Err(EvalError::Invalid(format!(
                "`{}` needs cases, with as many runs of each",
                self.name
            )));
        }
        Ok(repeats)
    }

    fn rate_of(&self, passes: impl Fn(&RunReport) -> bool) -> Estimate {
        let share = self.runs().filter(|run| passes(run)).count() as f64
            / self.runs().count().max(1) as f64;
        // Repeats of one case are alike, so only cases count as evidence.
        statistics::proportion(share, self.cases.len())
    }

    /// The rate of each check, and of all together.
    fn rates(&self) -> Vec<(&str, Estimate)> {
        let mut rates = vec![("gave an output", self.rate_of(|run| run.error.is_none()))];
        for name in &self.checks {
            let passes = |run: &RunReport| {
                run.checks.iter().any(|check| check.name == *name && check.passed)
            };
            rates.push((name, self.rate_of(passes)));
        }
        rates.push(("all checks", self.pass_rate()));
        rates
    }

    /// From the shortest to the longest.
    fn latencies(&self) -> Vec<Duration> {
        let mut latencies: Vec<_> = self.runs().map(|run| run.trace.latency).collect();
        latencies.sort();
        latencies
    }

    fn summary(&self) -> String {
        let runs = self.runs().count();
        let passes = self.runs().filter(|run| run.passed()).count();
        let latencies = self.latencies();
        let median = latencies.get(runs / 2).copied().unwrap_or_default();
        let longest = latencies.last().copied().unwrap_or_default();
        let tokens =
            self.runs().map(|run| run.trace.usage.total_tokens()).fold(0, u64::saturating_add);
        format!(
            "{passes} of {runs} runs passed, on {} cases. Latency: median {median:.2?}, longest {longest:.2?}. \
             Tokens: {tokens}.",
            self.cases.len()
        )
    }
}

impl CaseReport {
    /// How many of its runs passed.
    pub fn passes(&self) -> usize {
        self.runs.iter().filter(|run| run.passed()).count()
    }

    /// Such as `2/3`.
    fn score(&self) -> String {
        format!("{}/{}", self.passes(), self.runs.len())
    }
}

impl RunReport {
    /// Whether it gave an output and passed every check.
    pub fn passed(&self) -> bool {
        self.error.is_none() && self.checks.iter().all(|check| check.passed)
    }

    /// Why it did not pass, starting with its error.
    fn failures(&self) -> impl Iterator<Item = String> {
        let failed = self.checks.iter().filter(|check| !check.passed).map(|check| {
            match check.reason.as_str() {
                "" => check.name.clone(),
                reason => format!("{}: {reason}", check.name),
            }
        });
        self.error.iter().map(|error| format!("error: {error}")).chain(failed)
    }
}

/// It makes the folder too: a missing one should not cost the results of a long eval.
fn write(path: &Path, text: &str) -> Result<(), EvalError> {
    let folder = path.parent().map_or(Ok(()), std::fs::create_dir_all);
    folder.and_then(|()| std::fs::write(path, text)).map_err(|error| EvalError::file(path, error))
}
