//! What generated code calls. None of it is part of the public API.

#![allow(missing_docs, missing_debug_implementations)]

mod agents;
pub mod fields;
mod listing;
pub(crate) mod message;
mod parameters;
pub mod previews;
mod provides;
pub mod returns;
mod tools;

pub use std::boxed::Box;

pub use {schemars, serde, serde_json};

pub use self::agents::{agent_builder, with_instructions, with_template, with_validator};
pub use self::fields::{Field, Shown, copy_of, starts_unset, state_of};
pub use self::listing::{AnyTools, Listed, NameCheck, ToolNames};
pub use self::parameters::{Parameters, ToolArgument, tool_argument};
pub use self::provides::{Provides, Same, without_deps};
pub use self::returns::Returned;
pub use self::tools::{Signature, async_tool, derived, listed, sync_tool};
pub use crate::workflow::builder::{DeclaredAgent, Parts, workflow_builder};
pub use crate::workflow::node::{Key, Mapping, Node};
pub use crate::workflow::shape::{MapShape, Read, Shape, StepShape, Write};
pub use crate::workflow::steps::{AnyStep, SameState, agent_step, assign, async_step, items_of, result_of, sync_step};
pub use crate::workflow::wiring::check_wiring;
