//! The retrieval crate, through its public API. `.ci/integrations` also runs the tests that need
//! PostgreSQL.

mod agent;
mod folder;
mod index;
mod support;
