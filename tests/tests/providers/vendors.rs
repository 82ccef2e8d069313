//! What hosted models refuse, from their vendors' documentation, public reports and pydantic-ai's
//! live trials.
//!
//! None of it is taken from our own catalog. Last checked on 2027-01-04. The rules of future names,
//! of deployments and of OpenRouter's models are made up from the same kinds of refusal, and some
//! messages are paraphrased.

use serde_json::{Value, json};
use typed_agent_tests::server::{Reply, Seen};

use crate::support::{Protocol, refuse, turns};

/// The model; the levels of thinking that it takes; and its other rules:
///
/// - `thinks`: it thinks unless it is told otherwise.
/// - `no-sampling`, `cold-thinking`, `one-sampler`: it takes no `temperature` ever, while it
///   thinks, or beside `top_p`.
/// - `no-force`, `no-stop`, `no-summary`: it refuses a forced call, `stop`, or a summary of its
///   reasoning.
/// - `unlisted`: no table can know its rules, so it may refuse a first run's requests.
const HOSTS: [(&str, &str, &str); 48] = [
    ("anthropic:claude-haiku-4-5", "disabled enabled", "cold-thinking one-sampler"),
    ("anthropic:claude-sonnet-4-5-20250929", "disabled enabled", "cold-thinking one-sampler"),
    ("anthropic:claude-sonnet-4-6", "disabled enabled adaptive", "cold-thinking one-sampler"),
    ("anthropic:claude-opus-4-7", "disabled adaptive", "no-sampling"),
    ("anthropic:claude-opus-5", "disabled adaptive", "thinks no-sampling"),
    ("anthropic:claude-haiku-5-5", "disabled adaptive", "thinks no-sampling"),
    ("anthropic:claude-sonnet-5-5", "between_tools adaptive", "thinks no-sampling no-force"),
    ("anthropic:claude-sonnet-5-6", "adaptive", "thinks no-sampling no-force"),
    ("anthropic:claude-opus-5-6", "adaptive", "thinks no-sampling no-force"),
    ("anthropic:claude-fable-5-2", "adaptive", "thinks no-sampling no-force"),
    ("anthropic:claude-opus-7", "adaptive", "thinks no-sampling no-force"),
    ("openai:gpt-4.1", "", ""),
    ("openai:o3", "low medium high", "thinks cold-thinking"),
    ("openai:gpt-5-mini", "minimal low medium high", "thinks cold-thinking"),
    ("openai:gpt-5.2-chat-latest", "medium", "thinks cold-thinking"),
    ("openai:gpt-5.4", "none low medium high", "cold-thinking"),
    ("openai:gpt-5.5-pro", "medium high", "thinks cold-thinking"),
    ("openai:gpt-5.6-terra", "none low medium high", "thinks cold-thinking"),
    ("openai:gpt-6-luna", "none low medium high", "thinks cold-thinking"),
    ("openai:gpt-6.2-sol", "low medium high", "thinks cold-thinking"),
    ("openai:gpt-6.3-astra", "low medium high", "thinks cold-thinking no-summary unlisted"),
    ("openai:gpt-7", "low medium high", "thinks cold-thinking"),
    ("openai:gpt-8-pro", "high", "thinks cold-thinking no-force unlisted"),
    ("azure:gpt-5.6-sol", "none low medium high", "thinks cold-thinking"),
    ("azure:production", "low medium high", "thinks cold-thinking"),
    ("azure:an-old-deployment", "", "unlisted"),
    ("openai-chat:gpt-4o", "", ""),
    ("azure-chat:gpt-5", "minimal low medium high", "thinks cold-thinking"),
    ("google:gemini-2.5-flash", "zero budget", "thinks"),
    ("google:gemini-2.5-pro", "budget", "thinks"),
    ("google:gemini-3.1-pro-preview", "low medium high", "thinks"),
    ("google:gemini-3.5-flash", "minimal low medium high", "thinks"),
    ("google:gemini-3.8-flash", "low medium high", "thinks"),
    ("google:gemini-4-argon", "low medium high", "thinks"),
    ("google:gemini-6-ultra", "medium high", "thinks no-force unlisted"),
    ("xai:grok-4.3", "none low medium high", "no-stop"),
    ("xai:grok-4.7", "low medium high", "thinks no-stop"),
    ("xai:grok-6", "", "no-stop unlisted"),
    ("mistral:mistral-small-latest", "none high", ""),
    ("mistral:mistral-large-latest", "low medium high", "thinks"),
    ("mistral:ministral-3b-latest", "", ""),
    ("mistral:zai-glm-5-3", "low high", "thinks unlisted"),
    ("groq:openai/gpt-oss-120b", "low medium high", "thinks unlisted"),
    ("groq:llama-3.3-70b-versatile", "", "unlisted"),
    ("deepseek:deepseek-v4-flash", "disabled low medium high", "thinks no-force"),
    (
        "openrouter:anthropic/claude-opus-5.5",
        "low medium high",
        "thinks no-sampling no-force unlisted",
    ),
    ("openrouter:z-ai/glm-5", "none minimal low medium high", "no-force unlisted"),
    ("openrouter:someone/next-year", "low high", "thinks no-stop cold-thinking unlisted"),
];

#[derive(Clone, Copy)]
pub struct Host {
    pub model: &'static str,
    levels: &'static str,
    rules: &'static str,
}

/// What a request asks for, whatever its protocol.
pub struct Asked {
    pub level: Option<String>,
    pub has_temperature: bool,
    has_top_p: bool,
    is_forced: bool,
}

