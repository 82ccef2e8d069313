//! Gives a long prompt the room that it needs, where Ollama would cut it.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::model::{Finish, Response, Settings};
use crate::{Error, ErrorKind, Usage};

const SMALLEST_DEFAULT_CONTEXT: u32 = 2048;
const LARGEST_CONTEXT: u32 = 256 << 10;

/// The context to ask for. It only grows, since each change makes the server load the model again.
pub(in crate::providers) struct ContextSize {
    /// 0 while the server's default has been enough.
    tokens: AtomicU32,
    is_fixed: bool,
}

impl ContextSize {
    pub fn new(fixed: Option<u32>) -> Self {
        Self { tokens: fixed.unwrap_or(0).into(), is_fixed: fixed.is_some() }
    }

    /// Whether the settings leave the size to this.
    pub fn is_open(&self, settings: &Settings) -> bool {
        settings.extra_body.get("options").is_none_or(|options| options.get("num_ctx").is_none())
    }

    pub fn current(&self) -> Option<u32> {
        Some(self.tokens.load(Relaxed)).filter(|tokens| *tokens > 0)
    }

    /// Whether the request is worth sending again.
    pub fn grow_after_error(&self, error: &Error, used: Option<u32>, body_length: usize) -> bool {
        // A token takes four bytes or so. If this is too low, the next round doubles it.
        let guess = (body_length / 4).min(32 << 10) as u32;
        let is_overflow = error.kind() == ErrorKind::ContextOverflow;
        let has_grown = is_overflow && self.grow(used, guess.max(used.unwrap_or(4096)));
        if error.status().is_some() && !has_grown && !self.is_fixed {
            // No size fits this prompt, or the server's memory, and later requests should not pay
            // for that.
            self.tokens.store(0, Relaxed);
        }
        has_grown
    }

    /// A reply that the context cut short, mostly by the prompt's share, is asked for again with
    /// more room.
    pub fn grow_after_reply(
        &self,
        response: &mut Response,
        used: Option<u32>,
        settings: &Settings,
    ) {
        let Usage { input_tokens, output_tokens, .. } = response.usage;
        let total = response.usage.total_tokens().min(LARGEST_CONTEXT.into()) as u32;
        let is_context_full = response.finish == Finish::Length
            && total.saturating_add(2) >= used.unwrap_or(SMALLEST_DEFAULT_CONTEXT)
            && settings.max_tokens.is_none_or(|limit| output_tokens < limit.into());
        if is_context_full
            && input_tokens > output_tokens
            && self.grow(used, total.saturating_add(2))
        {
            response.finish = Finish::Discarded;
        }
    }

    fn grow(&self, used: Option<u32>, beyond: u32) -> bool {
        let may_grow = !self.is_fixed && used.is_none_or(|used| used < LARGEST_CONTEXT);
        if may_grow {
            self.tokens.fetch_max((beyond + 1).next_power_of_two().min(LARGEST_CONTEXT), Relaxed);
        }
        may_grow
    }
}
