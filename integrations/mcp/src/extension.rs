//! What our client and our server tell each other in `_meta`, which other programs ignore.

/// On a call, its arguments as JSON text, since rmcp reads numbers into an `f64`.
/// On a tool, that the server reads this.
pub(crate) const ARGUMENTS: &str = "typed-agent/arguments";

/// On a call, what stays the same when the caller runs it again.
pub(crate) const IDEMPOTENCY_KEY: &str = "typed-agent/idempotencyKey";
/// On a tool, that a call may be run again under the same key. MCP's `idempotentHint` promises more:
/// that it may be without one.
pub(crate) const IDEMPOTENT: &str = "typed-agent/idempotent";
/// On a tool, that it runs alone in its turn.
pub(crate) const SEQUENTIAL: &str = "typed-agent/sequential";

/// On a question, the schema of its answer, since MCP's forms hold only flat objects.
pub(crate) const ANSWER_SCHEMA: &str = "typed-agent/answerSchema";
/// On the reply to such a question, the answer.
pub(crate) const ANSWER: &str = "typed-agent/answer";

/// On an error result: the tool failed once it had started, so calling it again could repeat its
/// effect.
pub(crate) const OUTCOME_UNKNOWN: &str = "typed-agent/outcomeUnknown";
/// On an error result: the tool asked the model to correct its call, which costs a retry.
pub(crate) const RETRY: &str = "typed-agent/retry";

pub(crate) fn meta(key: &str, value: impl Into<serde_json::Value>) -> rmcp::model::JsonObject {
    [(key.to_owned(), value.into())].into_iter().collect()
}
