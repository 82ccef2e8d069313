//! typed-agent.
