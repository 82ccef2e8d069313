//! A model that is recorded once and then replayed.

mod difference;
mod pieces;
mod request;
mod tape;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use pieces::Listener;
use tape::{Reply, Tape};

use crate::model::{Model, Profile, Request, Response};
use crate::{AnyModel, Error, lock};

/// Records a model's replies in a file, and gives them again with no server and no key.
///
/// A reply is found by its request, so runs may come in any order and at the same time. Clones
/// share the file.
///
/// ```
/// use typed_agent::{Agent, testing::Cassette};
///
/// # let model = typed_agent::testing::AutoModel::new();
/// # let path = std::env::temp_dir().join(format!("greeting-{}.json", std::process::id()));
/// let live: Agent = Agent::builder().model(Cassette::record(&path, model)?).build()?;
/// let first = live.run("Hello").blocking()?;
///
/// let offline: Agent = Agent::builder().model(Cassette::replay(&path)?).build()?;
/// assert_eq!(offline.run("Hello").blocking()?.output, first.output);
/// assert!(offline.run("Goodbye").blocking().is_err());
/// # std::fs::remove_file(path).unwrap();
/// # Ok::<(), typed_agent::Error>(())
/// ```
#[derive(Clone)]
pub struct Cassette {
    path: PathBuf,
    name: String,
    /// The model that is being recorded, if any.
    live: Option<AnyModel>,
    tape: Arc<Mutex<Tape>>,
}

impl Cassette {
    /// Passes each request to `model`, and saves each reply as it comes.
    ///
    /// An earlier recording at `path` stays until the first reply. Failed requests are not
    /// recorded.
    pub fn record(path: impl AsRef<Path>, model: impl Into<AnyModel>) -> Result<Self, Error> {
        let path = path.as_ref();
        let model = model.into();
        let tape = Tape::new(model.name(), model.profile()?);
        if path.exists() {
            // A mistyped path must not cost the user some other file.
            Tape::load(path).map_err(|error| error.with_advice("delete it to record there"))?;
        } else {
            tape.save(path)?;
        }
        Ok(Self::new(path, tape, Some(model)))
    }

    /// Answers from the file alone. A request that is not in it fails, with its difference from the
    /// nearest that is.
    pub fn replay(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        Ok(Self::new(path, Tape::load(path)?, None))
    }

    fn new(path: &Path, tape: Tape, live: Option<AnyModel>) -> Self {
        Self {
            path: path.to_owned(),
            name: tape.model.clone(),
            live,
            tape: Arc::new(Mutex::new(tape)),
        }
    }

    async fn record_reply(
        &self,
        model: &AnyModel,
        request: Request<'_>,
    ) -> Result<Response, Error> {
        let listener = request.sink().map(Listener::new);
        let heard = listener.as_ref().map_or(request, |listener| request.with_sink(listener));
        let response = model.request(heard).await?;
        let stream = listener.map(Listener::into_pieces).unwrap_or_default();

        let mut tape = lock(&self.tape);
        tape.add(request::describe(request), Reply { response: response.clone(), stream });
        tape.save(&self.path)?;
        Ok(response)
    }

    async fn replay_reply(&self, request: Request<'_>) -> Result<Response, Error> {
        let reply = lock(&self.tape).next_reply(&request::describe(request)).map_err(|difference| {
            let path = self.path.display();
            Error::config(format!("{path} has no reply to this request; if it is right, record again. {difference}"))
        })?;
        if let Some(sink) = request.sink() {
            pieces::send(&reply.stream, sink).await;
        }
        Ok(reply.response)
    }
}

impl Model for Cassette {
    fn name(&self) -> &str {
        &self.name
    }

    fn profile(&self) -> Profile {
        lock(&self.tape).profile
    }

    async fn request(&self, request: Request<'_>) -> Result<Response, Error> {
        match &self.live {
            Some(model) => self.record_reply(model, request).await,
            None => self.replay_reply(request).await,
        }
    }
}

impl std::fmt::Debug for Cassette {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Cassette")
            .field("path", &self.path)
            .field("live", &self.live)
            .finish_non_exhaustive()
    }
}
