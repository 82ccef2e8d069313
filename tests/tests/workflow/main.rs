//! Workflows, through `#[workflow]` and `#[step]`.

mod forms;
mod resume;
mod run;
mod values;
