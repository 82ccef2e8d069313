//! What is known about providers and models, as data.

mod bedrock;
mod models;
mod protocol;
mod quirks;

pub(super) use bedrock::Family;
pub(super) use models::Name;
pub use protocol::Protocol;
pub(super) use quirks::{Effort, Help, Quirks, Sampling};

use super::anthropic::Messages;
use super::bedrock::Converse;
use super::chat::Chat;
use super::codec::Codec;
use super::gemini::Gemini;
use super::ollama::Ollama;
use super::responses::Responses;

pub(super) struct Provider {
    /// Empty for a provider of the user's own.
    pub prefix: &'static str,
    pub codec: &'static dyn Codec,
    /// Empty where every user, or every region, has its own.
    pub base_url: &'static str,
    pub base_url_variable: &'static str,
    pub key_variable: &'static str,
    pub key_header: &'static str,
    telemetry_name: &'static str,
    /// Its id in the price list. `None` where users run the server themselves.
    #[cfg_attr(not(feature = "prices"), allow(dead_code))]
    pub seller: Option<&'static str>,
    pub quirks: fn(Name<'_>) -> Quirks,
}

impl Provider {
    /// Where a user sets the server.
    pub fn server_setting(&self) -> &'static str {
        if self.base_url_variable.is_empty() { "`base_url`" } else { self.base_url_variable }
    }
}

const fn chat(
    prefix: &'static str,
    base_url: &'static str,
    [base_url_variable, key_variable]: [&'static str; 2],
    quirks: fn(Name<'_>) -> Quirks,
) -> Provider {
    let key_header = "authorization";
    Provider {
        prefix,
        codec: &Chat,
        base_url,
        base_url_variable,
        key_variable,
        key_header,
        telemetry_name: prefix,
        seller: Some(prefix),
        quirks,
    }
}

const OPENAI_CHAT: Provider = Provider {
    telemetry_name: "openai",
    seller: Some("openai"),
    ..chat(
        "openai-chat",
        "https://api.openai.com/v1",
        ["OPENAI_BASE_URL", "OPENAI_API_KEY"],
        models::openai_chat,
    )
};
const AZURE_CHAT: Provider = Provider {
    telemetry_name: "azure.ai.openai",
    seller: Some("azure"),
    ..chat("azure-chat", "", ["AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_KEY"], models::azure_chat)
};

const VERTEX: Provider = Provider {
    codec: &Gemini::Vertex,
    key_header: "x-goog-api-key",
    telemetry_name: "gcp.vertex_ai",
    seller: Some("google"),
    ..chat("vertex", "", ["GOOGLE_VERTEX_BASE_URL", "GOOGLE_VERTEX_API_KEY"], models::google)
};
static VERTEX_CLAUDE: Provider =
    Provider { codec: &Messages::Vertex, quirks: models::vertex_claude, ..VERTEX };

static PROVIDERS: [Provider; 16] = [
    Provider {
        codec: &Ollama,
        seller: None,
        ..chat(
            "ollama",
            "http://127.0.0.1:11434",
            ["OLLAMA_HOST", "OLLAMA_API_KEY"],
            models::ollama,
        )
    },
    OPENAI_CHAT,
    Provider { prefix: "openai", codec: &Responses, quirks: models::openai, ..OPENAI_CHAT },
    Provider {
        codec: &Messages::Direct,
        key_header: "x-api-key",
        ..chat(
            "anthropic",
            "https://api.anthropic.com",
            ["ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"],
            models::anthropic,
        )
    },
    Provider {
        codec: &Gemini::Direct,
        key_header: "x-goog-api-key",
        telemetry_name: "gcp.gemini",
        ..chat(
            "google",
            "https://generativelanguage.googleapis.com",
            ["GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY"],
            models::google,
        )
    },
    chat(
        "openrouter",
        "https://openrouter.ai/api/v1",
        ["OPENROUTER_BASE_URL", "OPENROUTER_API_KEY"],
        models::openrouter,
    ),
    chat(
        "groq",
        "https://api.groq.com/openai/v1",
        ["GROQ_BASE_URL", "GROQ_API_KEY"],
        models::gateway,
    ),
    chat(
        "deepseek",
        "https://api.deepseek.com",
        ["DEEPSEEK_BASE_URL", "DEEPSEEK_API_KEY"],
        models::deepseek,
    ),
    Provider {
        telemetry_name: "mistral_ai",
        ..chat(
            "mistral",
            "https://api.mistral.ai/v1",
            ["MISTRAL_BASE_URL", "MISTRAL_API_KEY"],
            models::mistral,
        )
    },
    Provider {
        telemetry_name: "x_ai",
        ..chat("xai", "https://api.x.ai/v1", ["XAI_BASE_URL", "XAI_API_KEY"], models::xai)
    },
    Provider { prefix: "azure", codec: &Responses, quirks: models::azure, ..AZURE_CHAT },
    AZURE_CHAT,
    Provider {
        seller: None,
        ..chat(
            "llamacpp",
            "http://127.0.0.1:8080/v1",
            ["LLAMACPP_BASE_URL", "LLAMACPP_API_KEY"],
            models::llama_cpp,
        )
    },
    Provider {
        seller: None,
        ..chat("vllm", "http://127.0.0.1:8000/v1", ["VLLM_BASE_URL", "VLLM_API_KEY"], models::vllm)
    },
    Provider {
        codec: &Converse,
        telemetry_name: "aws.bedrock",
        seller: Some("aws"),
        ..chat(
            "bedrock",
            "",
            ["AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "AWS_BEARER_TOKEN_BEDROCK"],
            bedrock::quirks,
        )
    },
    VERTEX,
];

/// The provider of a model string's two halves.
pub(super) fn find(prefix: &str, model: &str) -> Option<&'static Provider> {
    if prefix == VERTEX.prefix && is_vertex_claude(model) {
        return Some(&VERTEX_CLAUDE);
    }
    PROVIDERS.iter().find(|provider| provider.prefix == prefix)
}

fn is_vertex_claude(model: &str) -> bool {
    model.starts_with("claude")
}

/// Tells apart the models of a cloud that cannot read each other's signatures.
pub(super) fn family_mark(provider: &Provider, model: &str) -> String {
    match provider.prefix {
        "bedrock" => format!("/{:?}", Family::of(model)).to_lowercase(),
        "vertex" if is_vertex_claude(model) => "/claude".to_owned(),
        _ => String::new(),
    }
}

/// The provider prefixes that model strings may have.
#[doc(hidden)]
pub fn prefixes() -> impl Iterator<Item = &'static str> {
    PROVIDERS.iter().map(|provider| provider.prefix)
}

/// The provider's name in OpenTelemetry's conventions.
pub(crate) fn telemetry_name(prefix: &str) -> &str {
    PROVIDERS
        .iter()
        .find(|provider| provider.prefix == prefix)
        .map_or(prefix, |provider| provider.telemetry_name)
}
