//! Tests on tiny generated models. They live inside the crate to choose its cache folders.

mod agent;
mod download;
mod generation;
mod loading;
mod network;
mod second_look;
mod tiny;

/// An error with all its causes.
fn explain(error: impl Into<anyhow::Error>) -> String {
    format!("{:#}", error.into())
}

#[track_caller]
fn assert_mentions(text: &str, part: &str) {
    assert!(text.contains(part), "{text:?} does not mention {part:?}");
}
