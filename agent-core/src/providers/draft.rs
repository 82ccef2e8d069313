//! A request as one model can take it: with the settings that it refuses left out, or lowered.

use std::borrow::Cow;

use serde_json::Value;

use super::catalog::{Effort, Quirks, Sampling};
use super::codec::Target;
use super::errors::{NO_ATTACHMENTS, NO_DOWNLOAD};
use super::json::string;
use super::turns::{has_opaque_part, latest_prompt};
use crate::error::{Parameter, Remedy};
use crate::model::{Answer, Request, Settings, Thinking};
use crate::{Content, HostedTool, Message, Part, ToolCall};

/// Anthropic's own client streams a request that may write more than this.
const LONGEST_UNSTREAMED: u32 = 21_333;
/// What every model of a protocol that requires a limit takes.
const MODEST_MAX_TOKENS: u32 = 4096;

/// What has been given up because the server refused it.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Concessions {
    /// One bit for each [`Parameter`].
    dropped: u32,
    efforts_refused: usize,
}

impl Concessions {
    pub fn give_up(&mut self, parameter: Parameter) {
        match parameter {
            Parameter::Effort => self.efforts_refused += 1,
            _ => self.dropped |= 1 << parameter as u32,
        }
    }

    fn keeps(self, parameter: Parameter) -> bool {
        self.dropped & (1 << parameter as u32) == 0
    }
}

pub(super) struct Draft<'a> {
    pub target: &'a Target,
    pub request: Request<'a>,
    pub instructions: Cow<'a, str>,
    pub options: Options,
    pub omitted: Omissions,
}

/// What the server has refused of one run's conversation.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Omissions {
    /// This many of the first messages are sent without their thinking.
    pub thinking: usize,
    /// The same for what hosted tools did.
    pub hosted: usize,
    /// In this many of the first messages, the files of results are only named.
    pub files: usize,
    /// The same for images.
    pub images: usize,
    /// The same for the attachments of prompts. It never takes in the latest prompt.
    pub prompts: usize,
    /// The same for those of them that are URLs.
    pub links: usize,
    /// Calls and results are told as text, since the request has no tools.
    pub calls: bool,
}

/// The choices that do not depend on the protocol. A codec sends these, and not the request's
/// settings.
#[derive(Clone, PartialEq)]
pub(super) struct Options {
    pub is_streamed: bool,
    pub temperature: Option<f64>,
    pub top_p: Option<f64>,
    pub seed: Option<u64>,
    pub stop: Vec<String>,
    pub max_tokens: Option<u32>,
    pub max_tokens_field: &'static str,
    pub effort: Option<Effort>,
    pub asks_for_summary: bool,
    pub asks_for_encrypted_reasoning: bool,
    pub asks_for_usage: bool,
    pub asks_for_caching: bool,
    pub forces_call: bool,
    pub parallel_calls: Option<bool>,
    pub has_strict_tools: bool,
    pub context_size: Option<u32>,
    pub hosted_tools: Vec<HostedTool>,
    /// Among those, or in `extra_body`.
    pub has_hosted_tools: bool,
    pub runs_code: bool,
    /// Claude refuses to cite a page beside a schema, and leaves its markup in other typed outputs.
    pub cites_pages: bool,
    /// Where the conversation's code has run so far.
    pub container: Option<String>,
}

