//! What sets models apart. Each function starts from the newest behaviour, and lists the older
//! families.
//!
//! A wrong entry costs one request: what a server refuses is dropped or lowered, and remembered.

use super::quirks::{
    EVERY_EFFORT, EVERYTHING, Effort, Help, LOW_TO_HIGH, MINIMAL_TO_HIGH, OFF_TO_HIGH, OPEN,
    Quirks, Sampling, USUAL,
};
use crate::HostedTool::{CodeExecution, WebFetch, WebSearch};
use crate::model::Profile;

/// Models of up to this many billion parameters are small.
const LARGEST_SMALL: f64 = 2.0;
const OPEN_FAMILIES: [&str; 10] =
    ["qwen", "llama", "deepseek", "gpt-oss", "gemma", "glm", "kimi", "minimax", "granite", "phi-"];
const MISTRAL_FAMILIES: [&str; 6] =
    ["mistral", "ministral", "magistral", "devstral", "codestral", "mixtral"];

/// A model's name, and whether its server is the provider's own.
#[derive(Clone, Copy)]
pub(in crate::providers) struct Name<'a> {
    pub model: &'a str,
    pub is_at_home: bool,
}

impl Name<'_> {
    pub(super) fn starts(self, beginnings: &[&str]) -> bool {
        beginnings.iter().any(|beginning| self.model.starts_with(beginning))
    }

    /// Whether it is of one of these versions: `gpt-5` takes in `gpt-5-mini`, but not `gpt-5.1`.
    fn is(self, versions: &[&str]) -> bool {
        let mut rests = versions.iter().filter_map(|version| self.model.strip_prefix(version));
        rests.any(|rest| rest.is_empty() || rest.starts_with('-'))
    }

    /// The same for Claude, whose `claude-opus-5` takes in `claude-opus-5-20260601`, but not
    /// `claude-opus-5-5`.
    fn is_claude(self, versions: &[&str]) -> bool {
        let mut rests = versions
            .iter()
            .filter_map(|version| self.model.strip_prefix("claude-")?.strip_prefix(version));
        rests.any(|rest| {
            rest.is_empty()
                || rest.starts_with(['@', '['])
                || rest.starts_with("-20")
                || rest == "-latest"
        })
    }

    fn is_gpt(self) -> bool {
        let is_o_series =
            self.model.strip_prefix('o').is_some_and(|rest| rest.starts_with(char::is_numeric));
        is_o_series
            || (self.starts(&["gpt-", "chatgpt-", "ft:gpt-", "codex-"])
                && !self.starts(&["gpt-oss"]))
    }

    /// Another vendor's closed model, behind a gateway.
    pub fn is_hosted(self) -> bool {
        let bare = Self { model: self.model.rsplit('/').next().unwrap_or_default(), ..self };
        bare.is_gpt() || self.has(&["claude", "gemini", "grok"])
    }

    pub(super) fn has(self, words: &[&str]) -> bool {
        let model = self.model.to_lowercase();
        words.iter().any(|word| model.contains(word))
    }

    /// For a server that mostly has closed models, where only the name tells an open one.
    fn open_or_usual(self) -> Quirks {
        if self.has(&OPEN_FAMILIES) || self.has(&MISTRAL_FAMILIES) { open(self) } else { USUAL }
    }
}

pub(super) fn openai_chat(name: Name<'_>) -> Quirks {
    if name.is_at_home || name.is_gpt() { gpt(name) } else { gateway(name) }
}

pub(super) fn openai(name: Name<'_>) -> Quirks {
    if name.is_at_home || name.is_gpt() {
        azure(name)
    } else {
        Quirks { takes_stop: false, ..name.open_or_usual() }
    }
}

pub(super) fn azure(name: Name<'_>) -> Quirks {
    Quirks { takes_stop: false, ..gpt(name) }.hosting(&[WebSearch, CodeExecution])
}

/// The deployments that need Chat Completions are mostly those of other vendors' models.
pub(super) fn azure_chat(name: Name<'_>) -> Quirks {
    if name.is_gpt() {
        gpt(name)
    } else {
        Quirks {
            profile: EVERYTHING,
            max_tokens_field: "max_completion_tokens",
            ..name.open_or_usual()
        }
    }
}

