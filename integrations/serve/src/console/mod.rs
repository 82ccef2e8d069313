//! A page on which a developer tries an agent or a workflow.

mod agent;
mod api;
mod encoder;
mod guard;
mod markdown;
mod workflow;

use std::net::Ipv4Addr;

use axum::Router;
use axum::serve::ListenerExt;
use futures_util::future::BoxFuture;
use serde_json::Value;
use typed_agent::workflow::{State, Workflow};
use typed_agent::{Agent, Error, ErrorKind, IntoDeps};
use typed_agent_store::{Listing, Store};

use self::api::Message;
use crate::caller::Token;
use crate::chats::Chats;
use crate::feed::Output;
use crate::gate::RunLimits;
use crate::refusal::Refusal;
use crate::reply::Reply;
use crate::transcript::Transcript;

/// The one caller of a console.
const OWNER: &str = "developer";

/// A page with a chat, a timeline of each run, the tools' schemas and a workflow's graph.
///
/// It shows instructions and internal errors, so it is for the developer alone.
///
/// ```no_run
/// # async fn try_it(agent: typed_agent::Agent) -> Result<(), typed_agent::Error> {
/// typed_agent_serve::Console::agent(agent, ()).serve(3000).await
/// # }
/// ```
#[must_use]
pub struct Console {
    subject: Box<dyn Subject>,
    token: Token,
    store: Option<Store>,
}

type Answered<'a, T> = BoxFuture<'a, Result<T, Refusal>>;

/// What a console runs. `key` is a conversation's id in the store.
trait Subject: Send + Sync {
    /// Its `kind` and `name`, and what else the page shows before a run.
    fn about(&self) -> Value;

    fn answer<'a>(
        &'a self,
        chats: &'a Chats,
        key: &'a str,
        message: Message,
    ) -> Answered<'a, Reply>;

    fn transcripts<'a>(&'a self, chats: &'a Chats, key: &'a str) -> Answered<'a, Vec<Transcript>>;

    fn list<'a>(
        &'a self,
        store: &'a Store,
        after: &'a str,
        limit: u32,
    ) -> Answered<'a, Vec<Listing>>;

    fn delete<'a>(&'a self, chats: &'a Chats, key: &'a str) -> Answered<'a, ()>;
}

impl Console {
    /// A console for an agent, whose runs get these deps.
    pub fn agent<D: Send + Sync + 'static, O: Output>(
        agent: Agent<D, O>,
        deps: impl IntoDeps<D>,
    ) -> Self {
        Self::new(agent::AgentSubject { agent, deps: deps.into_deps() })
    }

    /// A console for a workflow. Its runs start from `state`, which can be edited in the page.
    pub fn workflow<S: State, D: Send + Sync + 'static>(
        workflow: Workflow<S, D>,
        state: S,
        deps: impl IntoDeps<D>,
    ) -> Self {
        Self::new(workflow::WorkflowSubject { workflow, state, deps: deps.into_deps() })
    }

    fn new(subject: impl Subject + 'static) -> Self {
        Self { subject: Box::new(subject), token: Token(crate::new_id()), store: None }
    }

    /// The token that the page asks for. The default is a random one.
    pub fn token(self, token: impl Into<String>) -> Self {
        Self { token: Token(token.into()), ..self }
    }

    /// Where conversations are kept. The default is the SQLite file `typed-agent.db` in the working
    /// directory.
    pub fn store(self, store: Store) -> Self {
        Self { store: Some(store), ..self }
    }

    /// Listens on 127.0.0.1 until the future is dropped, and prints the page's address, with its
    /// token, to standard error. Port 0 is any free one.
    ///
    /// # Errors
    ///
    /// Fails as [`router`](Self::router) does, or if the port is taken.
    pub async fn serve(self, port: u16) -> Result<(), Error> {
        let failed = |error: std::io::Error| {
            let message = format!("the console cannot listen on port {port}: {error}");
            Error::new(ErrorKind::Config, message).with_source(error)
        };
        let token = self.token.0.replace('%', "%25");
        let router = self.router().await?;
        let listener =
            tokio::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(failed)?;
        eprintln!("Console: http://{}/#token={token}", listener.local_addr().map_err(failed)?);
        let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
        axum::serve(listener, router).await.map_err(failed)
    }

    /// The routes `/` and `/console/…`, to merge into an application that listens on loopback. Set a
    /// [`token`](Self::token) first, since nothing prints the random one.
    ///
    /// # Errors
    ///
    /// Fails if the store cannot be opened, or the token is empty or cannot stand in a header.
    pub async fn router(self) -> Result<Router, Error> {
        let Self { subject, token, store } = self;
        token.validate()?;
        let about = subject.about();
        let namespace = format!("console {} {}", about["kind"], about["name"]);
        let chats = Chats::open(store, namespace, RunLimits::default()).await?;
        Ok(guard::protect(api::router(subject, chats), token))
    }
}

impl std::fmt::Debug for Console {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Console").finish_non_exhaustive()
    }
}
