//! Both directions, on loopback. The tests in `interop` need what `.ci/interop` installs.

mod client;
mod interop;
mod mock;
#[cfg(unix)]
mod process;
mod server;
mod support;
