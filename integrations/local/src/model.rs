use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use typed_agent::model::{Delta, Finish, Grammar, Profile, Request, Response};
use typed_agent::{Content, Error, ErrorKind, Message, Model, Usage};

use crate::engine::{ContextFull, Job};
use crate::hub::Hub;
use crate::sampler::Sampler;
use crate::text::Turn;
use crate::worker::Worker;
use crate::{LoadError, load};

const DEFAULT_MAX_TOKENS: u32 = 2048;

/// A Llama, Qwen2 or Qwen3 model that runs on this machine's processor.
///
/// Tool calls and typed output are decoded under a grammar. Clones share the weights, and their
/// requests are served in turn, away from the async runtime.
#[derive(Clone)]
pub struct LocalModel(Arc<Grammar>);

impl LocalModel {
    /// Loads a model by its Hugging Face name, such as `HuggingFaceTB/SmolLM2-360M-Instruct`.
    ///
    /// The first call downloads it into the Hugging Face cache, and later calls use no network.
    /// It needs a Tokio runtime.
    pub async fn from_hub(name: &str) -> Result<Self, LoadError> {
        let hub = Hub::from_env();
        Self::load(name, &hub.fetch(name).await?, hub.quantised_dir).await
    }

    /// Loads a GGUF file, or a folder with safetensors in the layout of the Hugging Face hub.
    pub async fn from_path(path: impl AsRef<Path>) -> Result<Self, LoadError> {
        let path = path.as_ref();
        let name = path.file_name().unwrap_or(path.as_os_str()).to_string_lossy();
        Self::load(&name, path, Hub::from_env().quantised_dir).await
    }

    pub(crate) async fn load(name: &str, path: &Path, quantised_dir: PathBuf) -> Result<Self, LoadError> {
        let source = path.to_owned();
        let worker = Worker::start(move || load::engine(&source, &quantised_dir)).await;
        let worker = worker.map_err(|error| LoadError::at(path, error))?;
        let model = Grammar::always(TextModel { name: format!("local:{name}"), worker });
        Ok(Self(Arc::new(model.expect("a text model enforces schemas"))))
    }
}

impl Model for LocalModel {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn profile(&self) -> Profile {
        self.0.profile()
    }

    async fn request(&self, request: Request<'_>) -> Result<Response, Error> {
        self.0.request(request).await
    }
}

impl fmt::Debug for LocalModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("LocalModel").field(&self.name()).finish()
    }
}

/// Takes text and a schema, and leaves tools to the layer around it.
struct TextModel {
    name: String,
    worker: Worker,
}

impl Model for TextModel {
    fn name(&self) -> &str {
        &self.name
    }

    fn profile(&self) -> Profile {
        let mut profile = Profile::default();
        (profile.tools, profile.schema_with_tools) = (false, false);
        profile
    }

    async fn request(&self, request: Request<'_>) -> Result<Response, Error> {
        let settings = request.settings();
        let job = Job {
            turns: self.turns(request)?,
            schema: request.schema().cloned(),
            max_tokens: settings.max_tokens.unwrap_or(DEFAULT_MAX_TOKENS) as usize,
            stop_sequences: settings.stop.clone(),
            sampler: Sampler::new(settings),
        };
        let mut text = String::new();
        let on_text = |piece: &str| {
            text.push_str(piece);
            if let Some(sink) = request.sink() {
                sink.send(Delta::Text(piece));
            }
        };
        let outcome = self.worker.run(job, on_text).await.map_err(|error| {
            let kind = if error.is::<ContextFull>() { ErrorKind::ContextOverflow } else { ErrorKind::Provider };
            Error::new(kind, format!("{}: {error:#}", self.name))
        })?;
        let mut usage = Usage::tokens(outcome.input_tokens as u64, outcome.output_tokens as u64);
        usage.cached_tokens = outcome.cached_tokens as u64;
        let finish = if outcome.cut_off { Finish::Length } else { Finish::Stop };
        Ok(Response::text(text).with_finish(finish).with_usage(usage))
    }
}

impl TextModel {
    fn turns(&self, request: Request<'_>) -> Result<Vec<Turn>, Error> {
        let mut turns = Vec::new();
        if !request.instructions().is_empty() {
            turns.push(Turn { role: "system", text: request.instructions().to_owned() });
        }
        for message in request.messages() {
            let role = match message {
                Message::Assistant { .. } => "assistant",
                Message::User { content } if !content.iter().all(|piece| matches!(piece, Content::Text(_))) => {
                    let reason = format!("{} reads only text, not images or documents", self.name);
                    return Err(Error::new(ErrorKind::Config, reason));
                }
                _ => "user",
            };
            turns.push(Turn { role, text: message.text() });
        }
        Ok(turns)
    }
}
