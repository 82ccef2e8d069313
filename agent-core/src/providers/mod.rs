//! Models behind HTTP. Each protocol is a pure codec over one shared transport.
//!
//! A `provider:name` string is all that most programs need. [`HttpModel::builder`] sets the rest.

#[macro_use]
mod json;
mod anthropic;
mod bedrock;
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
mod frames;
mod framing;
mod gemini;
mod model;
mod ollama;
mod place;
#[cfg(feature = "prices")]
mod prices;
mod reply;
mod responses;
mod sign_in;
mod silence;
mod transport;
mod turns;
mod wire;

pub use builder::HttpModelBuilder;
pub(crate) use catalog::telemetry_name;
pub use catalog::{Protocol, prefixes};
pub use model::HttpModel;
pub use sign_in::{Attempt, IntoToken, SignIn};
pub use wire::Exchange;
