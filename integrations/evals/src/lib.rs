//! Measures an agent on a set of cases, and says whether a change to it made a difference.
//!
//! An [`Eval`] holds [`Case`]s and checks. Running it on an agent gives a [`Report`], and two
//! reports give a [`Comparison`].
//!
//! ```
//! use typed_agent::{Agent, model::Response, testing::FunctionModel};
//! use typed_agent_evals::{Case, Eval};
//!
//! # #[tokio::main]
//! # async fn main() -> anyhow::Result<()> {
//! # let model = FunctionModel::new(|_| Ok(Response::output(r#"{"value": 8}"#)));
//! let agent = Agent::<(), u32>::builder().model(model).build()?;
//! let cases = [Case::new("spider", "How many legs has a spider?", 8), Case::new("ant", "And an ant?", 6)];
//!
//! let report = Eval::new(cases).output_equals().run("legs", |question| agent.run(*question)).await?;
//! println!("{report}");
//! report.assert_pass_rate(0.5);
//! # Ok(())
//! # }
//! ```

mod cases;
mod checks;
mod error;
mod eval;
mod recorder;
mod report;
mod resume;
mod runner;

pub use cases::Case;
pub use checks::{Call, Trial, Verdict};
pub use error::EvalError;
pub use eval::Eval;
pub use recorder::{Recorder, Trace};
pub use report::{CaseChange, CaseReport, CheckResult, Comparison, Estimate, Report, RunReport};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/evals.md")]
struct Manual;
