//! Shortcuts that change no byte of a request and no piece of a reply. Property tests hold them to
//! the plain path.

mod request_body;
mod request_start;
mod similar_events;

pub(super) use request_body::request_body;
pub(super) use request_start::RequestStarts;
pub(super) use similar_events::LastEvent;