impl<'a> Draft<'a> {
    pub fn new(
        target: &'a Target,
        request: Request<'a>,
        concessions: Concessions,
        context_size: Option<u32>,
        omitted: Omissions,
    ) -> Self {
        let (quirks, settings) = (&target.quirks, request.settings());
        let keeps = |parameter| concessions.keeps(parameter);
        let effort = effort(quirks, settings, concessions);
        let is_thinking = effort.map_or(quirks.thinks_by_default, |effort| effort > Effort::None)
            || settings
                .extra_body
                .get("thinking")
                .is_some_and(|thinking| thinking["type"] != "disabled");
        let samples = match quirks.sampling {
            Sampling::Any => true,
            Sampling::UnlessThinking | Sampling::OneUnlessThinking => !is_thinking,
            Sampling::None => false,
        };
        let temperature = settings.temperature.filter(|_| samples && keeps(Parameter::Temperature));
        let takes_top_p =
            samples && (quirks.sampling != Sampling::OneUnlessThinking || temperature.is_none());
        let default_limit = quirks
            .default_max_tokens
            .map(|limit| if keeps(Parameter::MaxTokens) { limit } else { MODEST_MAX_TOKENS });
        let max_tokens = settings.max_tokens.or(default_limit);
        let has_tools = !request.tools().is_empty();
        let may_stream = !has_tools || keeps(Parameter::StreamedTools);
        let is_streamed = (request.sink().is_some() && may_stream)
            || (default_limit.is_some()
                && !quirks.is_converse
                && max_tokens > Some(LONGEST_UNSTREAMED));
        let hosted_tools = distinct(&settings.hosted_tools);
        let own_tools = settings.extra_body.get("tools").and_then(Value::as_array);
        let has_hosted_tools = !hosted_tools.is_empty() || own_tools.is_some();
        // Anthropic's `code_execution_…`, or OpenAI's `code_interpreter`.
        let is_for_code = |tool: &Value| string(&tool["type"]).starts_with("code_");
        let runs_code = hosted_tools.contains(&HostedTool::CodeExecution)
            || own_tools.is_some_and(|tools| tools.iter().any(is_for_code));
        let cites_pages = hosted_tools.contains(&HostedTool::WebFetch)
            && matches!(request.answer(), Answer::Text)
            && !request.tools().iter().any(|tool| tool.is_output());
        // A model that must call at once could not search first.
        let may_force = quirks.force.is_some()
            && !(is_thinking && quirks.forcing_excludes_thinking)
            && !has_hosted_tools;
        let container = runs_code
            .then(|| last_container(target, request.messages().get(omitted.hosted..)?))
            .flatten();
        let options = Options {
            is_streamed,
            temperature,
            top_p: settings.top_p.filter(|_| takes_top_p && keeps(Parameter::TopP)),
            seed: settings.seed.filter(|_| keeps(Parameter::Seed)),
            stop: if quirks.takes_stop && keeps(Parameter::Stop) {
                settings.stop.clone()
            } else {
                Vec::new()
            },
            max_tokens,
            max_tokens_field: match (quirks.max_tokens_field, keeps(Parameter::MaxTokens)) {
                (field, true) => field,
                ("max_tokens", false) => "max_completion_tokens",
                (_, false) => "max_tokens",
            },
            effort,
            asks_for_summary: effort > Some(Effort::None) && keeps(Parameter::Summary),
            asks_for_encrypted_reasoning: is_thinking && keeps(Parameter::EncryptedReasoning),
            asks_for_usage: is_streamed
                && quirks.takes_stream_options
                && keeps(Parameter::StreamOptions),
            asks_for_caching: quirks.caches_on_request && keeps(Parameter::Caching),
            forces_call: request.requires_call() && may_force && keeps(Parameter::ForcedCall),
            parallel_calls: settings
                .parallel_tool_calls
                .filter(|_| has_tools && keeps(Parameter::ParallelCalls)),
            has_strict_tools: has_tools && quirks.strict_tools && keeps(Parameter::Strict),
            context_size,
            hosted_tools,
            has_hosted_tools,
            runs_code,
            cites_pages,
            container,
        };
        let omitted = Omissions { calls: quirks.is_converse && !has_tools, ..omitted };
        let instructions = match request.requires_call() && !options.forces_call {
            true => with_rule_to_call(&request).into(),
            false => request.instructions().into(),
        };
        Self { target, request, instructions, options, omitted }
    }

    /// Whether the request has this parameter, and can do without it.
    pub fn sends(&self, parameter: Parameter) -> bool {
        let (options, quirks) = (&self.options, &self.target.quirks);
        match parameter {
            Parameter::TopP => options.top_p.is_some(),
            Parameter::Temperature => options.temperature.is_some(),
            Parameter::Seed => options.seed.is_some(),
            Parameter::Stop => !options.stop.is_empty(),
            Parameter::Effort | Parameter::Thinking => options.effort.is_some(),
            Parameter::Summary => options.asks_for_summary,
            Parameter::EncryptedReasoning => options.asks_for_encrypted_reasoning,
            Parameter::ForcedCall => options.forces_call,
            Parameter::ParallelCalls => options.parallel_calls.is_some(),
            Parameter::StreamOptions => options.asks_for_usage,
            Parameter::StreamedTools => {
                quirks.is_converse && options.is_streamed && self.has_tools()
            }
            Parameter::Strict => options.has_strict_tools,
            Parameter::Caching => options.asks_for_caching,
            // The user's own limit is sent under the field's other name. Ours is lowered.
            Parameter::MaxTokens => match quirks.default_max_tokens {
                None => {
                    options.max_tokens.is_some()
                        && options.max_tokens_field == quirks.max_tokens_field
                }
                Some(_) => self.has_own_limit() && options.max_tokens > Some(MODEST_MAX_TOKENS),
            },
            Parameter::HostedWork => {
                let mut messages = self.request.messages().iter().skip(self.omitted.hosted);
                messages.any(|message| self.target.wrote(message) && has_opaque_part(message))
            }
            Parameter::EarlierThinking => {
                let mut parts = self
                    .request
                    .messages()
                    .iter()
                    .skip(self.omitted.thinking)
                    .flat_map(Message::parts);
                parts.any(|part| match part {
                    Part::Thinking { replay, .. }
                    | Part::Text { replay, .. }
                    | Part::Call(ToolCall { replay, .. }) => replay.is_some(),
                    Part::Opaque { .. } => true,
                    Part::Citation(_) | Part::Hosted(_) => false,
                })
            }
        }
    }

