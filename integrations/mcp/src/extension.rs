//! What our client and our server tell each other in `_meta`, which other programs ignore.

/// On a call, its arguments as JSON text, since rmcp reads numbers into an `f64`.
/// On a tool, that the server reads this.
pub(crate) const ARGUMENTS: &str = "typed-agent/arguments";

/// On an error result: the tool failed once it had started, so calling it again could repeat its
/// effect.
pub(crate) const OUTCOME_UNKNOWN: &str = "typed-agent/outcomeUnknown";
/// On an error result: the tool asked the model to correct its call, which costs a retry.
pub(crate) const RETRY: &str = "typed-agent/retry";

pub(crate) fn meta(key: &str, value: impl Into<serde_json::Value>) -> rmcp::model::JsonObject {
    [(key.to_owned(), value.into())].into_iter().collect()
}
