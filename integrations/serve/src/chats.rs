//! Each caller's stored conversations, and the runs in them.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use typed_agent::run::{Decision, Waiting};
use typed_agent::{Agent, Content, Error};
use typed_agent_store::{Conversation, Listing, Store};

use crate::adapter::{Adapter, Updates};
use crate::caller::Caller;
use crate::feed::{Decider, Feed, Output};
use crate::gate::{Gate, RunLimits};
use crate::question::{self, Answer, Question, Said};
use crate::refusal::Refusal;
use crate::reply::Reply;
use crate::thread::{Label, Place, Thread};
use crate::transcript::Transcript;
use crate::update::{OpenCall, Update};

const DEFAULT_STORE: &str = "typed-agent.db";
pub(crate) const PAGE: u32 = 100;

pub(crate) struct Chats {
    pub store: Store,
    pub gate: Gate,
    /// Keeps apart the agents that share a store.
    namespace: String,
}

impl Chats {
    pub async fn open(
        store: Option<Store>,
        namespace: String,
        limits: RunLimits,
    ) -> Result<Self, Error> {
        let store = match store {
            Some(store) => store,
            None => Store::sqlite(DEFAULT_STORE).await?,
        };
        Ok(Self { store, gate: Gate::new(limits), namespace })
    }

    /// What the store's ids of one owner start with. It has a fixed length, so that no id that a
    /// client picks can reach into another owner's.
    pub fn prefix(&self, owner: &str) -> String {
        let digest = Sha256::digest(json!([self.namespace, owner]).to_string());
        format!("serve/{}/", hex::encode(digest))
    }

    pub fn key(&self, owner: &str, id: &str) -> Result<String, Refusal> {
        question::check_id(id).map(|()| self.prefix(owner) + id)
    }

    /// One page of an owner's conversations, in the order of their ids.
    pub async fn list(&self, owner: &str, after: Option<&str>) -> Result<Vec<Value>, Refusal> {
        let prefix = self.prefix(owner);
        let start = after.map_or(Ok(prefix.clone()), |after| self.key(owner, after))?;
        Ok(own_listings(&self.store.conversations(Some(&start), PAGE).await?, &prefix))
    }

    /// The replies that the conversation now consists of.
    pub async fn transcripts(&self, key: &str) -> Result<Vec<Transcript>, Refusal> {
        self.gate.settle(key).await;
        let thread = Thread::of(&self.store.conversation(key).await?);
        let mut transcripts = Vec::new();
        for reply in thread.current_replies() {
            let mut transcript = Transcript::load(&self.store, reply).await?;
            transcript.close(thread.last_reply() == Some(reply));
            transcripts.push(transcript);
        }
        if transcripts.is_empty() { Err(Refusal::not_found()) } else { Ok(transcripts) }
    }

    pub async fn delete(&self, owner: &str, key: &str) -> Result<(), Refusal> {
        let _permit = self.gate.enter(owner, Some(key)).await?;
        for reply in Thread::of(&self.store.conversation(key).await?).replies() {
            Transcript::delete(&self.store, reply).await?;
        }
        self.store.delete_conversation(key).await?.then_some(()).ok_or_else(Refusal::not_found)
    }

