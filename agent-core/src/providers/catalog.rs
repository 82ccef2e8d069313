//! What is known about providers and models, as data.

use super::codec::Codec;
use super::{anthropic::Messages, chat::Chat, gemini::Gemini, ollama::Ollama, responses::Responses};
use crate::model::{Profile, Settings, Thinking};

/// How a provider or a model departs from its protocol.
#[derive(Clone, Copy)]
pub(super) struct Quirks {
    pub profile: Profile,
    /// The `tool_choice` of Chat Completions that forces a call. `None`, in any protocol, if nothing does.
    pub force: Option<&'static str>,
    pub max_tokens_field: &'static str,
    pub strict_tools: bool,
    /// It reasons by default, at a level that can be set. OpenAI's then refuse sampling settings.
    pub is_reasoner: bool,
    /// Thinking is asked for as a number of tokens.
    pub takes_thinking_budget: bool,
    pub refuses_forcing_while_thinking: bool,
    /// For a protocol that requires a limit: the most that the model takes.
    pub max_tokens: u32,
    pub takes_stream_options: bool,
    pub wants_reasoning_content: bool,
    pub has_nine_character_ids: bool,
    /// It refuses a user message right after a tool's result.
    pub needs_reply_to_results: bool,
    pub caches_on_request: bool,
    /// It enforces schemas with a grammar engine, which takes any shape of them.
    pub has_grammar: bool,
    pub gets_grammar_layer: bool,
}

impl Quirks {
    pub fn can_force(&self, settings: &Settings) -> bool {
        let is_thinking = settings.thinking.is_some_and(|thinking| thinking != Thinking::Off)
            || settings.extra_body.get("thinking").is_some_and(|thinking| thinking["type"] == "enabled");
        self.force.is_some() && !(is_thinking && self.refuses_forcing_while_thinking)
    }

    pub fn takes_sampling(&self, settings: &Settings) -> bool {
        !self.is_reasoner || settings.thinking == Some(Thinking::Off)
    }
}

const EVERYTHING: Profile = Profile { tools: true, schema: true, schema_with_tools: true };
const USUAL: Quirks = Quirks {
    // Many servers stop calling tools under a schema, without a word.
    profile: Profile { schema_with_tools: false, ..EVERYTHING },
    force: Some("required"),
    max_tokens_field: "max_tokens",
    strict_tools: false,
    is_reasoner: false,
    takes_thinking_budget: false,
    refuses_forcing_while_thinking: false,
    max_tokens: 32_000,
    takes_stream_options: true,
    wants_reasoning_content: false,
    has_nine_character_ids: false,
    needs_reply_to_results: false,
    caches_on_request: false,
    has_grammar: false,
    gets_grammar_layer: false,
};

pub(super) struct Provider {
    pub prefix: &'static str,
    pub codec: &'static dyn Codec,
    /// Empty where every user has their own.
    pub base_url: &'static str,
    pub base_url_variable: &'static str,
    pub key_variable: &'static str,
    pub key_header: &'static str,
    telemetry_name: &'static str,
    pub quirks: Quirks,
}

