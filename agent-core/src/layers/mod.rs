//! Models that wrap another model. Each works on the `Model` trait alone, as a user's layer does.

mod concurrency;
mod fallback;
mod grammar;
mod priced;
pub(crate) mod rate;
pub(crate) mod retry;
mod text_calls;
mod text_reasoning;

pub use concurrency::ConcurrencyLimit;
pub use fallback::Fallback;
pub use grammar::Grammar;
pub use priced::{Price, Priced};
pub use rate::RateLimit;
pub use retry::Retry;
pub use text_calls::TextCalls;
pub use text_reasoning::TextReasoning;
