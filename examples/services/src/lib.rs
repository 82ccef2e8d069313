//! What the `chat`, `otlp` and `serve` examples share.

/// The model that `AGENT_MODEL` names, or else `ollama:qwen2.5`.
pub fn model() -> String {
    std::env::var("AGENT_MODEL")
        .ok()
        .filter(|name| !name.is_empty())
        .unwrap_or_else(|| "ollama:qwen2.5".into())
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/chat.md")]
struct ChatManual;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/tracing.md")]
struct TracingManual;
