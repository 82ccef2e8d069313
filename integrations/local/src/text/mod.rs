//! From messages to tokens, and from tokens to text.

mod call_syntax;
mod reply;
mod template;
mod tokenizer;
mod vocabulary;

pub(crate) use self::call_syntax::{CallSyntax, takes_tools};
pub(crate) use self::reply::ReplyText;
pub(crate) use self::template::{ChatTemplate, Conversation};
pub(crate) use self::vocabulary::Vocabulary;
pub(crate) use tokenizer::Tokenizer;
