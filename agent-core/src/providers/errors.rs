//! Reads a server's error once, and says what can be done about it.
//!
//! Gateways pass on the errors of other protocols, so one reading serves them all.

use std::time::Duration;

use serde_json::Value;

use super::json::string;
use crate::error::{Parameter, Remedy};
use crate::schema::list;
use crate::text::excerpt;
use crate::{Error, ErrorKind};

const QUOTA_CODES: [&str; 7] = [
    "insufficient_quota",
    "billing_",
    "credit_balance",
    "spend_limit",
    "usage_limit",
    "insufficient_credit",
    "exceeded_current_quota",
];
const QUOTA_WORDS: [&str; 4] = [
    "credit balance is too low",
    "insufficient balance",
    "all available credits",
    "specified api usage limits",
];
const OVERFLOW_CODES: [&str; 2] = ["context_length_exceeded", "exceed_context_size"];
const OVERFLOW_WORDS: [&str; 10] = [
    "context length",
    "context window",
    "context size",
    "context limit",
    "prompt is too long",
    "input is too long",
    "maximum prompt length",
    "maximum number of tokens",
    "reduce the length of the messages",
    "maximum model length",
];
const RATE_CODES: [&str; 3] = ["rate_limit", "too_many_requests", "resource_exhausted"];
const RATE_WORDS: [&str; 3] = ["rate limit", "rate-limit", "too many requests"];
const PASSING_CODES: [&str; 7] = [
    "overloaded",
    "server_error",
    "unavailable",
    "api_error",
    "internal",
    "timeout",
    "deadline_exceeded",
];
const PASSING_WORDS: [&str; 4] = ["overloaded", "over capacity", "server busy", "try again"];
/// A value out of its range is the user's mistake, and leaving it out would hide that.
const BAD_VALUE_WORDS: [&str; 9] = [
    "between",
    "above maximum",
    "below minimum",
    "must be number",
    "less than",
    "greater than",
    "at most",
    "too long",
    "range",
];

const UNKNOWN_FIELD_WORDS: [&str; 6] =
    ["unsupported", "not supported", "unrecognized", "unknown", "extra", "not permitted"];
const ATTACHMENT_WORDS: [&str; 15] = [
    "image input",
    "image_url",
    "image content",
    "support image",
    "support the image",
    "support documents",
    "support the document",
    "support vision",
    "multimodal",
    "process image",
    "does not contain a valid jpg",
    "unknown variant `file`",
    "unknown part type",
    "unsupported content[].type",
    ".content must be a string",
];
const DOWNLOAD_WORDS: [&str; 6] = [
    "while downloading",
    "unable to download",
    "failed to download",
    "cannot fetch content",
    "robots.txt",
    "permission to access the file",
];
/// The reasoning of earlier turns is missing, as in a conversation that began elsewhere.
const MISSING_THINKING_WORDS: [&str; 3] =
    ["expected `thinking`", "start with a thinking block", "must be passed back"];

/// The model takes no such attachment. Those of results and of earlier prompts are then only named,
/// and the user must remove the latest prompt's.
pub(super) const NO_ATTACHMENTS: Remedy =
    Remedy::Advise("send this model the text of images and files instead");
/// The same for a URL that the provider cannot fetch, as when its signature has expired.
pub(super) const NO_DOWNLOAD: Remedy = Remedy::Advise("check the file's URL, or attach its bytes");

/// What a message calls each parameter. Of those that it names, the first that was sent is given
/// up.
const PARAMETERS: [(Parameter, &[&str]); 16] = [
    // A call that never ended, a container that has expired, or a page that was fetched to be cited.
    (
        Parameter::HostedWork,
        &[
            "srvtoolu_",
            "container_id",
            "container not found",
            "container is expired",
            "item with id",
            "citations cannot be",
            "citations must be",
        ],
    ),
    (
        Parameter::EarlierThinking,
        &[
            "bound to a different conversation",
            "invalid `signature`",
            "invalid signature",
            "thought signature",
            "`redacted_thinking` block",
            "could not be verified",
            "without its required",
            "reasoning_content",
            "reasoning_details",
        ],
    ),
    // Such a message quotes the schema, whose fields may have the names of parameters.
    (Parameter::Strict, &["invalid schema"]),
    (Parameter::Summary, &["reasoning.summary", "reasoning summaries"]),
    (
        Parameter::EncryptedReasoning,
        &["encrypted content is not supported", "reasoning.encrypted_content"],
    ),
    (Parameter::ParallelCalls, &["parallel_tool"]),
    (
        Parameter::ForcedCall,
        &[
            "tool_choice",
            "tool choice",
            "toolchoice",
            "too many states",
            "too much branching",
            "request contains an invalid argument",
        ],
    ),
    (Parameter::TopP, &["top_p", "topp"]),
    (Parameter::Temperature, &["temperature"]),
    (Parameter::Seed, &["seed"]),
    (Parameter::Stop, &["stop"]),
    (Parameter::StreamOptions, &["stream_options"]),
    (Parameter::StreamedTools, &["in streaming mode"]),
    (Parameter::Caching, &["cache_control", "cachepoint"]),
    (Parameter::Effort, &["effort", "think", "reasoning"]),
    (Parameter::Strict, &["strict", "grammar is too large", "too complex", "optional parameters"]),
];

