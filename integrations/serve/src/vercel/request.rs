//! What `DefaultChatTransport` sends.

use serde::Deserialize;
use typed_agent::Content;
use typed_agent::run::Decision;

use crate::attachment;
use crate::question::{Answer, Question, Said, denial};
use crate::refusal::Refusal;

#[derive(Deserialize)]
pub(crate) struct ChatRequest {
    id: String,
    #[serde(default)]
    messages: Vec<UiMessage>,
    /// In place of `messages`, from a client that sends only the last.
    message: Option<UiMessage>,
}

#[derive(Deserialize)]
struct UiMessage {
    id: Option<String>,
    role: String,
    parts: Vec<Part>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Part {
    r#type: String,
    text: Option<String>,
    url: Option<String>,
    media_type: Option<String>,
    filename: Option<String>,
    state: Option<String>,
    approval: Option<Approval>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Approval {
    id: String,
    approved: Option<bool>,
    reason: Option<String>,
    is_automatic: Option<bool>,
}

impl ChatRequest {
    /// The conversation's id, and what is asked in it.
    pub fn read(self) -> Result<(String, Question), Refusal> {
        let mut messages: Vec<_> = self.messages.into_iter().chain(self.message).collect();
        messages.retain(|message| matches!(&*message.role, "user" | "assistant"));
        let last = messages.pop().ok_or_else(|| Refusal::invalid("There is no user's message."))?;
        if last.role == "assistant" {
            let answers = last.parts.into_iter().filter_map(Part::into_answer).collect();
            return Ok((self.id, Question::Resume(answers)));
        }
        let content = last.parts.into_iter().filter_map(Part::into_content);
        let question = Question::Say {
            id: last.id,
            content: content.collect::<Result<_, _>>()?,
            earlier: messages.into_iter().filter_map(UiMessage::into_said).collect(),
        };
        Ok((self.id, question))
    }
}

impl UiMessage {
    fn into_said(self) -> Option<Said> {
        let texts = self.parts.into_iter().filter(|part| part.r#type == "text");
        let texts: Vec<_> = texts.filter_map(|part| part.text).collect();
        Said::new(self.id, &self.role, texts.join("\n\n"))
    }
}

impl Part {
    fn into_content(self) -> Option<Result<Content, Refusal>> {
        match &*self.r#type {
            "text" => self.text.map(Content::Text).map(Ok),
            "file" => {
                let file =
                    attachment::from_url(&self.url.unwrap_or_default(), self.media_type.as_deref());
                Some(file.map(|file| attachment::named(file, self.filename.as_deref())))
            }
            _ => None,
        }
    }

    fn into_answer(self) -> Option<Answer> {
        let approval = self.approval.filter(|approval| approval.is_automatic != Some(true))?;
        let (decision, input) = match approval.approved? {
            true => (Decision::Approve, approval.reason),
            false => (denial(approval.reason), None),
        };
        let answer = Answer { id: approval.id, decision: Some(decision), input };
        (self.state? == "approval-responded").then_some(answer)
    }
}