    pub async fn answer<D: Send + Sync + 'static, O: Output>(
        &self,
        agent: &Agent<D, O>,
        Caller { id: owner, deps }: Caller<D>,
        key: &str,
        question: Question,
        decider: Decider<O>,
    ) -> Result<Reply, Refusal> {
        let permit = self.gate.enter(&owner, Some(key)).await?;
        let mut conversation = self.store.conversation(key).await?;
        let thread = Thread::of(&conversation);
        let mut first = Updates::new();
        let (transcript, adapter, run) = match question {
            Question::Say { id, content, earlier } => {
                let prompt = question::prompt(content.clone())?;
                let message = id.unwrap_or_else(crate::new_id);
                question::check_id(&message)?;
                let Place { parent, unsent } = thread.place(&message, earlier);
                let history: Vec<_> = unsent.iter().filter_map(Said::to_message).collect();
                first.extend(opening(unsent, &message, content).map(Into::into));

                let reply = crate::new_id();
                let label = json!(Label { message, reply: reply.clone(), parent });
                let conversation = conversation.branch(parent).await?.label(label.to_string());
                let run = conversation.start(agent.run_with(prompt, deps).history(history))?;
                (Transcript::load(&self.store, &reply).await?, Adapter::new(reply, Vec::new()), run)
            }
            Question::Resume(answers) => {
                let unfinished = conversation.last_run().filter(|_| conversation.is_unfinished());
                let Some((state, reply)) = unfinished.zip(thread.last_reply()) else {
                    return Err(nothing_to_resume(&answers));
                };
                let transcript = Transcript::load(&self.store, reply).await?;
                let mut adapter =
                    Adapter::new(reply.to_owned(), Vec::new()).at(state, &transcript, &mut first);
                let open = adapter.open_calls(state, &mut first);
                let may_recover = matches!(decider, Decider::Developer);
                let decisions = match_answers(&open, answers, may_recover)?;
                for (call, decision) in &decisions {
                    state.check_decision(&call.run_id, decision).map_err(Refusal::unfit)?;
                }
                for (call, decision) in decisions {
                    adapter.decided(call, &decision, &mut first);
                    decide(&mut conversation, call, decision).await?;
                }
                (transcript, adapter, conversation.resume(agent, deps)?)
            }
        };
        Ok(Reply::new(Feed::new(run.stream(), adapter, decider, first), Some(transcript), permit))
    }
}

pub(crate) fn own_listings(listings: &[Listing], prefix: &str) -> Vec<Value> {
    let own = |listing: &Listing| {
        Some(json!({
            "id": listing.id.strip_prefix(prefix)?,
            "created": crate::milliseconds(listing.created),
            "updated": crate::milliseconds(listing.updated),
        }))
    };
    listings.iter().map_while(own).collect()
}

/// The client's messages, with which a reply's transcript begins.
fn opening(unsent: Vec<Said>, id: &str, content: Vec<Content>) -> impl Iterator<Item = Update> {
    let unsent = unsent.into_iter().filter(|said| said.to_message().is_some());
    let unsent = unsent.map(|Said { id, is_user, text }| Update::Message {
        id: id.unwrap_or_else(crate::new_id),
        is_user,
        content: vec![Content::Text(text)],
    });
    let content = question::without_blanks(content);
    unsent.chain([Update::Message { id: id.to_owned(), is_user: true, content }])
}

fn nothing_to_resume(answers: &[Answer]) -> Refusal {
    match answers {
        [] => Refusal::conflict("There is no run to go on with. End with a message of the user."),
        _ => Refusal::not_waiting(),
    }
}

/// Pairs each answer with the call that waits for it. If one has none, all are refused.
pub(crate) fn match_answers(
    open: &[OpenCall],
    answers: Vec<Answer>,
    may_recover: bool,
) -> Result<Vec<(&OpenCall, Decision)>, Refusal> {
    let is_asked = |call: &&OpenCall| call.asks_user() || may_recover && call.waiting.is_some();
    let mut asked: Vec<_> = open.iter().filter(is_asked).collect();
    let pair = |answer: Answer| {
        let at = asked.iter().position(|open| open.id == answer.id);
        let call = asked.swap_remove(at.ok_or_else(Refusal::not_waiting)?);
        Ok((call, answer.into_decision(call.question.is_some())?))
    };
    answers.into_iter().map(pair).collect()
}

async fn decide(
    conversation: &mut Conversation,
    call: &OpenCall,
    decision: Decision,
) -> Result<(), Refusal> {
    Ok(match call.waiting {
        Some(Waiting::Interrupted) => conversation.recover(&call.run_id, decision).await,
        _ => conversation.decide(&call.run_id, decision).await,
    }?)
}
