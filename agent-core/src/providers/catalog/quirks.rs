//! How a provider or a model departs from its protocol.

use crate::HostedTool;
use crate::model::Profile;

#[derive(Clone, Copy)]
pub(in crate::providers) struct Quirks {
    pub profile: Profile,
    /// The `tool_choice` of Chat Completions that forces a call. `None`, in any protocol, if
    /// nothing does.
    pub force: Option<&'static str>,
    pub forcing_excludes_thinking: bool,
    pub strict_tools: bool,

    /// The levels of thinking that it may take.
    pub efforts: &'static [Effort],
    pub thinks_by_default: bool,
    /// Thinking is asked for as a number of tokens.
    pub takes_thinking_budget: bool,
    pub wants_reasoning_content: bool,
    /// On Chat Completions, thinking is turned off in a field of its own.
    pub has_thinking_switch: bool,

    pub sampling: Sampling,
    pub takes_stop: bool,
    pub takes_stream_options: bool,
    pub max_tokens_field: &'static str,
    /// For a protocol that requires a limit.
    pub default_max_tokens: Option<u32>,
    pub caches_on_request: bool,
    /// It caches instructions only if they are a message.
    pub wants_instructions_as_message: bool,

    /// Bedrock's rules hold: the roles alternate, calls need tools beside them, and a stream needs
    /// a permission of its own.
    pub is_converse: bool,
    /// Its web searches are billed once for a reply, and only if they found a source.
    pub bills_one_search: bool,
    /// It has Mistral's own names for fields.
    pub is_mistral: bool,
    /// Its chat template takes only call ids of nine letters and digits.
    pub wants_short_ids: bool,
    /// An open model's server: its template may want the roles to alternate, and its parser may
    /// leave markup in the text.
    pub is_open: bool,
    /// It enforces schemas with a grammar engine, which takes any shape of them.
    pub has_grammar: bool,
    pub help: Help,
}

impl Quirks {
    /// With these hosted tools, and no others.
    pub fn hosting(self, tools: &[HostedTool]) -> Self {
        Self { profile: self.profile.hosting(tools), ..self }
    }
}

/// A level of thinking, as providers name them.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(in crate::providers) enum Effort {
    None,
    Minimal,
    Low,
    Medium,
    High,
}

impl Effort {
    pub fn name(self) -> &'static str {
        ["none", "minimal", "low", "medium", "high"][self as usize]
    }

    /// For providers that take a number of tokens.
    pub fn budget(self) -> u32 {
        [0, 128, 1024, 4096, 16384][self as usize]
    }
}

/// When a model takes `temperature` and `top_p`.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::providers) enum Sampling {
    Any,
    UnlessThinking,
    OneUnlessThinking,
    None,
}

/// Which form of the [`Grammar`](crate::model::Grammar) layer a model gets.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::providers) enum Help {
    None,
    Output,
    Small,
    Listed,
}

pub(super) const EVERYTHING: Profile = Profile::USUAL;
pub(super) const EVERY_EFFORT: &[Effort] =
    &[Effort::None, Effort::Minimal, Effort::Low, Effort::Medium, Effort::High];
pub(super) const OFF_TO_HIGH: &[Effort] =
    &[Effort::None, Effort::Low, Effort::Medium, Effort::High];
pub(super) const MINIMAL_TO_HIGH: &[Effort] =
    &[Effort::Minimal, Effort::Low, Effort::Medium, Effort::High];
pub(super) const LOW_TO_HIGH: &[Effort] = &[Effort::Low, Effort::Medium, Effort::High];

/// What to expect of a server of which nothing else is known.
pub(super) const USUAL: Quirks = Quirks {
    // Many servers stop calling tools under a schema, without a word.
    profile: Profile { schema_with_tools: false, ..EVERYTHING },
    force: Some("required"),
    forcing_excludes_thinking: false,
    strict_tools: false,
    efforts: OFF_TO_HIGH,
    thinks_by_default: false,
    takes_thinking_budget: false,
    wants_reasoning_content: false,
    has_thinking_switch: false,
    sampling: Sampling::Any,
    takes_stop: true,
    takes_stream_options: true,
    max_tokens_field: "max_tokens",
    default_max_tokens: None,
    caches_on_request: false,
    wants_instructions_as_message: false,
    is_converse: false,
    bills_one_search: false,
    is_mistral: false,
    wants_short_ids: false,
    is_open: false,
    has_grammar: false,
    help: Help::None,
};
pub(super) const OPEN: Quirks = Quirks { is_open: true, ..USUAL };
