//! Vercel's UI message stream, which `useChat` reads.

mod encoder;
mod messages;
mod request;

use axum::extract::{Path, State};
use axum::response::{IntoResponse, Response};

use self::encoder::Chunks;
use self::request::ChatRequest;
use crate::feed::Output;
use crate::refusal::Refusal;
use crate::server::{Id, Input, private};
use crate::{Caller, Server};

pub(crate) async fn chat<D: Send + Sync + 'static, O: Output>(
    State(server): State<Server<D, O>>,
    caller: Caller<D>,
    Input(request): Input<ChatRequest>,
) -> Result<impl IntoResponse, Refusal> {
    let (id, question) = request.read()?;
    let reply = server.answer(caller, &id, question).await?;
    let chunks = Chunks::new(reply.id.clone());
    Ok(([("x-vercel-ai-ui-message-stream", "v1")], reply.stream(chunks)))
}

pub(crate) async fn history<D: Send + Sync + 'static, O: Output>(
    State(server): State<Server<D, O>>,
    caller: Caller<D>,
    Path(Id { id }): Path<Id>,
) -> Result<Response, Refusal> {
    let transcripts = server.transcripts(&caller, &id).await?;
    Ok(private(transcripts.into_iter().flat_map(messages::of).collect()))
}
