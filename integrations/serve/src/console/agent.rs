//! The console of an agent.

use serde_json::{Value, json};
use typed_agent::model::ToolSpec;
use typed_agent::{Agent, Content, Dep};
use typed_agent_store::{Listing, Store};

use super::api::Message;
use super::{Answered, OWNER, Subject};
use crate::chats::Chats;
use crate::feed::{Decider, Output};
use crate::question::Question;
use crate::reply::Reply;
use crate::transcript::Transcript;
use crate::{Caller, attachment};

pub(super) struct AgentSubject<D, O> {
    pub agent: Agent<D, O>,
    pub deps: Dep<D>,
}

impl<D: Send + Sync + 'static, O: Output> Subject for AgentSubject<D, O> {
    fn about(&self) -> Value {
        let tool = |tool: &ToolSpec| json!({"name": tool.name(), "description": tool.description(), "schema": tool.schema()});
        json!({
            "kind": "agent",
            "name": self.agent.name(),
            "model": self.agent.model().name(),
            "tools": self.agent.tools().map(tool).collect::<Value>(),
        })
    }

    fn answer<'a>(
        &'a self,
        chats: &'a Chats,
        key: &'a str,
        message: Message,
    ) -> Answered<'a, Reply> {
        Box::pin(async move {
            let question = match message {
                Message::Say { text, files, .. } => {
                    let files = files.iter().map(|url| attachment::from_url(url, None));
                    let content = [Ok(Content::Text(text))].into_iter().chain(files);
                    Question::Say {
                        id: None,
                        content: content.collect::<Result<_, _>>()?,
                        earlier: Vec::new(),
                    }
                }
                Message::Resume(answers) => Question::Resume(answers),
            };
            let caller = Caller { id: OWNER.into(), deps: self.deps.clone() };
            chats.answer(&self.agent, caller, key, question, Decider::Developer).await
        })
    }

    fn transcripts<'a>(&'a self, chats: &'a Chats, key: &'a str) -> Answered<'a, Vec<Transcript>> {
        Box::pin(chats.transcripts(key))
    }

    fn list<'a>(
        &'a self,
        store: &'a Store,
        after: &'a str,
        limit: u32,
    ) -> Answered<'a, Vec<Listing>> {
        Box::pin(async move { Ok(store.conversations(Some(after), limit).await?) })
    }

    fn delete<'a>(&'a self, chats: &'a Chats, key: &'a str) -> Answered<'a, ()> {
        Box::pin(chats.delete(OWNER, key))
    }
}
