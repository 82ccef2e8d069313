//! OpenAI's Chat Completions, with the agent as the model. Nothing is stored.

mod completion;
mod request;

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use serde_json::{Value, json};

use self::completion::Completion;
use self::request::ChatRequest;
use crate::adapter::{Adapter, Updates};
use crate::feed::{Decider, Feed, Output, is_text};
use crate::refusal::Refusal;
use crate::reply::Reply;
use crate::server::Input;
use crate::{Caller, Server};

pub(crate) async fn complete<D: Send + Sync + 'static, O: Output>(
    State(server): State<Server<D, O>>,
    Caller { id: owner, deps }: Caller<D>,
    Input(request): Input<ChatRequest>,
) -> Result<Response, Refusal> {
    let agent = server.agent().clone();
    let (history, prompt) = request.read(is_text::<O>())?;
    let permit = server.chats().gate.enter(&owner, None).await?;
    // This format cannot withdraw text, so an answer that may be sent back is held until it stands.
    let is_live = request.is_streamed() && is_text::<O>() && !agent.reviews_answers();
    let completion = Completion::new(agent.name(), is_live, request.wants_usage());

    let events = agent.run_with(prompt, deps.clone()).history(history).stream();
    let resume = Box::new(move |state| agent.resume(state, deps.clone()).stream());
    let feed = Feed::new(events, Adapter::default(), Decider::Nobody(resume), Updates::new());
    let reply = Reply::new(completion.guard(feed), None, permit);
    if request.is_streamed() {
        Ok(reply.stream(completion))
    } else {
        Ok(Json(completion.whole(reply).await?).into_response())
    }
}

pub(crate) async fn models<D: Send + Sync + 'static, O: Output>(
    State(server): State<Server<D, O>>,
    _: Caller<D>,
) -> Json<Value> {
    Json(json!({"object": "list", "data": [describe(server.agent().name())]}))
}

#[derive(Deserialize)]
pub(crate) struct Name {
    name: String,
}

pub(crate) async fn model<D: Send + Sync + 'static, O: Output>(
    State(server): State<Server<D, O>>,
    _: Caller<D>,
    Path(Name { name }): Path<Name>,
) -> Result<Json<Value>, Refusal> {
    if name != server.agent().name() {
        return Err(Refusal::new(
            StatusCode::NOT_FOUND,
            "model_not_found",
            "There is no such model.",
        ));
    }
    Ok(Json(describe(&name)))
}

fn describe(name: &str) -> Value {
    json!({"id": name, "object": "model", "created": 0, "owned_by": "typed-agent"})
}
