//! Workflows, through `#[workflow]` and `#[step]`.

mod compose;
mod crashes;
mod forms;
mod giving_up;
mod libraries;
mod resume;
mod run;
mod values;
mod waiting;
