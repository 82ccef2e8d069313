//! What the page asks the server.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use axum::routing::get;
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::Value;

use super::encoder::Entries;
use super::{OWNER, Subject};
use crate::body;
use crate::chats::{Chats, PAGE, own_listings};
use crate::question::Answer;
use crate::refusal::Refusal;
use crate::server::Id;
use crate::sse::{Encoder, Frames};

const LONGEST_TITLE: usize = 80;

struct App {
    subject: Box<dyn Subject>,
    chats: Chats,
}

/// What the developer sends.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Message {
    Say {
        text: String,
        /// As `data:` URLs.
        #[serde(default)]
        files: Vec<String>,
        /// A workflow's first state, as JSON text.
        state: Option<String>,
    },
    Resume(Vec<Answer>),
}

pub(super) fn router(subject: Box<dyn Subject>, chats: Chats) -> Router {
    Router::new()
        .route(
            "/console/api/about",
            get(async |State(app): State<Arc<App>>| Json(app.subject.about())),
        )
        .route("/console/api/conversations", get(list))
        .route("/console/api/conversations/{id}", get(show).post(send).delete(remove))
        .with_state(Arc::new(App { subject, chats }))
}

fn title_id(key: &str) -> String {
    format!("{key}/title")
}

/// The latest conversations, with their titles.
async fn list(State(app): State<Arc<App>>) -> Result<Json<Vec<Value>>, Refusal> {
    let (store, prefix) = (&app.chats.store, app.chats.prefix(OWNER));
    let mut all: Vec<Value> = Vec::new();
    loop {
        let last = all.last().and_then(|last| last["id"].as_str()).unwrap_or_default();
        let page = app.subject.list(store, &format!("{prefix}{last}"), PAGE).await?;
        match own_listings(&page, &prefix) {
            own if own.is_empty() => break,
            own => all.extend(own),
        }
    }
    all.sort_by_key(|listing| std::cmp::Reverse(listing["updated"].as_u64()));
    all.truncate(PAGE as usize);
    for listing in &mut all {
        let key = app.chats.key(OWNER, listing["id"].as_str().unwrap_or_default())?;
        listing["title"] = store.notes(&title_id(&key)).await?.values().first().cloned().into();
    }
    Ok(Json(all))
}

async fn show(
    State(app): State<Arc<App>>,
    Path(Id { id }): Path<Id>,
) -> Result<Json<Vec<Value>>, Refusal> {
    let key = app.chats.key(OWNER, &id)?;
    let transcripts = app.subject.transcripts(&app.chats, &key).await?;
    let (mut entries, mut frames) = (Entries::default(), Frames::default());
    for scoped in transcripts.into_iter().flat_map(|transcript| transcript.updates) {
        entries.encode(scoped, &mut frames);
    }
    Ok(Json(frames.events().collect()))
}

async fn send(
    State(app): State<Arc<App>>,
    Path(Id { id }): Path<Id>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, Refusal> {
    let key = app.chats.key(OWNER, &id)?;
    let message = body::read(&headers, body, body::DEFAULT_LIMIT).await?;
    let title = match &message {
        Message::Say { text, .. } => {
            Some(String::from_iter(text.trim().chars().take(LONGEST_TITLE)))
        }
        Message::Resume(_) => None,
    };
    let reply = app.subject.answer(&app.chats, &key, message).await?;
    let mut notes = app.chats.store.notes(&title_id(&key)).await?;
    if let Some(title) = title.filter(|_| notes.values().is_empty()) {
        notes.append(vec![title.into()]).await?;
    }
    Ok(reply.stream_inspected(Entries::default()))
}

async fn remove(
    State(app): State<Arc<App>>,
    Path(Id { id }): Path<Id>,
) -> Result<StatusCode, Refusal> {
    let key = app.chats.key(OWNER, &id)?;
    app.subject.delete(&app.chats, &key).await?;
    app.chats.store.delete_notes(&title_id(&key)).await?;
    Ok(StatusCode::NO_CONTENT)
}
