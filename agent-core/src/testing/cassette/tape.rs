//! What a cassette's file holds.

use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::difference;
use super::pieces::Pieces;
use crate::model::{Profile, Response};
use crate::{Error, ErrorKind};

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(super) struct Tape {
    cassette_format: u32,
    pub model: String,
    /// An agent asks in the way that its model's profile allows, so a replay needs the same one.
    #[serde(with = "StoredProfile")]
    pub profile: Profile,
    exchanges: Vec<Exchange>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Profile")]
struct StoredProfile {
    tools: bool,
    schema: bool,
    schema_with_tools: bool,
    #[serde(default)]
    web_search: bool,
    #[serde(default)]
    web_fetch: bool,
    #[serde(default)]
    code_execution: bool,
    #[serde(default)]
    hosted_with_tools: bool,
}

#[derive(Serialize, Deserialize)]
struct Exchange {
    request: Value,
    /// One for each time that the request was made.
    replies: Vec<Reply>,
    #[serde(skip)]
    times_played: usize,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Reply {
    pub response: Response,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stream: Vec<Pieces>,
}

impl Tape {
    pub fn new(model: &str, profile: Profile) -> Self {
        Self { cassette_format: FORMAT, model: model.to_owned(), profile, exchanges: Vec::new() }
    }

    pub fn load(path: &Path) -> Result<Self, Error> {
        let failure =
            |reason| Error::new(ErrorKind::Storage, format!("{} {reason}", path.display()));
        let bytes = fs::read(path).map_err(|error| failure(format!("cannot be read: {error}")))?;
        let tape: Self = serde_json::from_slice(&bytes)
            .map_err(|error| failure(format!("is no cassette: {error}")))?;
        match tape.cassette_format {
            FORMAT if tape.exchanges.iter().all(|exchange| !exchange.replies.is_empty()) => {
                Ok(tape)
            }
            FORMAT => Err(failure("has a request with no reply".into())),
            other => Err(failure(format!(
                "is in format {other}, but this release reads format {FORMAT}"
            ))),
        }
    }

    /// A crash leaves the old file or the new one, never half of one.
    pub fn save(&self, path: &Path) -> Result<(), Error> {
        let draft = path.with_added_extension(format!("{:08x}.tmp", fastrand::u32(..)));
        let write = || {
            fs::create_dir_all(path.parent().unwrap_or(path))?;
            fs::write(&draft, serde_json::to_string_pretty(self)? + "\n")?;
            fs::rename(&draft, path)
        };
        write().map_err(|error| {
            Error::new(ErrorKind::Storage, format!("{} cannot be written: {error}", path.display()))
        })
    }

    pub fn add(&mut self, request: Value, reply: Reply) {
        match self.exchanges.iter_mut().find(|exchange| exchange.request == request) {
            Some(exchange) => exchange.replies.push(reply),
            None => {
                self.exchanges.push(Exchange { request, replies: vec![reply], times_played: 0 })
            }
        }
        // Each conversation then reads from its start, and the file is the same however concurrent
        // runs interleave.
        self.exchanges.sort_by_cached_key(|Exchange { request, .. }| {
            let messages = request["messages"].as_array().into_iter().flatten();
            (messages.map(Value::to_string).collect::<Vec<_>>(), request.to_string())
        });
    }

    /// The replies to one request come in turn, and then start over. The error describes the
    /// nearest request.
    pub fn next_reply(&mut self, request: &Value) -> Result<Reply, String> {
        let Some(exchange) =
            self.exchanges.iter_mut().find(|exchange| exchange.request == *request)
        else {
            return Err(difference::from_nearest(
                self.exchanges.iter().map(|exchange| &exchange.request),
                request,
            ));
        };
        let turn = exchange.times_played % exchange.replies.len();
        exchange.times_played += 1;
        Ok(exchange.replies[turn].clone())
    }
}
