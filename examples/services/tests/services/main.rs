//! Runs each example as its users do, against a mock model server on loopback.

mod chat;
mod otlp;
mod serve;
mod support;
mod terminal;
