//! The server's limits and guards, over loopback. The protocols are tested with their own clients,
//! in `interop`.

mod console;
mod conversations;
mod limits;
mod support;