    pub fn has_own_limit(&self) -> bool {
        self.options.max_tokens.is_some() && self.request.settings().max_tokens.is_none()
    }

    /// The omissions to try if an error is about an attachment.
    pub fn fewer_attachments(&self, remedy: &Remedy) -> Option<Omissions> {
        let messages = self.request.messages();
        let latest = latest_prompt(messages);
        let in_earlier_prompts =
            |omitted: usize| messages[..latest].iter().skip(omitted).flat_map(Message::content);
        match *remedy {
            NO_DOWNLOAD => in_earlier_prompts(self.omitted.links)
                .any(|piece| matches!(piece, Content::Link(_)))
                .then_some(Omissions { links: latest, ..self.omitted }),
            NO_ATTACHMENTS => self.fewer_in_results().or_else(|| {
                in_earlier_prompts(self.omitted.prompts)
                    .any(|piece| piece.as_text().is_none())
                    .then_some(Omissions { prompts: latest, ..self.omitted })
            }),
            _ => None,
        }
    }

    /// Files go first, since more models read images.
    fn fewer_in_results(&self) -> Option<Omissions> {
        let messages = self.request.messages();
        let attachments = |omitted: usize| {
            messages
                .iter()
                .skip(omitted)
                .flat_map(Message::results)
                .flat_map(|result| &result.attachments)
        };
        let is_file = |piece: &Content| matches!(piece, Content::Document(file) if self.target.provider.codec.takes_file(file));
        if attachments(self.omitted.files).any(is_file) {
            return Some(Omissions { files: messages.len(), ..self.omitted });
        }
        let has_image =
            attachments(self.omitted.images).any(|piece| matches!(piece, Content::Image(_)));
        has_image.then_some(Omissions { images: messages.len(), ..self.omitted })
    }

    pub fn has_tools(&self) -> bool {
        !self.request.tools().is_empty()
    }
}

fn distinct(tools: &[HostedTool]) -> Vec<HostedTool> {
    HostedTool::ALL.into_iter().filter(|tool| tools.contains(tool)).collect()
}

fn last_container(target: &Target, messages: &[Message]) -> Option<String> {
    let own = messages.iter().filter(|message| target.wrote(message));
    own.flat_map(Message::parts).rev().find_map(super::anthropic::container_in)
}

/// The nearest effort that the model takes. `None` leaves it to the model.
fn effort(quirks: &Quirks, settings: &Settings, concessions: Concessions) -> Option<Effort> {
    use Effort::{High, Low, Medium, Minimal, None};
    let nearest_first: &[Effort] =
        match settings.thinking.filter(|_| concessions.keeps(Parameter::Thinking))? {
            Thinking::Off => &[None, Minimal, Low, Medium, High],
            Thinking::Low => &[Low, Medium, High],
            Thinking::Medium => &[Medium, High, Low],
            Thinking::High => &[High, Medium, Low],
        };
    let mut taken = nearest_first.iter().copied().filter(|effort| quirks.efforts.contains(effort));
    // A model that refuses three levels takes none.
    taken.nth(concessions.efforts_refused).filter(|_| concessions.efforts_refused < 3)
}

/// For a model that cannot be forced to call.
fn with_rule_to_call(request: &Request<'_>) -> String {
    let outputs: Vec<_> =
        request.tools().iter().filter(|tool| tool.is_output()).map(|tool| tool.name()).collect();
    let rule = match request.answer() {
        Answer::Required(names) => {
            format!("Call {} before you answer.", names.join(" and "))
        }
        _ if outputs.is_empty() => "Call a tool before you answer.".to_owned(),
        _ => format!("Give your final answer by calling {}.", outputs.join(" or ")),
    };
    [request.instructions(), &rule].join("\n\n").trim_start().to_owned()
}
