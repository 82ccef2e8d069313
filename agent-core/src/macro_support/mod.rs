//! What generated code calls. None of it is part of the public API.

#![allow(missing_docs, missing_debug_implementations)]

mod agents;
mod argument;
mod fields;
mod listing;
pub(crate) mod message;
mod parameters;
mod previews;
mod provides;
mod returns;
mod tools;

pub use std::boxed::Box;

pub use {schemars, serde, serde_json};

pub use self::agents::{agent_builder, with_instructions, with_template, with_validator};
pub use self::argument::Argument;
pub use self::fields::{Shown, copy_of, starts_unset, state_of};
pub use self::listing::{Listed, NameCheck, ToolNames};
pub use self::parameters::Parameters;
pub use self::previews::Debugged;
pub use self::provides::{Provides, Same, without_deps};
pub use self::returns::Returned;
pub use self::tools::{async_tool, listed, sync_tool};
pub use crate::IntoToolset;
pub use crate::workflow::builder::{DeclaredAgent, Parts, workflow_builder};
pub use crate::workflow::node::{Key, Mapping, Node};
pub use crate::workflow::shape::{MapShape, Read, Shape, StepShape, Write};
pub use crate::workflow::steps::{SameState, agent_step, assign, async_step, items_of, result_of, sync_step};
pub use crate::workflow::wiring::check_wiring;

/// Traits whose methods generated code calls. They come without names, which could hide the user's.
pub mod fallbacks {
    pub use super::argument::BadArgument as _;
    pub use super::fields::{AsField as _, PlainField as _, ShownAsJson as _};
    pub use super::listing::AnyTools as _;
    pub use super::previews::Opaque as _;
    pub use super::returns::{PlainReturn as _, SerializedReturn as _};
    pub use crate::workflow::steps::AnyStep as _;
}