/// What the body of an error says.
struct Report {
    message: String,
    /// The message and the parameter that it is about, in lower case.
    words: String,
    /// Its code, type and status name, in lower case.
    codes: String,
    /// The status that the body names. A stream's own is 200.
    status: Option<u16>,
    details: Vec<Value>,
}

impl Report {
    fn read(body: &str) -> Self {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let json = json.get(0).or(json.get("response")).unwrap_or(&json);
        let error = json.get("error").filter(|error| error.is_object()).unwrap_or(json);
        let places = [&error["message"], &json["error"], &json["detail"], &json["Message"]];
        let message = places.into_iter().find_map(Value::as_str).unwrap_or(body.trim());
        let status = ["code", "status_code", "status"].iter().find_map(|key| {
            let number = error[key].as_u64().or_else(|| string(&error[key]).parse().ok())?;
            u16::try_from(number).ok().filter(|status| (400..600).contains(status))
        });
        let mut report = Self {
            message: excerpt(message, 4000).into_owned(),
            words: format!("{} {}", excerpt(message, 4000), string(&error["param"])).to_lowercase(),
            codes: ["code", "type", "status"]
                .map(|key| string(&error[key]))
                .join(" ")
                .to_lowercase(),
            status,
            details: list(error, "details").to_vec(),
        };
        // OpenRouter says only "Provider returned error", and puts the provider's words here.
        if let Some(raw) = error["metadata"].get("raw").filter(|raw| !raw.is_null()) {
            let upstream = Self::read(&raw.as_str().map_or_else(|| raw.to_string(), str::to_owned));
            report.message.extend([": ", &upstream.message]);
            report.words.extend([" ", &upstream.words]);
            report.codes.extend([" ", &upstream.codes]);
            report.details.extend(upstream.details);
        }
        report
    }

