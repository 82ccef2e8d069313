//! Checks of the output.

use serde::Serialize;

use crate::{Eval, Verdict};

impl<I, O: PartialEq + Serialize> Eval<I, O, O> {
    /// The output equals the case's `expected`.
    pub fn output_equals(self) -> Self {
        self.check("output", |trial| equal(trial.output, trial.expected))
    }
}

impl<I, O, E> Eval<I, O, E> {
    /// A part of the output equals a part of the case's `expected`, or all of it.
    pub fn field_equals<T: PartialEq + Serialize + ?Sized>(
        self,
        name: impl Into<String>,
        of_output: impl Fn(&O) -> &T + Send + Sync + 'static,
        of_expected: impl Fn(&E) -> &T + Send + Sync + 'static,
    ) -> Self {
        self.check(name, move |trial| equal(of_output(trial.output), of_expected(trial.expected)))
    }
}

fn equal<T: PartialEq + Serialize + ?Sized>(got: &T, expected: &T) -> Verdict {
    let shown = |value| serde_json::to_string(value).unwrap_or_default();
    Verdict::pass_if(got == expected, || {
        format!("expected {}, got {}", shown(expected), shown(got))
    })
}
