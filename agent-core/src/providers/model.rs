//! A model behind HTTP: it adapts each request until the server takes it.

use std::sync::{Arc, Mutex};

use super::HttpModelBuilder;
use super::cache::{self, RequestStarts};
use super::codec::Target;
use super::draft::{Concessions, Draft};
use super::ollama::ContextSize;
use super::transport::Transport;
use crate::error::{Parameter, Remedy};
use crate::model::{Delta, Finish, Model, Profile, Request, Response, Thinking};
use crate::{Error, Part, lock};

/// A model behind one of the supported protocols.
///
/// ```
/// use std::time::Duration;
///
/// let model = typed_agent::providers::HttpModel::builder("openai-chat:qwen3")
///     .base_url("http://localhost:8000/v1")
///     .header("x-team", "search")
///     .silence_timeout(Duration::from_secs(60))
///     .build()?;
/// # Ok::<(), typed_agent::Error>(())
/// ```
pub struct HttpModel {
    pub(super) name: Arc<str>,
    pub(super) target: Target,
    pub(super) transport: Transport,
    pub(super) starts: RequestStarts,
    /// What the server has refused so far.
    pub(super) learned: Mutex<Vec<(Situation, Concessions)>>,
    pub(super) context_size: Option<ContextSize>,
}

/// Servers refuse some parameters only beside others, so what one agent learns holds only for agents that are set alike.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Situation {
    thinking: Option<Thinking>,
    has_temperature: bool,
}

/// How many of a run's first messages have thinking that the server no longer takes back.
#[derive(Default)]
struct StaleThinking(usize);

impl HttpModel {
    /// Starts from a `provider:name` string, and from the provider's environment variables.
    pub fn builder(name: impl Into<String>) -> HttpModelBuilder {
        HttpModelBuilder::new(name.into())
    }

    /// What a request is sent as, before the server has refused any part of it.
    pub(crate) fn first_body(&self, request: Request<'_>) -> Result<bytes::Bytes, Error> {
        let context_size = self.context_size.as_ref().and_then(ContextSize::current);
        cache::request_body(&self.starts, &Draft::new(&self.target, request, Concessions::default(), context_size, 0))
    }

    fn learn(&self, situation: Situation, concessions: Concessions) {
        let mut learned = lock(&self.learned);
        learned.retain(|(known, _)| *known != situation);
        learned.push((situation, concessions));
    }
}

impl Model for HttpModel {
    fn name(&self) -> &str {
        &self.name
    }

    fn profile(&self) -> Profile {
        self.target.quirks.profile
    }

    async fn request(&self, request: Request<'_>) -> Result<Response, Error> {
        let settings = request.settings();
        let situation = Situation { thinking: settings.thinking, has_temperature: settings.temperature.is_some() };
        let known = lock(&self.learned).iter().find(|(known, _)| *known == situation).map(|(_, known)| *known);
        let mut concessions = known.unwrap_or_default();
        let memory = request.memory().filter(|_| self.target.quirks.binds_thinking);
        let mut stale_thinking = memory.map_or(0, |memory| memory.with(|stale: &mut StaleThinking| stale.0));
        let growable = self.context_size.as_ref().filter(|size| size.is_open(settings));
        loop {
            let context_size = self.context_size.as_ref().and_then(ContextSize::current);
            let draft = Draft::new(&self.target, request, concessions, context_size, stale_thinking);
            let body = cache::request_body(&self.starts, &draft)?;
            let length = body.len();
            let error = match self.transport.exchange(&draft, body).await {
                Ok(mut response) => {
                    // Only a request that succeeded shows that the guess was right.
                    if concessions != known.unwrap_or_default() {
                        self.learn(situation, concessions);
                    }
                    growable.inspect(|size| size.grow_after_reply(&mut response, context_size, settings));
                    if draft.options.stop.is_empty() {
                        stop_early(&mut response, &request);
                    }
                    response.model = Some(self.name.clone());
                    return Ok(response);
                }
                Err(error) => error,
            };
            let refused = match error.remedy() {
                Remedy::Drop(parameters) => parameters.iter().copied().find(|parameter| draft.sends(*parameter)),
                _ => None,
            };
            match refused {
                Some(Parameter::EarlierThinking) => {
                    stale_thinking = request.messages().len();
                    memory.inspect(|memory| memory.with(|stale: &mut StaleThinking| stale.0 = stale_thinking));
                }
                Some(parameter) => concessions.give_up(parameter),
                None if growable.is_some_and(|size| size.grow_after_error(&error, context_size, length)) => {}
                None => return Err(error),
            }
            tracing::info!(model = &*self.name, ?refused, "sending a request again, changed");
            request.sink().inspect(|sink| sink.send(Delta::Restart));
        }
    }
}

/// Does the work of `stop` for a server that does not take it.
fn stop_early(response: &mut Response, request: &Request<'_>) {
    let stops = request.settings().stop.iter().filter(|stop| !stop.is_empty());
    let first_stop = |(place, part): (usize, &Part)| {
        let text = part.as_text()?;
        Some((place, stops.clone().filter_map(|stop| text.find(stop)).min()?))
    };
    let Some((place, end)) = response.parts.iter().enumerate().find_map(first_stop) else { return };
    response.parts.truncate(place + 1);
    if let Part::Text { text, .. } = &mut response.parts[place] {
        text.truncate(end);
    }
    if response.finish == Finish::Length {
        response.finish = Finish::Stop;
    }
    if let Some(sink) = request.sink() {
        sink.send(Delta::Restart);
        sink.send_parts(&response.parts);
    }
}