    fn says(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.words.contains(word))
    }

    fn has_code(&self, codes: &[&str]) -> bool {
        codes.iter().any(|code| self.codes.contains(code))
    }

    fn classify(&self, status: Option<u16>, has_own_limit: bool) -> (ErrorKind, Remedy) {
        let mut violations = self.details.iter().flat_map(|detail| list(detail, "violations"));
        let is_daily = violations.any(|violation| string(&violation["quotaId"]).contains("PerDay"));
        let is_limited = status == Some(429)
            || self.has_code(&RATE_CODES)
            || (status.is_none() && self.says(&RATE_WORDS));
        // No wait makes room for one request that is larger than a whole window's tokens.
        let is_too_large = status == Some(413) || self.says(&["request too large for"]);
        let remedy = if status == Some(402)
            || is_daily
            || self.has_code(&QUOTA_CODES)
            || self.says(&QUOTA_WORDS)
        {
            return (ErrorKind::QuotaExceeded, Remedy::None);
        } else if is_too_large
            || self.has_code(&OVERFLOW_CODES)
            || (!is_limited && self.says(&OVERFLOW_WORDS))
        {
            return (ErrorKind::ContextOverflow, Remedy::None);
        } else if self.has_code(&["content_filter"]) {
            return (ErrorKind::ContentFilter, Remedy::None);
        } else if self.has_code(&["tool_use_failed"])
            || self.says(&["error parsing tool call", "invalid sequence as part of tooluse"])
        {
            Remedy::Correct
        } else if self.says(&["does not support tools", "requires --jinja"]) {
            Remedy::ListTools
        } else if is_limited {
            Remedy::Wait(self.retry_delay())
        } else if self.says(&["did not allow prompt caching"]) {
            // Bedrock says so with a 403.
            Remedy::Drop(vec![Parameter::Caching])
        } else if matches!(status, None | Some(400 | 403 | 404 | 422)) && self.says(&DOWNLOAD_WORDS)
        {
            NO_DOWNLOAD
        } else if matches!(status, Some(400 | 404 | 422 | 500))
            && self.says(&ATTACHMENT_WORDS)
            && !self.says(&["schema"])
        {
            NO_ATTACHMENTS
        } else if status
            .map_or(self.has_code(&["invalid"]), |status| matches!(status, 400 | 404 | 422))
        {
            self.refused_parameters(has_own_limit)
        } else if status.is_none() && (self.has_code(&PASSING_CODES) || self.says(&PASSING_WORDS)) {
            Remedy::RETRY
        } else {
            status.map_or(Remedy::None, Remedy::for_status)
        };
        (ErrorKind::Provider, remedy)
    }

    fn refused_parameters(&self, has_own_limit: bool) -> Remedy {
        if self.says(&MISSING_THINKING_WORDS) {
            return Remedy::Drop(vec![Parameter::Thinking, Parameter::EarlierThinking]);
        }
        if self.says(&["v1/responses"]) && self.says(&["chat/completions"]) {
            return Remedy::Advise(
                "this needs the Responses API: write `openai:` or `azure:` in place of the `-chat:` prefix",
            );
        }
        let named = PARAMETERS
            .iter()
            .filter(|(_, names)| self.says(names))
            .map(|(parameter, _)| *parameter);
        let has_bad_value = self.says(&BAD_VALUE_WORDS) && !self.says(&["between_tools"]);
        let takes_no_thinking = self.says(&[
            "unsupported parameter",
            "unrecognized request argument",
            "does not support thinking",
        ]);
        let mut parameters: Vec<_> = named
            .filter_map(|parameter| match parameter {
                Parameter::Temperature | Parameter::TopP | Parameter::Seed | Parameter::Stop
                    if has_bad_value =>
                {
                    None
                }
                Parameter::Effort if takes_no_thinking => Some(Parameter::Thinking),
                other => Some(other),
            })
            .collect();
        // A limit that is too high must not move to the other field, which the server may ignore.
        let is_limit_refused = has_own_limit || self.says(&UNKNOWN_FIELD_WORDS);
        let names_limit =
            self.says(&["max_tokens", "max_completion_tokens", "maximum tokens you requested"]);
        parameters.extend((names_limit && is_limit_refused).then_some(Parameter::MaxTokens));
        Remedy::Drop(parameters)
    }

    /// Gemini gives its wait only here, as in `"retryDelay": "14s"`.
    fn retry_delay(&self) -> Option<Duration> {
        let delay = self.details.iter().find_map(|detail| detail["retryDelay"].as_str())?;
        Duration::try_from_secs_f64(delay.strip_suffix('s')?.parse().ok()?).ok()
    }

    fn into_error(self, status: Option<u16>, has_own_limit: bool) -> Error {
        let (kind, remedy) = self.classify(status, has_own_limit);
        Error::new(kind, self.message).with_remedy(remedy)
    }
}

/// The error of a reply with this status. `has_own_limit` says that `max_tokens` is our choice, and
/// not the user's.
pub(super) fn refused(status: u16, body: &str, has_own_limit: bool) -> Error {
    Report::read(body).into_error(Some(status), has_own_limit).answered_with(status)
}

/// An exception in one of Bedrock's streams, whose name stands for a status.
pub(super) fn thrown(name: &str, body: &str) -> Error {
    let status = match &*name.to_lowercase() {
        "throttlingexception" => 429,
        "validationexception" => 400,
        "accessdeniedexception" => 403,
        _ => 500,
    };
    Report::read(body).into_error(Some(status), false)
}

/// An error inside a reply whose status was a success.
pub(super) fn reported(body: &str) -> Error {
    let report = Report::read(body);
    let status = report.status;
    report.into_error(status, false)
}

/// The reply ended for a reason that is not known to be a success.
pub(super) fn broken_off(reason: &str) -> Error {
    let error = Error::new(
        ErrorKind::Provider,
        format!("the server broke off the reply ({})", excerpt(reason, 100)),
    );
    let may_pass = matches!(reason, "error" | "insufficient_system_resource" | "network_error");
    error.with_remedy(if may_pass { Remedy::RETRY } else { Remedy::None })
}
