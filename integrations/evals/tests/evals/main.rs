//! The evals crate, through its public API.

mod checks;
mod files;
mod reports;
mod running;

use std::convert::Infallible;

use typed_agent_evals::{Case, Eval, Report};

/// Cases named `0`, `1` and so on, whose input and expected output are that number.
fn numbers(count: usize) -> Eval<usize, usize> {
    Eval::new((0..count).map(|number| Case::new(number.to_string(), number, number)))
        .output_equals()
}

/// A report in which the cases that `passes` accepts pass.
async fn report_of(
    eval: &Eval<usize, usize>,
    name: &str,
    passes: impl Fn(usize) -> bool,
) -> Report {
    let answer = |number: usize| if passes(number) { number } else { usize::MAX };
    eval.run_fn(name, |number, _| std::future::ready(Ok::<_, Infallible>(answer(*number))))
        .await
        .unwrap()
}
