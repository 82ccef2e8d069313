//! Names that are safe in a path or a header.

use serde_json::json;
use sha2::{Digest, Sha256};
use typed_agent::RunContext;

/// The same for the same parts.
pub(crate) fn digest(parts: &[&str]) -> String {
    let hash = Sha256::digest(json!(parts).to_string());
    hash[..16].iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Different each time, in every process.
pub(crate) fn unique() -> String {
    digest(&[&RunContext::new(()).idempotency_key()])
}
