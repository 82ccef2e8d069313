//! The router, and what its handlers share.

use std::sync::Arc;

use axum::extract::{FromRequest, FromRequestParts, Path, Query, Request, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use axum::routing::{delete, get, post};
use axum::{Json, Router};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use typed_agent::{Agent, Error, ErrorKind};
use typed_agent_store::{Conversation, Store, StoreError};

use crate::caller::{Caller, Token};
use crate::chats::Chats;
use crate::feed::{Decider, Output};
use crate::gate::RunLimits;
use crate::question::Question;
use crate::refusal::Refusal;
use crate::reply::Reply;
use crate::transcript::Transcript;
use crate::{ag_ui, body, openai, vercel};

type Identify<D> =
    Box<dyn Fn(Parts) -> BoxFuture<'static, Result<Caller<D>, Response>> + Send + Sync>;

/// An agent that is served over HTTP. Clones are the same server.
///
/// | Route | Serves |
/// |---|---|
/// | `POST /vercel`, `GET /vercel/{id}` | Vercel's UI message stream, and a conversation's messages |
/// | `POST /ag-ui`, `GET /ag-ui/{id}` | AG-UI, and a thread's messages and interrupts |
/// | `POST /v1/chat/completions`, `GET /v1/models` | OpenAI's Chat Completions |
/// | `GET /conversations`, `DELETE /conversations/{id}` | The caller's conversations |
pub struct Server<D = (), O = String>(Arc<Shared<D, O>>);

struct Shared<D, O> {
    agent: Agent<D, O>,
    identify: Identify<D>,
    chats: Chats,
    body_limit: usize,
}

/// The settings of a [`Server`].
#[must_use]
pub struct ServerBuilder<D = (), O = String> {
    agent: Agent<D, O>,
    identify: Identify<D>,
    token: Option<Token>,
    store: Option<Store>,
    body_limit: usize,
    limits: RunLimits,
}

impl<O: Output> Server<(), O> {
    /// A server for one caller, named `token`: whoever sends `Authorization: Bearer` with this
    /// token.
    pub fn with_token(agent: Agent<(), O>, token: impl Into<String>) -> ServerBuilder<(), O> {
        let token = Token(token.into());
        let expected = token.clone();
        let identify = move |request: Parts| {
            std::future::ready(expected.admit(&request.headers).map(|()| Caller::new("token", ())))
        };
        ServerBuilder { token: Some(token), ..Self::builder(agent, identify) }
            .caller_run_limit(usize::MAX)
    }
}

impl<D: Send + Sync + 'static, O: Output> Server<D, O> {
    /// `identify` is given the head of each request, before its body is read. It says who the caller
    /// is and makes the run's deps, or gives the response that refuses the request.
    pub fn builder<F, E>(
        agent: Agent<D, O>,
        identify: impl Fn(Parts) -> F + Send + Sync + 'static,
    ) -> ServerBuilder<D, O>
    where
        F: Future<Output = Result<Caller<D>, E>> + Send + 'static,
        E: IntoResponse,
    {
        let identify =
            move |request| identify(request).map(|caller| caller.map_err(E::into_response)).boxed();
        ServerBuilder {
            agent,
            identify: Box::new(identify),
            token: None,
            store: None,
            body_limit: body::DEFAULT_LIMIT,
            limits: RunLimits::default(),
        }
    }

    /// The routes, to serve as they are or to nest in an application's own.
    pub fn router<S>(&self) -> Router<S> {
        Router::new()
            .route("/vercel", post(vercel::chat))
            .route("/vercel/{id}", get(vercel::history))
            // A run ends with its client, so `useChat` never finds a stream to rejoin.
            .route("/vercel/{id}/stream", get(async |_: Caller<D>| StatusCode::NO_CONTENT))
            .route("/ag-ui", post(ag_ui::run))
            .route("/ag-ui/{id}", get(ag_ui::history))
            .route("/v1/chat/completions", post(openai::complete))
            .route("/v1/models", get(openai::models))
            .route("/v1/models/{name}", get(openai::model))
            .route("/conversations", get(list))
            .route("/conversations/{id}", delete(remove))
            .with_state(self.clone())
    }

    /// Loads a caller's conversation, for the application to read, or to give a deferred call its
    /// result.
    ///
    /// # Errors
    ///
    /// Fails if the id is not valid, or the store fails.
    pub async fn conversation(&self, caller: &str, id: &str) -> Result<Conversation, StoreError> {
        let key = self.chats().key(caller, id).map_err(|_| StoreError::InvalidId)?;
        self.chats().store.conversation(&key).await
    }

    pub(crate) fn agent(&self) -> &Agent<D, O> {
        &self.0.agent
    }

    pub(crate) fn chats(&self) -> &Chats {
        &self.0.chats
    }

    pub(crate) async fn answer(
        &self,
        caller: Caller<D>,
        id: &str,
        question: Question,
    ) -> Result<Reply, Refusal> {
        let key = self.chats().key(&caller.id, id)?;
        self.chats().answer(self.agent(), caller, &key, question, Decider::User).await
    }

    pub(crate) async fn transcripts(
        &self,
        caller: &Caller<D>,
        id: &str,
    ) -> Result<Vec<Transcript>, Refusal> {
        self.chats().transcripts(&self.chats().key(&caller.id, id)?).await
    }
}