impl Asked {
    pub fn of(Seen { body, .. }: &Seen) -> Self {
        let generation = &body["generationConfig"];
        let budget = generation["thinkingConfig"]["thinkingBudget"].as_u64();
        let places = [
            &body["thinking"]["type"],
            &body["reasoning"]["effort"],
            &body["reasoning_effort"],
            &generation["thinkingConfig"]["thinkingLevel"],
        ];
        let level = places.into_iter().find_map(Value::as_str);
        let choice = body["tool_choice"].as_str().or(body["tool_choice"]["type"].as_str());
        Self {
            level: level
                .or(budget.map(|tokens| if tokens == 0 { "zero" } else { "budget" }))
                .map(str::to_lowercase),
            has_temperature: body.get("temperature").or(generation.get("temperature")).is_some(),
            has_top_p: body.get("top_p").is_some(),
            is_forced: choice.is_some_and(|choice| choice != "auto")
                || body.get("toolConfig").is_some(),
        }
    }
}

const LEVELS_OF_OFF: [&str; 4] = ["none", "disabled", "between_tools", "zero"];

impl Host {
    pub fn all() -> impl Iterator<Item = Self> {
        HOSTS.into_iter().map(|(model, levels, rules)| Self { model, levels, rules })
    }

    pub fn has(self, rule: &str) -> bool {
        self.rules.split(' ').any(|own| own == rule)
    }

    pub fn can_think(self) -> bool {
        !self.levels.is_empty()
    }

    pub fn can_stop_thinking(self) -> bool {
        self.levels.split(' ').any(|level| LEVELS_OF_OFF.contains(&level))
    }

    pub fn thinks(self, asked: &Asked) -> bool {
        asked.level.as_deref().map_or(self.has("thinks"), |level| !LEVELS_OF_OFF.contains(&level))
    }

    pub fn samples(self, asked: &Asked) -> bool {
        !(self.has("no-sampling") || (self.has("cold-thinking") && self.thinks(asked)))
    }

    pub fn refusal(self, seen: &Seen) -> Option<Reply> {
        let is_openrouter = self.model.starts_with("openrouter");
        if is_openrouter && self.has("no-force") && Asked::of(seen).is_forced {
            return Some(refuse(
                404,
                "No endpoints found that support the provided 'tool_choice' value.",
            ));
        }
        let words = self.objection(seen)?;
        let metadata = json!({"raw": json!({"error": {"message": words}}).to_string()});
        let wrapped = json!({"error": {"message": "Provider returned error", "code": 400, "metadata": metadata}});
        Some(if is_openrouter { Reply::json(400, wrapped) } else { refuse(400, &words) })
    }

    fn objection(self, seen: &Seen) -> Option<String> {
        let (asked, body, protocol) = (Asked::of(seen), &seen.body, Protocol::of(seen));
        if let Some(level) =
            asked.level.as_ref().filter(|level| !self.levels.split(' ').any(|own| own == *level))
        {
            return Some(match protocol {
                Protocol::Messages => {
                    format!("\"thinking.type.{level}\" is not supported for this model.")
                }
                Protocol::Gemini => {
                    format!("Thinking level {level} is not supported for this model.")
                }
                Protocol::Responses if !self.can_think() => {
                    "Unsupported parameter: 'reasoning.effort' is not supported with this model."
                        .into()
                }
                _ if !self.can_think() => {
                    "`reasoning_effort` is not supported with this model".into()
                }
                _ => format!(
                    "Unsupported value: 'reasoning_effort' does not support '{level}' with this model."
                ),
            });
        }
        let is_claude = protocol == Protocol::Messages;
        let is_empty = |turn: &Value| turn["content"] == "" && turn.get("tool_calls").is_none();
        let rules = [
            (
                asked.has_temperature && !self.samples(&asked),
                "Unsupported parameter: 'temperature'.",
            ),
            (asked.has_top_p && !self.samples(&asked), "`top_p` is deprecated for this model."),
            (
                asked.has_temperature && asked.has_top_p && self.has("one-sampler"),
                "`temperature` and `top_p` cannot both be specified for this model. Please use only one.",
            ),
            (
                asked.is_forced && self.has("no-force") && protocol == Protocol::Gemini,
                "The specified schema produces a constraint that has too many states for serving.",
            ),
            (
                asked.is_forced && self.has("no-force"),
                "tool_choice: this value is not supported for this model.",
            ),
            // Adaptive thinking is switched off without a word, which is as bad.
            (
                asked.is_forced && is_claude && self.thinks(&asked),
                "Thinking may not be enabled when tool_choice forces tool use.",
            ),
            (
                is_claude && body["max_tokens"].as_u64() > Some(21_333) && body["stream"] != true,
                "Streaming is required for operations that may take longer than 10 minutes.",
            ),
            (
                body.get("stop").is_some()
                    && (self.has("no-stop") || protocol == Protocol::Responses),
                "Argument not supported on this model: stop",
            ),
            (
                self.has("no-summary") && body["reasoning"].get("summary").is_some(),
                "Your organization must be verified to generate reasoning summaries.",
            ),
            (
                !self.can_think() && body.get("include").is_some(),
                "Encrypted content is not supported with this model.",
            ),
            (
                body.get("seed").is_some()
                    && (self.model.starts_with("mistral") || protocol != Protocol::Chat),
                "body.seed: Extra inputs are not permitted",
            ),
            (
                turns(seen).iter().any(is_empty),
                "Assistant message must have either content or tool_calls.",
            ),
        ];
        rules.into_iter().find(|(is_broken, _)| *is_broken).map(|(_, words)| words.to_owned())
    }
}
