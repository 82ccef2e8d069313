//! Checks: what a run must do to pass. Each is a method of [`Eval`].

mod calls;
mod judge;
mod output;
mod spending;

use std::fmt::Display;
use std::future::ready;

pub use calls::Call;
use futures_util::future::BoxFuture;

use crate::{Case, Eval, Trace};

/// It is given no output if the run failed.
type Judge<I, O, E> = dyn for<'a> Fn(&'a Case<I, E>, Option<&'a O>, &'a Trace) -> BoxFuture<'a, Verdict>
    + Send
    + Sync;

pub(crate) struct Check<I, O, E> {
    pub name: String,
    pub judge: Box<Judge<I, O, E>>,
}

/// What a check is shown: a case, and a run of it that gave an output.
#[derive(Debug)]
#[non_exhaustive]
pub struct Trial<'a, I, O, E = O> {
    /// The case's input.
    pub input: &'a I,
    /// What the case expects.
    pub expected: &'a E,
    /// What the run gave.
    pub output: &'a O,
    /// What the run did.
    pub trace: &'a Trace,
}

/// What a check says. A `bool` and a `Result<(), impl Display>` convert into it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verdict {
    pub(crate) passed: bool,
    pub(crate) reason: String,
}

impl Verdict {
    /// The check is passed.
    pub fn pass() -> Self {
        true.into()
    }

    /// The check is failed, and the report shows why.
    pub fn fail(reason: impl Into<String>) -> Self {
        Self { passed: false, reason: reason.into() }
    }

    fn pass_if(passed: bool, reason: impl FnOnce() -> String) -> Self {
        if passed { Self::pass() } else { Self::fail(reason()) }
    }
}

impl From<bool> for Verdict {
    fn from(passed: bool) -> Self {
        Self { passed, reason: String::new() }
    }
}

impl<Reason: Display> From<Result<(), Reason>> for Verdict {
    fn from(result: Result<(), Reason>) -> Self {
        result.map_or_else(|reason| Self::fail(format!("{reason:#}")), |()| Self::pass())
    }
}

impl<I, O, E> Eval<I, O, E> {
    /// Adds any function as a check. A run that gave no output fails it.
    pub fn check<V: Into<Verdict>>(
        self,
        name: impl Into<String>,
        check: impl Fn(Trial<'_, I, O, E>) -> V + Send + Sync + 'static,
    ) -> Self {
        self.check_async(name, move |trial| ready(check(trial).into()))
    }

    /// Adds a check that may wait. It takes what it needs from the trial before its `async` block.
    pub fn check_async<F>(
        self,
        name: impl Into<String>,
        check: impl Fn(Trial<'_, I, O, E>) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output: Into<Verdict>> + Send + 'static,
    {
        self.with_check(
            name.into(),
            Box::new(move |case, output, trace| {
                let Some(output) = output else {
                    return Box::pin(ready(Verdict::fail("the run gave no output")));
                };
                let verdict =
                    check(Trial { input: &case.input, expected: &case.expected, output, trace });
                Box::pin(async { verdict.await.into() })
            }),
        )
    }

    /// Adds a check that also applies to a failed run, which may have done harm before it failed.
    fn check_trace(
        self,
        name: &str,
        check: impl Fn(&Case<I, E>, &Trace) -> Verdict + Send + Sync + 'static,
    ) -> Self {
        self.with_check(
            name.into(),
            Box::new(move |case, _, trace| Box::pin(ready(check(case, trace)))),
        )
    }

    fn with_check(mut self, name: String, judge: Box<Judge<I, O, E>>) -> Self {
        self.checks.push(Check { name, judge });
        self
    }
}
