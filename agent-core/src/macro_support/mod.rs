//! What generated code calls. None of it is part of the public API.

#![allow(missing_docs, missing_debug_implementations)]

mod agents;
mod argument;
mod callbacks;
mod comparison;
mod constants;
mod constraints;
mod fields;
mod listing;
pub(crate) mod message;
mod names;
mod output_tools;
mod parameters;
mod previews;
mod provides;
mod returns;
mod tools;
mod unbuilt;

pub use std::boxed::Box;
pub use std::marker::PhantomData;
pub use std::sync::Arc;

pub use {schemars, serde, serde_json};

pub use self::agents::{add, declare, with_template};
pub use self::argument::Argument;
pub use self::comparison::Pair;
pub use self::constants::{Named, any, ask, named};
pub use self::constraints::Constrained;
pub(crate) use self::fields::Content;
pub use self::fields::{Shown, copy_of, state_of};
pub use self::listing::{
    AnyTools, Listed, Listing, OwnDeps, SharedByTools, SharedToolset, ToolsFor, toolset_of,
};
pub use self::message::Message;
pub use self::names::{NameCheck, Names, Required, ToolNames, names_of};
pub use self::output_tools::output_tool;
pub use self::parameters::Parameters;
pub use self::previews::{CheckedPreview, Debugged, has_preview};
pub use self::provides::{HasPart, Provides, Same, Shareable, Supplies, without_deps};
pub use self::returns::Returned;
pub(crate) use self::returns::{Caller, on_blocking_thread};
pub use self::tools::{async_tool, listed, sync_tool};
pub use self::unbuilt::{UnbuiltAgent, UnbuiltWorkflow};
pub use crate::IntoToolset;
pub use crate::agent::Target;
pub use crate::workflow::builder::{DeclaredAgent, Parts, workflow_builder};
pub use crate::workflow::code_step::{async_step, sync_step};
pub use crate::workflow::entry::{
    Built, Entry, Invalid, ShapeOn, Shaped, StepOn, Unnamed, inherited, shape_of,
};
pub use crate::workflow::key::{Writable, key};
pub use crate::workflow::node::{Mapping, Node};
pub use crate::workflow::shape::{MapShape, Read, Shape, StepShape, Write};
pub use crate::workflow::steps::{AgentStep, collected, items_of, result_of, written};
pub use crate::workflow::wiring::check_wiring;

/// Traits whose methods generated code calls. They come without names, which could hide the user's.
pub mod fallbacks {
    pub use super::agents::AddedOnPart as _;
    pub use super::argument::BadArgument as _;
    pub use super::comparison::{ByDebug as _, Incomparable as _};
    pub use super::constants::NotText as _;
    pub use super::constraints::Unclassified as _;
    pub use super::fields::{AsField as _, PlainField as _, ShownAsJson as _};
    pub use super::listing::{AnyTools as _, Nameless as _, ToolsOnPart as _};
    pub use super::previews::Opaque as _;
    pub use super::returns::{PlainReturn as _, SerializedReturn as _};
    pub use crate::workflow::entry::{AnyStep as _, StepOnPart as _};
}
