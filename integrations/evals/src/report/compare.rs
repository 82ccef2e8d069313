//! Two reports, case by case.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use super::{html, statistics, write};
use crate::{CaseReport, Estimate, EvalError, Report};

const SIGNIFICANCE_LEVEL: f64 = 0.05;

/// How a candidate did against a baseline, on the same cases. It prints as a table.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Comparison<'a> {
    /// The report that is compared against.
    pub baseline: &'a Report,
    /// The report of the change.
    pub candidate: &'a Report,
    /// The cases whose pass rate differs.
    pub changes: Vec<CaseChange<'a>>,
    /// The candidate's pass rate less the baseline's.
    pub difference: Estimate,
    /// The chance of a difference at least this large between two equally good agents.
    pub p_value: f64,
}

/// A case whose pass rate differs between two reports.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct CaseChange<'a> {
    /// The case in the baseline.
    pub baseline: &'a CaseReport,
    /// The case in the candidate.
    pub candidate: &'a CaseReport,
}

impl CaseChange<'_> {
    /// Whether the candidate passed it more often.
    pub fn is_better(&self) -> bool {
        self.steps() > 0
    }

    /// The change in pass rate, times both numbers of repeats, which makes it a whole number.
    fn steps(&self) -> i64 {
        let gained = self.candidate.passes() * self.baseline.runs.len();
        let lost = self.baseline.passes() * self.candidate.runs.len();
        gained as i64 - lost as i64
    }

    pub(super) fn direction(&self) -> &'static str {
        if self.is_better() { "better" } else { "worse" }
    }
}

impl Report {
    /// Compares `candidate` with this report as its baseline. Both must be of the same cases and
    /// checks.
    pub fn compare<'a>(&'a self, candidate: &'a Report) -> Result<Comparison<'a>, EvalError> {
        let steps_in_all = (self.repeats()? * candidate.repeats()?) as f64;
        let mut changes = pair(self, candidate).map_err(|reason| {
            EvalError::Invalid(format!(
                "`{}` and `{}` cannot be compared: {reason}",
                self.name, candidate.name
            ))
        })?;
        let steps: Vec<_> = changes.iter().map(CaseChange::steps).collect();
        let shares: Vec<_> = steps.iter().map(|steps| *steps as f64 / steps_in_all).collect();
        let p_value = statistics::p_value(&steps);
        let mut difference = statistics::mean_change(&shares);
        if p_value >= SIGNIFICANCE_LEVEL {
            // The interval is approximate, and must not rule out what the exact test allows.
            difference.low = difference.low.min(0.0);
            difference.high = difference.high.max(0.0);
        }
        changes.retain(|change| change.steps() != 0);
        Ok(Comparison { baseline: self, candidate, changes, difference, p_value })
    }
}

fn pair<'a>(baseline: &'a Report, candidate: &'a Report) -> Result<Vec<CaseChange<'a>>, String> {
    let checks = |report: &'a Report| BTreeSet::from_iter(&report.checks);
    if let Some(check) = checks(baseline).symmetric_difference(&checks(candidate)).next() {
        return Err(format!("only one has the check `{check}`"));
    }
    let only_one_has = |name| format!("only one has the case `{name}`");
    let mut unpaired: HashMap<_, _> =
        candidate.cases.iter().map(|case| (&case.name, case)).collect();
    let mut pairs = Vec::new();
    for baseline in &baseline.cases {
        let candidate =
            unpaired.remove(&baseline.name).ok_or_else(|| only_one_has(&baseline.name))?;
        if baseline.input != candidate.input || baseline.expected != candidate.expected {
            return Err(format!("the case `{}` was changed", baseline.name));
        }
        pairs.push(CaseChange { baseline, candidate });
    }
    unpaired.into_keys().min().map_or(Ok(pairs), |name| Err(only_one_has(name)))
}

impl Comparison<'_> {
    /// Whether the difference is more than noise, with 95% confidence.
    pub fn is_significant(&self) -> bool {
        self.difference.low > 0.0 || self.difference.high < 0.0
    }

    /// Writes one page that needs no other file, with the comparison and both reports.
    pub fn save_html(&self, path: impl AsRef<Path>) -> Result<(), EvalError> {
        write(path.as_ref(), &html::comparison_page(self))
    }

    pub(super) fn conclusion(&self) -> String {
        let (baseline, candidate) = (&self.baseline.name, &self.candidate.name);
        match (self.is_significant(), self.difference.value > 0.0) {
            (true, true) => format!("{candidate} is better than {baseline}, by more than noise."),
            (true, false) => format!("{candidate} is worse than {baseline}, by more than noise."),
            (false, _) => {
                format!("Any difference between {baseline} and {candidate} may be noise.")
            }
        }
    }

    pub(super) fn summary(&self) -> String {
        let better = self.changes.iter().filter(|change| change.is_better()).count();
        let worse = self.changes.len() - better;
        let Estimate { value, low, high } = self.difference;
        let [value, low, high] = [value, low, high].map(|share| share * 100.0);
        let p_value = if self.p_value < 0.001 {
            "p < 0.001".into()
        } else {
            format!("p = {:.3}", self.p_value)
        };
        format!(
            "{value:+.1} points (95% interval {low:+.1} to {high:+.1}, {p_value}). \
             Of {} cases, {better} got better and {worse} worse.",
            self.baseline.cases.len()
        )
    }
}
