//! Tool calls under a grammar, for models whose own tool calling is missing or has failed.

mod hint;
mod menu;
mod relay;
mod transcript;
mod trust;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, Mutex};

use menu::Menu;
use relay::Relay;
pub(crate) use transcript::Transcript;

use super::{Answer, AnyModel, Finish, Model, Profile, Request, Response, Sink, ToolSpec};
use crate::output::is_output_tool;
use crate::{Error, Message, ToolCall, lock};

/// Gives tool calling to any model that can enforce a schema.
///
/// The tools are listed briefly in the prompt, and each turn is constrained to one call of one of
/// them. `ollama:` and `llamacpp:` models have this layer already.
///
/// ```
/// let model = typed_agent::model::Grammar::new("vllm:smollm2")?;
/// # Ok::<(), typed_agent::Error>(())
/// ```
#[derive(Debug)]
pub struct Grammar {
    inner: AnyModel,
    profile: Profile,
    lacks_tools: AtomicBool,
    /// Runs in a row in which the model's own tool calling failed or was not tried.
    failures: Arc<AtomicU32>,
}

impl Grammar {
    /// Keeps the model's own tool calling where it works, and takes over where it is missing or has just failed.
    ///
    /// Fails if the model is a string that names no usable model, or cannot enforce a schema.
    pub fn new(model: impl Into<AnyModel>) -> Result<Self, Error> {
        let inner = model.into();
        let own = inner.profile()?;
        if !own.schema {
            return Err(Error::config(format!(
                "the model `{}` cannot enforce a schema, as a grammar needs",
                inner.name()
            )));
        }
        let profile = Profile { tools: true, schema_with_tools: false, ..own };
        Ok(Self { inner, profile, lacks_tools: (!own.tools).into(), failures: Arc::default() })
    }

    /// Never uses the model's own tool calling. It sees only user and assistant text, and a schema.
    pub fn always(model: impl Into<AnyModel>) -> Result<Self, Error> {
        Ok(Self { lacks_tools: true.into(), ..Self::new(model)? })
    }

    /// Shares what it learns with every layer of the same `identity`, so that a new agent does not learn it anew.
    pub(crate) fn remembered(model: impl Into<AnyModel>, identity: String) -> Result<Self, Error> {
        static FAILURES: Mutex<BTreeMap<String, Arc<AtomicU32>>> = Mutex::new(BTreeMap::new());
        let failures = lock(&FAILURES).entry(identity).or_default().clone();
        Ok(Self { failures, ..Self::new(model)? })
    }

    async fn constrained(&self, request: Request<'_>) -> Result<Response, Error> {
        let menu = Menu::new(&request);
        let mut transcript = request.cache.and_then(|cache| lock(&cache.transcript).take()).unwrap_or_default();
        transcript.update(request.messages, menu.as_ref());
        let response = self.choose(request, menu, &transcript).await;
        request.cache.inspect(|cache| *lock(&cache.transcript) = Some(transcript));
        response
    }

    async fn choose(
        &self,
        request: Request<'_>,
        menu: Option<Menu>,
        transcript: &Transcript,
    ) -> Result<Response, Error> {
        let plain = Request {
            messages: &transcript.messages,
            settled: transcript.settled,
            tools: &[],
            answer: Answer::Text,
            is_from_grammar: true,
            cache: Some(&transcript.cache),
            last_head: None,
            ..request
        };
        let Some(menu) = menu else { return self.inner.request(plain).await };
        let instructions = [request.instructions, &menu.prompt()].join("\n\n");
        let schema = Arc::new(ToolSpec::new("reply".into(), String::new(), menu.schema()));
        let relay = request.sink.map(|sink| Relay::new(sink, &menu));
        let constrained = Request {
            instructions: instructions.trim_start(),
            answer: Answer::Enforced(&schema),
            sink: relay.as_ref().map(|relay| relay as &dyn Sink),
            ..plain
        };
        let mut response = self.inner.request(constrained).await?;
        if response.finish == Finish::Stop && response.calls().next().is_none() {
            relay.inspect(Relay::finish);
            menu.read(&mut response);
            if !request.is_repeat && response.calls().any(|call| last_result(request.messages, call).is_some()) {
                response.finish = Finish::Repeated;
            }
        }
        Ok(response)
    }
}

/// The result that the last turn got for this very call, if it made it.
fn last_result<'a>(messages: &'a [Message], call: &ToolCall) -> Option<&'a str> {
    let [.., reply, Message::Tool { results }] = messages else { return None };
    let (_, result) =
        reply.calls().zip(results).find(|(earlier, result)| !result.is_error && is_same(earlier, call))?;
    (!is_output_tool(&call.name)).then_some(&result.content)
}

fn is_same(a: &ToolCall, b: &ToolCall) -> bool {
    let parsed = |call: &ToolCall| serde_json::from_str::<serde_json::Value>(&call.arguments).ok();
    a.name == b.name && parsed(a) == parsed(b)
}

impl Model for Grammar {
    fn name(&self) -> &str {
        self.inner.name()
    }

    fn profile(&self) -> Profile {
        self.profile
    }

    async fn request(&self, request: Request<'_>) -> Result<Response, Error> {
        if request.is_from_grammar {
            return self.inner.request(request).await;
        }
        if !self.should_constrain(&request)
            && let Some(response) = self.unconstrained(request).await?
        {
            return Ok(response);
        }
        Box::pin(self.constrained(request)).await
    }
}
