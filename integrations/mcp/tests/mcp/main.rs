//! Both directions, on loopback. The tests in `interop` need what `.ci/integrations` installs.

mod authority;
mod calls;
mod catalog;
mod client;
mod interop;
mod mock;
mod numbers;
mod oauth;
#[cfg(unix)]
mod process;
mod questions;
mod secrets;
mod server;
mod support;
