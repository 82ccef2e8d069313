//! The core crate, through its public API.

mod decode;
mod decode_properties;
mod faults;
mod grammar;
mod hooks;
mod live;
mod output;
mod pause;
mod protocols;
mod run;
mod schemas;
mod stream;
mod support;
