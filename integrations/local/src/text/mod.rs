//! From messages to tokens, and from tokens to text.

mod reply;
mod template;
mod vocabulary;

pub(crate) use self::reply::ReplyText;
pub(crate) use self::template::{ChatTemplate, Turn};
pub(crate) use self::vocabulary::Vocabulary;
