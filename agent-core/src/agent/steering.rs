//! Messages that the user sends into a run that is under way.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use super::driver::Driver;
use crate::run::Record;
use crate::{Error, Message, Prompt, lock};

/// Sends the user's messages into a run. Clones are the same sender.
///
/// A message reaches the next request. If the model has just answered, it is asked once more.
///
/// ```
/// # use typed_agent::{Agent, Steering, testing::AutoModel};
/// # let agent: Agent = Agent::builder().model(AutoModel::new()).build()?;
/// let steering = Steering::new();
/// let run = agent.run("Plan a trip.").steering(&steering);
/// assert!(steering.send("By train, please.").is_ok());
/// assert_eq!(run.blocking()?.messages[1].text(), "By train, please.");
/// assert!(steering.send("Too late.").is_err());
/// # Ok::<(), typed_agent::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Steering(Arc<Mutex<Inbox>>);

#[derive(Debug, Default)]
struct Inbox {
    waiting: VecDeque<Prompt>,
    is_closed: bool,
}

impl Steering {
    /// A sender for [`Run::steering`](crate::Run::steering).
    pub fn new() -> Self {
        Self::default()
    }

    /// Queues a message. If the run stops first, it waits for the next run that is given this
    /// sender.
    ///
    /// # Errors
    ///
    /// Gives the message back if the run has finished, so that it can start the next one.
    pub fn send(&self, message: impl Into<Prompt>) -> Result<(), Prompt> {
        let mut inbox = lock(&self.0);
        if inbox.is_closed {
            return Err(message.into());
        }
        inbox.waiting.push_back(message.into());
        Ok(())
    }

    pub(super) fn reopened(&self) -> Self {
        lock(&self.0).is_closed = false;
        self.clone()
    }

    /// One step, so that no message is both accepted and missed.
    pub(super) fn close_if_empty(&self) -> bool {
        let mut inbox = lock(&self.0);
        inbox.is_closed = inbox.waiting.is_empty();
        inbox.is_closed
    }

    fn first(&self) -> Option<Prompt> {
        lock(&self.0).waiting.front().cloned()
    }
}

impl Driver {
    pub(super) async fn take_steering(&mut self) -> Result<(), Error> {
        let Some(steering) = self.steering.clone() else { return Ok(()) };
        while let Some(message) = steering.first() {
            self.commit(Record::Steered(Message::user(message))).await?;
            // Only now, so that a journal's failure loses no message.
            lock(&steering.0).waiting.pop_front();
        }
        Ok(())
    }
}
