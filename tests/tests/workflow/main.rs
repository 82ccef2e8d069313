//! Workflows, through `#[workflow]` and `#[step]`.

mod compose;
mod forms;
mod resume;
mod run;
mod values;
