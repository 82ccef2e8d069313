//! AG-UI 1.0, which `HttpAgent` reads.

mod encoder;
mod messages;
mod request;

use axum::extract::{Path, State};
use axum::response::Response;
use serde_json::json;

use self::encoder::Events;
use self::request::RunInput;
use crate::feed::Output;
use crate::refusal::Refusal;
use crate::server::{Id, Input, private};
use crate::sse::{Encoder, Frames};
use crate::update::{Update, is_for_user};
use crate::{Caller, Server};

pub(crate) async fn run<D: Send + Sync + 'static, O: Output>(
    State(server): State<Server<D, O>>,
    caller: Caller<D>,
    Input(input): Input<RunInput>,
) -> Result<Response, Refusal> {
    let question = input.question()?;
    if input.accepts_and_says_more() {
        // After a Stop the client repeats its answers, which then wait for nothing.
        let conversation = server.conversation(&caller.id, &input.thread_id).await?;
        if conversation.pending().iter().any(|pending| is_for_user(pending.waiting)) {
            return Err(Refusal::invalid("Send an approval and a new message in separate runs."));
        }
    }
    let reply = server.answer(caller, &input.thread_id, question).await?;
    let run = input.run_id.unwrap_or_else(crate::new_id);
    let events = Events::new(input.thread_id, run, &reply.id, input.messages);
    Ok(reply.stream(events))
}

pub(crate) async fn history<D: Send + Sync + 'static, O: Output>(
    State(server): State<Server<D, O>>,
    caller: Caller<D>,
    Path(Id { id }): Path<Id>,
) -> Result<Response, Refusal> {
    let mut messages = Vec::new();
    let mut interrupts = Vec::new();
    for transcript in server.transcripts(&caller, &id).await? {
        let mut events = Events::new(String::new(), String::new(), &transcript.id, Vec::new());
        for scoped in transcript.updates {
            interrupts.clear();
            match &scoped.update {
                Update::Message { id, is_user, content } => {
                    messages.push(messages::of_client(id, *is_user, content));
                }
                Update::Paused { calls, .. } => interrupts = encoder::interrupts(calls),
                _ => {}
            }
            events.encode(scoped, &mut Frames::default());
        }
        messages.extend(events.into_messages());
    }
    Ok(private(json!({"messages": messages, "interrupts": interrupts})))
}
