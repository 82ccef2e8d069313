//! Providers that the library does not list.

use super::{Converse, Gemini, Messages, Provider, Responses, bedrock, chat, models};

/// The protocol of a provider of your own. See
/// [`HttpModelBuilder::protocol`](crate::providers::HttpModelBuilder::protocol).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Protocol {
    /// OpenAI's Chat Completions, which most servers speak.
    ChatCompletions,
    /// OpenAI's Responses.
    Responses,
    /// Anthropic's Messages.
    Messages,
    /// Google's generateContent.
    GenerateContent,
    /// Amazon Bedrock's Converse.
    Converse,
}

/// It has no server and no variables, so nothing from the environment reaches it.
const UNLISTED: Provider = chat("", "", ["", ""], models::openai_chat);

impl Protocol {
    pub(in crate::providers) fn provider(self) -> &'static Provider {
        match self {
            Self::ChatCompletions => &UNLISTED,
            Self::Responses => &Provider { codec: &Responses, quirks: models::openai, ..UNLISTED },
            Self::Messages => &Provider {
                codec: &Messages::Direct,
                key_header: "x-api-key",
                quirks: models::anthropic,
                ..UNLISTED
            },
            Self::GenerateContent => &Provider {
                codec: &Gemini::Direct,
                key_header: "x-goog-api-key",
                quirks: models::google,
                ..UNLISTED
            },
            Self::Converse => &Provider { codec: &Converse, quirks: bedrock::quirks, ..UNLISTED },
        }
    }
}
