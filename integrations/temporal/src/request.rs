//! A run before it starts.

use std::time::Duration;

use serde::Serialize;
use serde_json::Value;
use typed_agent::{Error, Message, Prompt};

use crate::protocol::{Opening, Patience, Start, Subject, to_json};

/// What to run, for [`AgentClient::start`](crate::AgentClient::start).
#[derive(Clone, Debug)]
#[must_use]
pub struct RunRequest(pub(crate) Start);

impl RunRequest {
    /// A run of the workers' agent of this name. `#[agent]` names an agent after its struct.
    pub fn new(agent: impl Into<String>, prompt: impl Into<Prompt>) -> Self {
        let subject = Subject { agent: agent.into(), context: Value::Null };
        let patience = Patience {
            step_timeout: Duration::from_secs(3600),
            heartbeat_timeout: Duration::from_secs(60),
            attempts: 10,
        };
        Self(Start {
            opening: Opening {
                subject,
                prompt: prompt.into(),
                history: Vec::new(),
                state: Value::Null,
            },
            patience,
        })
    }

    /// A run of the workers' workflow of this name, from this first state.
    pub fn workflow(
        name: impl Into<String>,
        prompt: impl Into<String>,
        state: impl Serialize,
    ) -> Result<Self, Error> {
        let mut request = Self::new(name, prompt.into());
        request.0.opening.state = to_json(state, "the state")?;
        Ok(request)
    }

    /// The conversation so far.
    pub fn history(mut self, messages: impl Into<Vec<Message>>) -> Self {
        self.0.opening.history = messages.into();
        self
    }

    /// What [`Agents::agent_with`](crate::Agents::agent_with) makes the deps from, such as a
    /// customer's id. Temporal stores it, so it should hold no secret.
    pub fn context(mut self, context: impl Serialize) -> Result<Self, Error> {
        self.0.opening.subject.context = to_json(context, "the context")?;
        Ok(self)
    }

    /// The longest that one attempt at a model request or a tool call may take: an hour by default,
    /// and at least a second. The agent's own timeouts apply too.
    pub fn step_timeout(mut self, timeout: Duration) -> Self {
        self.0.patience.step_timeout = within_reason(timeout);
        self
    }

    /// How long a worker may stay silent before it is taken for dead: a minute by default, and at
    /// least a second.
    pub fn heartbeat_timeout(mut self, timeout: Duration) -> Self {
        self.0.patience.heartbeat_timeout = within_reason(timeout);
        self
    }

    /// How often a step is tried: 10 times by default, and at least once. A tool that is not
    /// idempotent gets one try.
    pub fn attempts(mut self, attempts: u32) -> Self {
        // To Temporal, 0 means no limit.
        self.0.patience.attempts = attempts.clamp(1, i32::MAX as u32);
        self
    }
}

/// Temporal takes zero for no timeout, and cannot express `Duration::MAX`.
fn within_reason(timeout: Duration) -> Duration {
    timeout.clamp(Duration::from_secs(1), Duration::from_secs(10 * 365 * 24 * 3600))
}
