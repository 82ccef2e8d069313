//! A model behind HTTP: it adapts each request until the server takes it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use super::HttpModelBuilder;
use super::cache::{self, RequestStarts};
use super::codec::Target;
use super::credentials::hide_links;
use super::draft::{Concessions, Draft, Omissions};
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

/// Servers refuse some parameters only beside others, so what one agent learns holds only for
/// agents that are set alike.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Situation {
    thinking: Option<Thinking>,
    has_temperature: bool,
}

/// What each model has refused of a run's conversation. A fallback shares the run.
#[derive(Default)]
struct RunOmissions(BTreeMap<u64, Omissions>);

impl HttpModel {
    /// Starts from a `provider:name` string, and from the provider's environment variables.
    pub fn builder(name: impl Into<String>) -> HttpModelBuilder {
        HttpModelBuilder::new(name.into())
    }

    /// What a request is sent as, before the server has refused any part of it.
    pub(crate) fn first_body(&self, request: Request<'_>) -> Result<bytes::Bytes, Error> {
        let context_size = self.context_size.as_ref().and_then(ContextSize::current);
        let draft = Draft::new(
            &self.target,
            request,
            Concessions::default(),
            context_size,
            Omissions::default(),
        );
        cache::request_body(&self.starts, &draft)
    }

    /// Remembers what was given up on the way to a success, each with the words that it was refused
    /// in.
    fn learn(
        &self,
        situation: Situation,
        mut concessions: Concessions,
        refusals: &[(Parameter, String)],
    ) {
        for (parameter, words) in refusals {
            // If the same words came again until something else went, this was a wrong guess.
            if refusals
                .iter()
                .rfind(|(_, later)| later == words)
                .is_some_and(|(last, _)| last == parameter)
            {
                concessions.give_up(*parameter);
            }
        }
        let mut learned = lock(&self.learned);
        learned.retain(|(known, _)| *known != situation);
        learned.push((situation, concessions));
    }

    /// What this model has refused of the request's run.
    fn omissions(&self, request: &Request<'_>) -> Option<Omissions> {
        request.memory()?.with(|RunOmissions(all)| all.get(&self.starts.model).copied())
    }

    fn keep_omissions(&self, request: &Request<'_>, omitted: Omissions) {
        if let Some(memory) = request.memory() {
            memory.with(|RunOmissions(all)| all.insert(self.starts.model, omitted));
        }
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
        let situation = Situation {
            thinking: settings.thinking,
            has_temperature: settings.temperature.is_some(),
        };
        let known = lock(&self.learned)
            .iter()
            .find(|(known, _)| *known == situation)
            .map(|(_, known)| *known);
        let known = known.unwrap_or_default();
        let (mut concessions, mut refusals) = (known, Vec::new());
        let mut omitted = self.omissions(&request).unwrap_or_default();
        let growable = self.context_size.as_ref().filter(|size| size.is_open(settings));
        loop {
            let context_size = self.context_size.as_ref().and_then(ContextSize::current);
            let draft = Draft::new(&self.target, request, concessions, context_size, omitted);
            let body = cache::request_body(&self.starts, &draft)?;
            let length = body.len();
            let error = match self.transport.exchange(&draft, body).await {
                Ok(mut response) => {
                    // Only a request that succeeded shows that the guess was right.
                    if !refusals.is_empty() {
                        self.learn(situation, known, &refusals);
                    }
                    growable.inspect(|size| {
                        size.grow_after_reply(&mut response, context_size, settings)
                    });
                    if draft.options.stop.is_empty() {
                        stop_early(&mut response, &request);
                    }
                    self.target.provider.codec.complete(request.messages(), &mut response.parts);
                    response.model = Some(self.name.clone());
                    return Ok(response);
                }
                Err(error) => error,
            };
            let named =
                if let Remedy::Drop(parameters) = error.remedy() { &parameters[..] } else { &[] };
            let refused = named.iter().copied().find(|parameter| draft.sends(*parameter));
            let fewer = draft.fewer_attachments(error.remedy());
            match refused {
                Some(Parameter::EarlierThinking) => omitted.thinking = request.messages().len(),
                // Thinking is signed together with the work around it.
                Some(Parameter::HostedWork) => {
                    omitted.hosted = request.messages().len();
                    omitted.thinking = omitted.hosted;
                }
                Some(parameter) => {
                    concessions.give_up(parameter);
                    // What is wrong with one conversation says nothing about the next.
                    if !named.contains(&Parameter::EarlierThinking) {
                        refusals.push((parameter, error.to_string()));
                    }
                }
                None if let Some(fewer) = fewer => omitted = fewer,
                None if growable
                    .is_some_and(|size| size.grow_after_error(&error, context_size, length)) => {}
                None => return Err(hide_links(error, request.messages())),
            }
            self.keep_omissions(&request, omitted);
            tracing::info!(model = &*self.name, ?refused, "sending a request again, changed");
            request.sink().inspect(|sink| sink.send(Delta::Restart));
            Box::pin(crate::layers::rate::before_sending_again()).await;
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
