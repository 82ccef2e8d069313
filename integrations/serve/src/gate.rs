//! Admits runs: so many in all, so many for each caller, and one in each conversation.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use tokio::sync::watch;

use crate::refusal::Refusal;

/// A client that stops a run and sends its next message may be heard before it is seen to be gone.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug)]
pub(crate) struct RunLimits {
    pub total: usize,
    pub each_caller: usize,
}

impl Default for RunLimits {
    fn default() -> Self {
        Self { total: 1024, each_caller: 32 }
    }
}

#[derive(Default)]
struct Running {
    total: usize,
    callers: HashMap<String, usize>,
    conversations: HashSet<String>,
}

pub(crate) struct Gate {
    limits: RunLimits,
    running: Arc<watch::Sender<Running>>,
}

/// A run's place, until it is dropped.
pub(crate) struct Permit {
    running: Arc<watch::Sender<Running>>,
    caller: String,
    conversation: Option<String>,
}

impl Gate {
    pub fn new(limits: RunLimits) -> Self {
        Self { limits, running: Arc::default() }
    }

    /// Waits a moment for the run in a conversation to end.
    pub async fn settle(&self, conversation: &str) {
        let mut running = self.running.subscribe();
        let ended = running.wait_for(|running| !running.conversations.contains(conversation));
        tokio::time::timeout(PATIENCE, ended).await.ok();
    }

    pub async fn enter(&self, caller: &str, conversation: Option<&str>) -> Result<Permit, Refusal> {
        if let Some(conversation) = conversation {
            self.settle(conversation).await;
        }
        let mut admitted = Ok(());
        self.running.send_if_modified(|running| {
            admitted = running.add(caller, conversation, self.limits);
            // Nobody waits for a run to begin.
            false
        });
        admitted.map(|()| Permit {
            running: self.running.clone(),
            caller: caller.to_owned(),
            conversation: conversation.map(str::to_owned),
        })
    }
}

impl Running {
    fn add(
        &mut self,
        caller: &str,
        conversation: Option<&str>,
        limits: RunLimits,
    ) -> Result<(), Refusal> {
        if conversation.is_some_and(|key| self.conversations.contains(key)) {
            return Err(Refusal::conflict("The agent is still answering in this conversation."));
        }
        if self.total >= limits.total {
            return Err(too_many("run_limit", limits.total));
        }
        if self.callers.get(caller).copied().unwrap_or(0) >= limits.each_caller {
            return Err(too_many("caller_run_limit", limits.each_caller));
        }
        self.total += 1;
        *self.callers.entry(caller.to_owned()).or_default() += 1;
        self.conversations.extend(conversation.map(str::to_owned));
        Ok(())
    }
}

fn too_many(setting: &str, limit: usize) -> Refusal {
    let message = format!("The server's `{setting}` of {limit} runs at once is reached.");
    Refusal::new(StatusCode::TOO_MANY_REQUESTS, "too_many_runs", message)
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.running.send_modify(|running| {
            running.total -= 1;
            if let Some(count) = running.callers.remove(&self.caller).filter(|count| *count > 1) {
                running.callers.insert(std::mem::take(&mut self.caller), count - 1);
            }
            if let Some(conversation) = &self.conversation {
                running.conversations.remove(conversation);
            }
        });
    }
}
