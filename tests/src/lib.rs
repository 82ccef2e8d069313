//! What the tests share.

/// Stands in for a crate that re-exports the framework, in the `ui` cases.
pub mod reexport {
    pub use typed_agent as framework;
}

pub mod fixtures;
pub mod server;
