//! Models: the trait, the data that crosses it, and layers that wrap any model.

mod inspect;
mod interface;
mod memory;
mod request;
mod response;
mod settings;
mod sink;
mod tool_spec;

pub use inspect::inspect;
pub(crate) use inspect::{BodyWatcher, is_inspected};
pub use interface::{AnyModel, Model, Profile};
pub use memory::RunMemory;
pub use request::{Answer, Request};
pub use response::{Finish, Response};
pub use settings::{Settings, Thinking};
pub use sink::{Delta, Sink};
pub use tool_spec::ToolSpec;
pub(crate) use tool_spec::{OUTPUT_TOOL, is_output_tool, unusable_schema};

pub use crate::layers::{
    ConcurrencyLimit, Fallback, Grammar, Price, Priced, RateLimit, Retry, TextCalls, TextReasoning,
};