impl<D: Send + Sync + 'static, O: Output> ServerBuilder<D, O> {
    /// Where conversations are kept. The default is the SQLite file `typed-agent.db` in the working
    /// directory. Agents that share a store are kept apart by their names.
    pub fn store(self, store: Store) -> Self {
        Self { store: Some(store), ..self }
    }

    /// The most bytes of a request's body. The default is 16 MiB.
    pub fn body_limit(self, bytes: usize) -> Self {
        Self { body_limit: bytes, ..self }
    }

    /// The most runs at once. The default is 1,024.
    pub fn run_limit(mut self, runs: usize) -> Self {
        self.limits.total = runs;
        self
    }

    /// The most runs at once of one caller. The default is 32, and none with
    /// [`with_token`](Server::with_token).
    pub fn caller_run_limit(mut self, runs: usize) -> Self {
        self.limits.each_caller = runs;
        self
    }

    /// Opens the store.
    ///
    /// # Errors
    ///
    /// Fails if the store cannot be opened, or the token is empty or cannot stand in a header.
    pub async fn build(self) -> Result<Server<D, O>, Error> {
        let Self { agent, identify, token, store, body_limit, limits } = self;
        token.as_ref().map_or(Ok(()), Token::validate)?;
        let chats = Chats::open(store, format!("agent {}", agent.name()), limits).await?;
        Ok(Server(Arc::new(Shared { agent, identify, chats, body_limit })))
    }
}

impl<D: Send + Sync + 'static, O: Output> FromRequestParts<Server<D, O>> for Caller<D> {
    type Rejection = Response;

    async fn from_request_parts(
        parts: &mut Parts,
        server: &Server<D, O>,
    ) -> Result<Self, Response> {
        let caller = (server.0.identify)(parts.clone()).await?;
        if caller.id.is_empty() {
            // All the users whose id went missing would share their conversations.
            let error = Error::new(ErrorKind::Config, "`identify` gave a caller with an empty id");
            return Err(Refusal::from(error).into_response());
        }
        Ok(caller)
    }
}

/// A request's JSON body.
pub(crate) struct Input<T>(pub T);

impl<D: Send + Sync + 'static, O: Output, T: DeserializeOwned> FromRequest<Server<D, O>>
    for Input<T>
{
    type Rejection = Refusal;

    async fn from_request(request: Request, server: &Server<D, O>) -> Result<Self, Refusal> {
        let (parts, body) = request.into_parts();
        body::read(&parts.headers, body, server.0.body_limit).await.map(Self)
    }
}

/// The `{id}` of a route. It is found by name, since the application's own path may have others.
#[derive(Deserialize)]
pub(crate) struct Id {
    pub id: String,
}

#[derive(Deserialize)]
struct Page {
    after: Option<String>,
}

async fn list<D: Send + Sync + 'static, O: Output>(
    State(server): State<Server<D, O>>,
    caller: Caller<D>,
    Query(page): Query<Page>,
) -> Result<Response, Refusal> {
    Ok(private(server.chats().list(&caller.id, page.after.as_deref()).await?.into()))
}

async fn remove<D: Send + Sync + 'static, O: Output>(
    State(server): State<Server<D, O>>,
    caller: Caller<D>,
    Path(Id { id }): Path<Id>,
) -> Result<StatusCode, Refusal> {
    server.chats().delete(&caller.id, &server.chats().key(&caller.id, &id)?).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// JSON that no cache may give to another caller.
pub(crate) fn private(json: Value) -> Response {
    ([(axum::http::header::CACHE_CONTROL, "no-store")], Json(json)).into_response()
}

impl<D, O> Clone for Server<D, O> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<D, O> std::fmt::Debug for Server<D, O> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Server").field(&self.0.agent).finish()
    }
}

impl<D, O> std::fmt::Debug for ServerBuilder<D, O> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("ServerBuilder").field(&self.agent).finish()
    }
}