fn gpt(name: Name<'_>) -> Quirks {
    let name = Name { model: name.model.trim_start_matches("ft:"), ..name };
    let newest = Quirks {
        profile: EVERYTHING,
        strict_tools: true,
        efforts: LOW_TO_HIGH,
        thinks_by_default: true,
        sampling: Sampling::UnlessThinking,
        max_tokens_field: "max_completion_tokens",
        wants_instructions_as_message: true,
        ..USUAL
    };
    let older = Quirks { wants_instructions_as_message: false, ..newest };
    let without_thinking = Quirks { efforts: &[], thinks_by_default: false, ..older };
    match () {
        () if name.starts(&["gpt-3"]) || name.is(&["gpt-4"]) => {
            Quirks { profile: Profile { schema: false, ..USUAL.profile }, efforts: &[], ..USUAL }
        }
        () if name.starts(&["gpt-4", "chatgpt-4", "gpt-5-chat"]) => without_thinking,
        () if name.is(&["gpt-5.1-chat", "gpt-5.2-chat", "gpt-5.3-chat"]) => {
            Quirks { efforts: &[Effort::Medium], ..older }
        }
        () if name.is(&["gpt-5-pro"]) => Quirks { efforts: &[Effort::High], ..older },
        () if name.is(&["gpt-5.2-pro", "gpt-5.4-pro", "gpt-5.5-pro"]) => {
            Quirks { efforts: &[Effort::Medium, Effort::High], ..older }
        }
        () if name.is(&[
            "o1",
            "o3",
            "o4",
            "gpt-5-codex",
            "gpt-5.1-codex",
            "gpt-6-astra",
            "gpt-6.1-sol",
        ]) =>
        {
            older
        }
        () if name.is(&["gpt-5"]) => Quirks { efforts: MINIMAL_TO_HIGH, ..older },
        () if name.is(&["gpt-5.1", "gpt-5.2", "gpt-5.3", "gpt-5.4"]) => {
            Quirks { efforts: OFF_TO_HIGH, ..without_thinking }
        }
        () if name.is(&["gpt-5.5", "gpt-5.6", "gpt-6-sol", "gpt-6-luna", "gpt-6.1-terra"]) => {
            Quirks { efforts: OFF_TO_HIGH, ..older }
        }
        () => newest,
    }
}

pub(super) fn anthropic(name: Name<'_>) -> Quirks {
    let protocol =
        Quirks { default_max_tokens: Some(32_000), sampling: Sampling::UnlessThinking, ..USUAL };
    if !name.is_at_home && !name.starts(&["claude"]) {
        return Quirks { is_open: name.open_or_usual().is_open, ..protocol };
    }
    let newest = Quirks {
        profile: EVERYTHING,
        force: None,
        forcing_excludes_thinking: true,
        efforts: LOW_TO_HIGH,
        thinks_by_default: true,
        sampling: Sampling::None,
        caches_on_request: true,
        ..protocol
    }
    .hosting(&[WebSearch, WebFetch, CodeExecution]);
    let fifth = Quirks { force: USUAL.force, efforts: OFF_TO_HIGH, ..newest };
    let adaptive = Quirks { thinks_by_default: false, ..fifth };
    let sampled = Quirks { sampling: Sampling::OneUnlessThinking, ..adaptive };
    let budgeted = Quirks { takes_thinking_budget: true, ..sampled };
    let third = Quirks {
        profile: Profile { schema: false, ..newest.profile },
        default_max_tokens: Some(8192),
        ..budgeted
    };
    match () {
        () if name.starts(&["claude-3-haiku", "claude-3-opus"]) => {
            Quirks { efforts: &[], default_max_tokens: Some(4096), ..third }.hosting(&[])
        }
        () if name.starts(&["claude-3-5"]) => Quirks { efforts: &[], ..third },
        () if name.starts(&["claude-3"]) => third,
        () if name.starts(&["claude-4-"])
            || name.is_claude(&["opus-4", "opus-4-0", "sonnet-4", "sonnet-4-0"]) =>
        {
            Quirks { profile: third.profile, ..budgeted }
        }
        () if name.is_claude(&["opus-4-1", "opus-4-5", "sonnet-4-5", "haiku-4-5"]) => budgeted,
        () if name.is_claude(&["opus-4-6", "sonnet-4-6"]) => sampled,
        () if name.is_claude(&["opus-4-7", "opus-4-8"]) => adaptive,
        () if name.is_claude(&["opus-5", "sonnet-5", "haiku-5-5"]) => fifth,
        () if name.is_claude(&["sonnet-5-5"]) => Quirks { efforts: MINIMAL_TO_HIGH, ..newest },
        () => newest,
    }
}

pub(super) fn vertex_claude(name: Name<'_>) -> Quirks {
    let direct = anthropic(name);
    direct.hosting(if direct.profile.web_search { &[WebSearch] } else { &[] })
}

pub(super) fn google(name: Name<'_>) -> Quirks {
    let name = Name { model: name.model.trim_start_matches("models/"), ..name };
    let mut quirks = google_thinking(name);
    if name.starts(&["gemini-1", "gemma"]) {
        return quirks;
    }
    let is_second = name.starts(&["gemini-2"]);
    quirks.bills_one_search = is_second;
    quirks.profile.hosted_with_tools = !is_second;
    quirks.hosting(&[WebSearch, WebFetch, CodeExecution])
}

