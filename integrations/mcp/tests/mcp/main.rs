//! Both directions, on loopback. The tests in `interop` need what `.ci/interop` installs.

mod client;
mod interop;
mod mock;
mod numbers;
#[cfg(unix)]
mod process;
mod secrets;
mod server;
mod support;
