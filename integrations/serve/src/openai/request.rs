//! What an OpenAI client sends.

use serde::Deserialize;
use serde_json::Value;
use typed_agent::{Content, Message, Prompt};

use crate::refusal::Refusal;
use crate::{attachment, question};

/// The model, its settings, its tools and its instructions are the agent's, and are not read.
#[derive(Deserialize)]
pub(crate) struct ChatRequest {
    messages: Vec<ChatMessage>,
    stream: Option<bool>,
    n: Option<u64>,
    #[serde(default)]
    stream_options: Value,
    #[serde(default)]
    tool_choice: Value,
    #[serde(default)]
    response_format: Value,
}

#[derive(Deserialize)]
struct ChatMessage {
    role: String,
    #[serde(default)]
    content: Value,
}

impl ChatRequest {
    pub fn is_streamed(&self) -> bool {
        self.stream == Some(true)
    }

    pub fn wants_usage(&self) -> bool {
        self.stream_options["include_usage"] == true
    }

    /// The history and the prompt.
    pub fn read(&self, is_text_agent: bool) -> Result<(Vec<Message>, Prompt), Refusal> {
        self.check_demands(is_text_agent)?;
        let is_instruction =
            |message: &&ChatMessage| matches!(&*message.role, "system" | "developer");
        let mut messages = self.messages.iter().filter(|message| !is_instruction(message));
        let last = messages.next_back().filter(|last| last.role == "user");
        let last = last.ok_or_else(|| Refusal::invalid("The last message must be the user's."))?;
        let mut history = Vec::new();
        for message in messages.filter(|message| matches!(&*message.role, "user" | "assistant")) {
            let content = question::without_blanks(message.content()?);
            if !content.is_empty() {
                let said = Message::User { content };
                history.push(if message.role == "user" {
                    said
                } else {
                    Message::assistant(said.text())
                });
            }
        }
        Ok((history, question::prompt(last.content()?)?))
    }

    /// Refuses a request whose client would misread any answer of this agent.
    fn check_demands(&self, is_text_agent: bool) -> Result<(), Refusal> {
        let wants_json = self.response_format["type"].as_str().is_some_and(|kind| kind != "text");
        let reason = if self.n.is_some_and(|choices| choices != 1) {
            "An agent gives one choice, so `n` must be 1."
        } else if self.tool_choice == "required" || self.tool_choice.is_object() {
            "An agent calls only its own tools, so `tool_choice` cannot demand a call."
        } else if wants_json && is_text_agent {
            "This agent answers in text, so `response_format` cannot demand JSON."
        } else {
            return Ok(());
        };
        Err(Refusal::invalid(reason))
    }
}

impl ChatMessage {
    fn content(&self) -> Result<Vec<Content>, Refusal> {
        match &self.content {
            Value::Null => Ok(Vec::new()),
            Value::String(text) => Ok(vec![Content::Text(text.clone())]),
            Value::Array(parts) => parts.iter().map(part).collect(),
            _ => Err(Refusal::invalid("A message's `content` is a text or a list of parts.")),
        }
    }
}

fn part(part: &Value) -> Result<Content, Refusal> {
    let image = &part["image_url"];
    let audio = &part["input_audio"];
    if let Some(text) = part["text"].as_str().or(part["refusal"].as_str()) {
        Ok(Content::Text(text.to_owned()))
    } else if let Some(url) = image["url"].as_str().or(image.as_str()) {
        attachment::from_url(url, None)
    } else if let Some(data) = part["file"]["file_data"].as_str() {
        // PDF is the one type that this part has without a `data:` URL.
        let file = attachment::from_base64(
            data,
            (!data.starts_with("data:")).then_some("application/pdf"),
        )?;
        Ok(attachment::named(file, part["file"]["filename"].as_str()))
    } else if let Some((data, format)) = audio["data"].as_str().zip(audio["format"].as_str()) {
        attachment::from_base64(data, Some(&format!("audio/{format}")))
    } else {
        Err(Refusal::invalid(
            "A part must be a `text`, an `image_url`, an `input_audio` or a `file` with `file_data`.",
        ))
    }
}
