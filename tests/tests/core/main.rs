//! The core crate, through its public API.

mod cassettes;
mod decode;
mod decode_properties;
mod effects;
mod embeddings;
mod events;
mod extending;
mod format_1;
mod fragments;
mod grammar;
mod hooks;
mod live;
mod output;
mod pause;
mod run;
mod stream;
mod support;
mod untagged;
mod written_schemas;
