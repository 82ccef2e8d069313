//! The core crate, through its public API.

mod batches;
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
mod handoffs;
mod hooks;
mod inspection;
mod large;
mod live;
mod nested;
mod output;
mod pause;
mod questions;
mod run;
mod steering;
mod stream;
mod support;
mod untagged;
mod written_schemas;
