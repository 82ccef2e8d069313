//! Ready [`Hook`]s that keep a long conversation within a model's context.
//!
//! Both act only once the history passes their budget, and then cut well below it, so that the
//! provider's prompt cache stays useful for many turns. Neither parts a call from its result.
//! Tokens are estimated at four bytes each, and 1,500 for an attachment.

mod cut;
mod memory;
mod summarise;

use cut::{Cut, size, tokens};
pub use summarise::Summarise;

use crate::{Hook, Message, RunContext, ToolError};

/// Leaves out the oldest turns. The latest user message and the latest turn always stay.
#[derive(Clone, Copy, Debug)]
pub struct KeepTokens(pub usize);

impl<D: Send + Sync + 'static> Hook<D> for KeepTokens {
    async fn rewrite_history(
        &self,
        _: &RunContext<D>,
        messages: &[Message],
    ) -> Result<Option<Vec<Message>>, ToolError> {
        let budget = self.0;
        if size(messages) <= budget {
            return Ok(None);
        }
        // Cutting where each earlier request was cut gives a new run the same start as the last
        // one.
        let (mut kept, mut kept_size) = (Vec::new(), 0);
        for (index, message) in messages.iter().enumerate() {
            kept.push(message);
            kept_size += tokens(message);
            let ends_request =
                matches!(messages.get(index + 1), None | Some(Message::Assistant { .. }));
            if ends_request
                && kept_size > budget
                && let Some(cut) = Cut::down_to(budget / 4 * 3, &kept)
            {
                kept = cut.kept(&kept).copied().collect();
                kept_size = size(&kept);
            }
        }
        Ok((kept.len() < messages.len()).then(|| kept.into_iter().cloned().collect()))
    }
}
