//! What `HttpAgent` sends.

use serde::Deserialize;
use serde_json::Value;
use typed_agent::Content;
use typed_agent::run::Decision;

use crate::attachment;
use crate::question::{Answer, Question, Said, denial};
use crate::refusal::Refusal;
use crate::update::call_id;

/// Its `tools`, `context` and `state` would let a client instruct the model, and are not read.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct RunInput {
    pub thread_id: String,
    pub run_id: Option<String>,
    /// As they came, since a snapshot has to repeat them.
    pub messages: Vec<Value>,
    resume: Option<Vec<ResumeEntry>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ResumeEntry {
    interrupt_id: String,
    status: Status,
    #[serde(default)]
    payload: Value,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Status {
    Resolved,
    Cancelled,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Verdict {
    approved: bool,
    reason: Option<String>,
    edited_args: Option<serde_json::Map<String, Value>>,
}

impl RunInput {
    pub fn question(&self) -> Result<Question, Refusal> {
        let Some((earlier, last)) = self.new_message() else {
            let answers = self.resume.iter().flatten().map(ResumeEntry::answer);
            return Ok(Question::Resume(answers.collect()));
        };
        let content = match &last["content"] {
            Value::String(text) => vec![Content::Text(text.clone())],
            Value::Array(parts) => parts.iter().map(content).collect::<Result<_, _>>()?,
            _ => {
                return Err(Refusal::invalid(
                    "A message's `content` is a text or a list of parts.",
                ));
            }
        };
        let earlier = earlier.iter().filter_map(said).collect();
        Ok(Question::Say { id: id(last), content, earlier })
    }

    pub fn accepts_and_says_more(&self) -> bool {
        let accepts = |entry: &ResumeEntry| {
            entry.status == Status::Resolved && entry.payload["approved"] != false
        };
        self.new_message().is_some() && self.resume.iter().flatten().any(accepts)
    }

    /// The messages before the user's new one, and that one.
    fn new_message(&self) -> Option<(&[Value], &Value)> {
        let is_turn = |message: &Value| message["role"] == "user" || message["role"] == "assistant";
        let at = self.messages.iter().rposition(is_turn)?;
        let earlier = &self.messages[..at];
        // A client that keeps none of the agent's messages resumes with the user's old one last.
        let is_old = self.resume.iter().flatten().any(|entry| {
            let mut calls =
                earlier.iter().filter_map(|message| message["toolCalls"].as_array()).flatten();
            !calls.any(|call| call["id"] == call_id(&entry.interrupt_id))
        });
        (self.messages[at]["role"] == "user" && !is_old).then_some((earlier, &self.messages[at]))
    }
}

impl ResumeEntry {
    fn answer(&self) -> Answer {
        let id = self.interrupt_id.clone();
        if self.status == Status::Cancelled {
            return Answer { id, decision: Some(denial(None)), input: None };
        }
        let decision = Verdict::deserialize(&self.payload).ok().map(|verdict| match verdict {
            Verdict { approved: false, reason, .. } => denial(reason),
            Verdict { edited_args: None, .. } => Decision::Approve,
            Verdict { edited_args: Some(edited), .. } => {
                Decision::Edit(Value::from(edited).to_string())
            }
        });
        let input = self.payload.as_str().map_or_else(|| self.payload.to_string(), str::to_owned);
        Answer { id, decision, input: Some(input) }
    }
}

fn id(message: &Value) -> Option<String> {
    message["id"].as_str().map(str::to_owned)
}

fn said(message: &Value) -> Option<Said> {
    let text = match &message["content"] {
        Value::Array(parts) => {
            Vec::from_iter(parts.iter().filter_map(|part| part["text"].as_str())).join("\n\n")
        }
        content => content.as_str().unwrap_or_default().to_owned(),
    };
    Said::new(id(message), message["role"].as_str()?, text)
}

fn content(part: &Value) -> Result<Content, Refusal> {
    if let Some(text) = part["text"].as_str() {
        return Ok(Content::Text(text.to_owned()));
    }
    let source = &part["source"];
    let media_type = source["mimeType"].as_str();
    match source["value"].as_str() {
        Some(base64) if source["type"] == "data" => attachment::from_base64(base64, media_type),
        url => attachment::from_url(url.unwrap_or_default(), media_type),
    }
}
