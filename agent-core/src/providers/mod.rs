//! Models behind HTTP. Each protocol is a pure codec over one shared transport.
//!
//! A `provider:name` string is all that most programs need. [`HttpModel::builder`] sets the rest.

#[macro_use]
mod json;
mod anthropic;
mod billing;
mod builder;
mod cache;
mod catalog;
mod chat;
mod codec;
mod credentials;
mod draft;
mod embeddings;
mod errors;
mod framing;
mod gemini;
mod model;
mod ollama;
#[cfg(feature = "prices")]
mod prices;
mod reply;
mod responses;
mod silence;
mod transport;
mod turns;
mod wire;

pub use builder::HttpModelBuilder;
pub use catalog::prefixes;
pub(crate) use catalog::telemetry_name;
pub use model::HttpModel;
pub use wire::Exchange;