const fn chat(prefix: &'static str, base_url: &'static str, variables: [&'static str; 2], quirks: Quirks) -> Provider {
    let [base_url_variable, key_variable] = variables;
    Provider {
        prefix,
        codec: &Chat,
        base_url,
        base_url_variable,
        key_variable,
        key_header: "authorization",
        telemetry_name: prefix,
        quirks,
    }
}

const OPENAI: Provider = Provider {
    telemetry_name: "openai",
    ..chat("openai-chat", "https://api.openai.com/v1", ["OPENAI_BASE_URL", "OPENAI_API_KEY"], USUAL)
};

pub(super) static PROVIDERS: [Provider; 13] = [
    Provider {
        codec: &Ollama,
        ..chat(
            "ollama",
            "http://127.0.0.1:11434",
            ["OLLAMA_HOST", "OLLAMA_API_KEY"],
            Quirks { force: None, has_grammar: true, gets_grammar_layer: true, ..USUAL },
        )
    },
    OPENAI,
    Provider { prefix: "openai", codec: &Responses, ..OPENAI },
    Provider {
        codec: &Messages,
        key_header: "x-api-key",
        ..chat("anthropic", "https://api.anthropic.com", ["ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"], USUAL)
    },
    Provider {
        codec: &Gemini,
        key_header: "x-goog-api-key",
        telemetry_name: "gcp.gemini",
        ..chat(
            "google",
            "https://generativelanguage.googleapis.com",
            ["GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY"],
            USUAL,
        )
    },
    chat("openrouter", "https://openrouter.ai/api/v1", ["OPENROUTER_BASE_URL", "OPENROUTER_API_KEY"], USUAL),
    chat("groq", "https://api.groq.com/openai/v1", ["GROQ_BASE_URL", "GROQ_API_KEY"], USUAL),
    chat(
        "deepseek",
        "https://api.deepseek.com",
        ["DEEPSEEK_BASE_URL", "DEEPSEEK_API_KEY"],
        Quirks {
            profile: Profile { schema: false, ..USUAL.profile },
            force: None,
            wants_reasoning_content: true,
            ..USUAL
        },
    ),
    Provider {
        telemetry_name: "mistral_ai",
        ..chat(
            "mistral",
            "https://api.mistral.ai/v1",
            ["MISTRAL_BASE_URL", "MISTRAL_API_KEY"],
            Quirks {
                force: Some("any"),
                takes_stream_options: false,
                has_nine_character_ids: true,
                needs_reply_to_results: true,
                ..USUAL
            },
        )
    },
    Provider { telemetry_name: "x_ai", ..chat("xai", "https://api.x.ai/v1", ["XAI_BASE_URL", "XAI_API_KEY"], USUAL) },
    Provider {
        telemetry_name: "azure.ai.openai",
        ..chat(
            "azure",
            "",
            ["AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_KEY"],
            Quirks { profile: EVERYTHING, max_tokens_field: "max_completion_tokens", ..USUAL },
        )
    },
    chat(
        "llamacpp",
        "http://127.0.0.1:8080/v1",
        ["LLAMACPP_BASE_URL", "LLAMACPP_API_KEY"],
        Quirks { has_grammar: true, gets_grammar_layer: true, ..USUAL },
    ),
    chat("vllm", "http://127.0.0.1:8000/v1", ["VLLM_BASE_URL", "VLLM_API_KEY"], Quirks { has_grammar: true, ..USUAL }),
];

/// The providers that a rule is for, the beginnings of the model names, and what it changes. Later rules win.
type ModelRule = (&'static [&'static str], &'static [&'static str], fn(&mut Quirks));

const OPENAI_HOSTS: &[&str] = &["openai", "openai-chat", "azure"];
static MODEL_RULES: [ModelRule; 13] = [
    (OPENAI_HOSTS, &["gpt-4o", "gpt-4.", "gpt-5", "gpt-6", "o1", "o3", "o4"], |model| {
        (model.profile, model.strict_tools, model.max_tokens_field) = (EVERYTHING, true, "max_completion_tokens");
    }),
    (OPENAI_HOSTS, &["gpt-5", "gpt-6", "o1", "o3", "o4"], |model| model.is_reasoner = true),
    (OPENAI_HOSTS, &["gpt-5-chat"], |model| model.is_reasoner = false),
    (OPENAI_HOSTS, &["gpt-3", "gpt-4-"], |model| model.profile.schema = false),
    (&["anthropic"], &["claude"], |model| (model.profile, model.caches_on_request) = (EVERYTHING, true)),
    (&["openrouter"], &["anthropic/"], |model| model.caches_on_request = true),
    (
        &["anthropic"],
        &[
            "claude-3",
            "claude-haiku-4-5",
            "claude-sonnet-4-0",
            "claude-sonnet-4-2025",
            "claude-sonnet-4-5",
            "claude-opus-4-0",
            "claude-opus-4-1",
            "claude-opus-4-2025",
            "claude-opus-4-5",
        ],
        |model| (model.takes_thinking_budget, model.refuses_forcing_while_thinking) = (true, true),
    ),
    (&["anthropic"], &["claude-3"], |model| (model.profile.schema, model.max_tokens) = (false, 8192)),
    (&["anthropic"], &["claude-3-haiku", "claude-3-opus"], |model| model.max_tokens = 4096),
    (&["anthropic"], &["claude-fable", "claude-mythos"], |model| model.force = None),
    (&["google"], &["gemini"], |model| model.profile = EVERYTHING),
    (&["google"], &["gemini-1", "gemini-2"], |model| {
        (model.profile, model.takes_thinking_budget) = (USUAL.profile, true)
    }),
    (&["ollama"], &["gpt-oss"], |model| model.is_reasoner = true),
];

impl Provider {
    pub fn quirks_of(&self, model: &str) -> Quirks {
        let mut quirks = self.quirks;
        for (prefixes, beginnings, change) in &MODEL_RULES {
            if prefixes.contains(&self.prefix) && beginnings.iter().any(|beginning| model.starts_with(beginning)) {
                change(&mut quirks);
            }
        }
        quirks
    }
}

/// The provider prefixes that model strings may have.
#[doc(hidden)]
pub fn prefixes() -> impl Iterator<Item = &'static str> {
    PROVIDERS.iter().map(|provider| provider.prefix)
}

/// The provider's name in OpenTelemetry's conventions.
pub(crate) fn telemetry_name(prefix: &str) -> &str {
    PROVIDERS.iter().find(|provider| provider.prefix == prefix).map_or(prefix, |provider| provider.telemetry_name)
}
