use std::fmt;
use std::path::Path;
use std::sync::Arc;

use typed_agent::model::{
    Delta, Finish, Grammar, Profile, Request, Response, TextCalls, TextReasoning,
};
use typed_agent::{AnyModel, Error, ErrorKind, Model, Usage};

use crate::conversation::{conversation, only_message};
use crate::engine::{ContextFull, Job};
use crate::hub::Hub;
use crate::sampler::Sampler;
use crate::second_look::SecondLook;
use crate::worker::Worker;
use crate::{LoadError, load};

const DEFAULT_MAX_TOKENS: u32 = 2048;

/// A Granite, Llama, Qwen2 or Qwen3 model that runs on this machine's processor.
///
/// It calls tools in the form that it was trained on, under the [`Grammar`] layer. Clones share the
/// weights, and their requests are served together, away from the async runtime.
#[derive(Clone)]
pub struct LocalModel {
    helped: Arc<Grammar>,
    bare: AnyModel,
}

impl LocalModel {
    /// Loads a model by its Hugging Face name, such as `ibm-granite/granite-4.0-350m`.
    ///
    /// The first call downloads it into the Hugging Face cache, and later calls use no network.
    /// It needs a Tokio runtime.
    pub async fn from_hub(name: &str) -> Result<Self, LoadError> {
        Self::load(name, &Hub::from_env().fetch(name).await?).await
    }

    /// Loads a GGUF file, or a folder with safetensors in the layout of the Hugging Face hub.
    pub async fn from_path(path: impl AsRef<Path>) -> Result<Self, LoadError> {
        let path = path.as_ref();
        let name = path.file_name().unwrap_or(path.as_os_str()).to_string_lossy();
        Self::load(&name, path).await
    }

    pub(crate) async fn load(name: &str, path: &Path) -> Result<Self, LoadError> {
        let source = path.to_owned();
        let worker = Worker::start(move || load::engine(&source)).await;
        let worker = worker.map_err(|error| LoadError::at(path, error))?;
        Ok(Self::with_layers(TextModel { name: format!("local:{name}"), worker })
            .expect("a text model enforces schemas"))
    }

    fn with_layers(model: TextModel) -> Result<Self, Error> {
        let bare = AnyModel::from(TextCalls::new(TextReasoning::new(model)?)?);
        Ok(Self { helped: Arc::new(Grammar::small(bare.clone())?), bare })
    }

    /// The same model without the [`Grammar`] layer. Only one with tool training can then call
    /// tools.
    pub fn without_grammar(&self) -> AnyModel {
        self.bare.clone()
    }
}

impl Model for LocalModel {
    fn name(&self) -> &str {
        self.helped.name()
    }

    fn profile(&self) -> Profile {
        self.helped.profile()
    }

    async fn request(&self, request: Request<'_>) -> Result<Response, Error> {
        self.helped.request(request).await
    }
}

impl fmt::Debug for LocalModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("LocalModel").field(&self.name()).finish()
    }
}

/// Writes text, in which the layers around it find the calls.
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
        profile.tools = self.worker.takes_tools;
        profile.schema_with_tools = false;
        profile
    }

    async fn request(&self, request: Request<'_>) -> Result<Response, Error> {
        let settings = request.settings();
        let job = Job {
            conversation: conversation(request).ok_or_else(|| {
                Error::new(
                    ErrorKind::Config,
                    format!("{} reads only text, not images or documents", self.name),
                )
            })?,
            tools: request
                .tools()
                .iter()
                .map(|tool| (tool.name().to_owned(), tool.grammar_schema()))
                .collect(),
            schema: request.schema().cloned(),
            second_look: only_message(request)
                .map(|message| SecondLook::new(request.instructions(), message)),
            max_tokens: settings.max_tokens.unwrap_or(DEFAULT_MAX_TOKENS) as usize,
            stop_sequences: settings.stop.clone(),
            sampler: Sampler::new(settings),
        };
        let on_prose = |piece: &str| {
            if let Some(sink) = request.sink() {
                sink.send(Delta::Text(piece));
            }
        };
        let (text, outcome) = self.worker.run(job, on_prose).await.map_err(|error| {
            let kind = if error.is::<ContextFull>() {
                ErrorKind::ContextOverflow
            } else {
                ErrorKind::Provider
            };
            Error::new(kind, format!("{}: {error:#}", self.name))
        })?;
        let mut usage = Usage::tokens(outcome.input_tokens as u64, outcome.output_tokens as u64);
        usage.cached_tokens = outcome.cached_tokens as u64;
        let finish = if outcome.cut_off { Finish::Length } else { Finish::Stop };
        Ok(Response::text(text).with_finish(finish).with_usage(usage))
    }
}