fn google_thinking(name: Name<'_>) -> Quirks {
    let newest = Quirks { profile: EVERYTHING, efforts: LOW_TO_HIGH, ..USUAL };
    let budgeted = Quirks { takes_thinking_budget: true, ..USUAL };
    match () {
        () if name.starts(&[
            "gemini-1",
            "gemini-2.0",
            "gemini-2.5-flash-image",
            "gemma-2",
            "gemma-3",
        ]) =>
        {
            Quirks { efforts: &[], ..USUAL }
        }
        () if name.starts(&["gemini-2.5-pro"]) => Quirks { efforts: MINIMAL_TO_HIGH, ..budgeted },
        () if name.starts(&["gemini-2"]) => budgeted,
        () if name.starts(&["gemma-4"]) => {
            Quirks { efforts: &[Effort::Minimal, Effort::High], ..USUAL }
        }
        () if name.is(&["gemini-3-pro"]) => {
            Quirks { efforts: &[Effort::Low, Effort::High], ..newest }
        }
        () if name.is(&[
            "gemini-3-flash",
            "gemini-3.1-flash",
            "gemini-3.5-flash",
            "gemini-3.6-flash",
            "gemini-helium",
        ]) =>
        {
            Quirks { efforts: MINIMAL_TO_HIGH, ..newest }
        }
        () => newest,
    }
}

pub(super) fn xai(name: Name<'_>) -> Quirks {
    let newest = Quirks { efforts: LOW_TO_HIGH, takes_stop: false, ..USUAL };
    match () {
        () if name.starts(&["grok-3-mini"]) => {
            Quirks { efforts: &[Effort::None, Effort::Low, Effort::High], ..newest }
        }
        () if name.starts(&["grok-2", "grok-4.20", "grok-code", "grok-build-0"]) => {
            Quirks { efforts: &[], ..newest }
        }
        () if name.is(&["grok-3", "grok-4", "grok-4.3", "grok-latest"]) => {
            Quirks { efforts: OFF_TO_HIGH, ..newest }
        }
        () => newest,
    }
}

pub(super) fn mistral(name: Name<'_>) -> Quirks {
    let older = [
        "mistral-large-2",
        "ministral",
        "codestral",
        "devstral",
        "pixtral",
        "voxtral",
        "open-",
        "mistral-small-25",
        "mistral-medium-25",
    ];
    let efforts: &[_] = match () {
        () if name.starts(&older) => &[],
        () if name.starts(&["mistral-small", "mistral-medium", "magistral"]) => {
            &[Effort::None, Effort::High]
        }
        () if name.starts(&["mistral-large"]) => LOW_TO_HIGH,
        () => OFF_TO_HIGH,
    };
    Quirks {
        efforts,
        force: Some("any"),
        takes_stream_options: false,
        is_mistral: true,
        wants_short_ids: true,
        ..OPEN
    }
}

pub(super) fn deepseek(_: Name<'_>) -> Quirks {
    let profile = Profile { schema: false, ..USUAL.profile };
    Quirks {
        profile,
        force: None,
        wants_reasoning_content: true,
        has_thinking_switch: true,
        ..OPEN
    }
}

pub(super) fn openrouter(name: Name<'_>) -> Quirks {
    let is_claude = name.starts(&["anthropic/"]);
    Quirks {
        caches_on_request: is_claude,
        forcing_excludes_thinking: is_claude,
        efforts: EVERY_EFFORT,
        ..gateway(name)
    }
}

/// A server of open models, which may also pass requests on to closed ones.
pub(super) fn gateway(name: Name<'_>) -> Quirks {
    if name.is_hosted() { USUAL } else { open(name) }
}

fn open(name: Name<'_>) -> Quirks {
    Quirks { wants_short_ids: name.has(&MISTRAL_FAMILIES), ..OPEN }
}

pub(super) fn vllm(name: Name<'_>) -> Quirks {
    Quirks { has_grammar: true, ..open(name) }
}

pub(super) fn llama_cpp(name: Name<'_>) -> Quirks {
    let model = name.model.to_lowercase();
    let help = match () {
        () if model.contains("smollm2") => Help::Listed,
        () if billions_of_parameters(&model).is_some_and(|size| size <= LARGEST_SMALL) => {
            Help::Small
        }
        () => Help::Output,
    };
    Quirks { help, ..vllm(name) }
}

pub(super) fn ollama(name: Name<'_>) -> Quirks {
    let mut quirks = Quirks { force: None, ..llama_cpp(name) };
    if name.starts(&["gpt-oss"]) {
        (quirks.efforts, quirks.thinks_by_default) = (LOW_TO_HIGH, true);
    }
    quirks
}

/// The size that a name such as `granite4:350m` or `qwen3-1.7b-q4` gives.
fn billions_of_parameters(name: &str) -> Option<f64> {
    name.split(['-', '_', ':', '/']).find_map(|piece| {
        match piece.split_at_checked(piece.len().checked_sub(1)?)? {
            (number, "b") => number.parse().ok(),
            // `1m` is a context's length.
            (number, "m") => number
                .parse::<f64>()
                .ok()
                .filter(|millions| *millions >= 50.0)
                .map(|millions| millions / 1e3),
            _ => None,
        }
    })
}
