//! Tool calls under a grammar, for models whose own tool calling is missing or has failed.

mod hint;
mod menu;
mod relay;
mod transcript;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use menu::Menu;
use relay::Relay;
pub(crate) use transcript::Transcript;

use super::{Answer, AnyModel, Finish, Model, Profile, Request, Response, Sink, ToolSpec};
use crate::output::is_output_tool;
use crate::tool::or_empty_object;
use crate::{Error, ErrorKind, Message, ToolCall, lock, text_calls};

/// After this many failures in a row, runs start under the grammar.
const PATIENCE: u32 = 2;
/// Even then, every so many runs the model's own tool calling gets another try.
const SECOND_CHANCE: u32 = 16;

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

    fn should_constrain(&self, request: &Request<'_>) -> bool {
        let has_functions = request.tools.iter().any(|tool| !is_output_tool(tool.name()));
        match request.answer {
            _ if self.lacks_tools.load(Relaxed) => true,
            Answer::Enforced(_) => true,
            Answer::Call if !has_functions => true,
            Answer::Text if !has_functions => false,
            _ if request.has_stumbled => true,
            // The server reports a call, but not that one was left out: only a missing answer shows a failure.
            Answer::Text => false,
            _ => has_functions && self.is_distrusted(request),
        }
    }

    fn is_distrusted(&self, request: &Request<'_>) -> bool {
        let failures = self.failures.load(Relaxed);
        let is_first_turn = this_run(request).next().is_none();
        let is_distrusted = failures >= PATIENCE && !(is_first_turn && failures.is_multiple_of(SECOND_CHANCE));
        if is_distrusted && is_first_turn {
            self.failures.fetch_add(1, Relaxed);
        }
        is_distrusted
    }

    /// `None` if the server says that the model cannot call tools.
    async fn unconstrained(&self, request: Request<'_>) -> Result<Option<Response>, Error> {
        let mut response = match self.inner.request(request).await {
            Err(error) if crate::providers::is_lack_of_tools(&error) => {
                self.lacks_tools.store(true, Relaxed);
                return Ok(None);
            }
            Err(error) if crate::providers::is_unparsed_call(&error) => Response::default(),
            // Ollama breaks off a model that gets stuck while it writes a call.
            Err(error)
                if error.kind() == ErrorKind::Incomplete && error.status().is_some() && request.requires_call() =>
            {
                Response::default()
            }
            response => response?,
        };
        text_calls::recover(&mut response, &request);
        let has_calls = response.calls().next().is_some();
        let has_failed = match (&response.finish, request.answer) {
            _ if request.tools.is_empty() => false,
            (_, Answer::Text) => response.parts.is_empty() && response.finish == Finish::Stop,
            (Finish::Stop, _) => !has_calls && !is_grounded_answer(&request, &response.answer()),
            // A model that rambles up to the limit, not one that spent it on reasoning or on a call.
            (Finish::Length, _) => !has_calls && !response.answer().is_empty(),
            _ => false,
        };
        let is_valid = |call: &ToolCall| {
            request.tools.iter().any(|tool| tool.name() == call.name && fits(tool, or_empty_object(&call.arguments)))
        };
        // Asking once more may be polling. A model that goes on after the same result twice is stuck.
        let earlier = &request.messages[..request.messages.len().saturating_sub(2)];
        let is_stuck = response.calls().any(|call| {
            last_result(request.messages, call).is_some_and(|result| last_result(earlier, call) == Some(result))
        });
        if is_stuck {
            response.finish = Finish::Repeated;
            self.failures.fetch_max(PATIENCE, Relaxed);
        } else if has_failed || !response.calls().all(is_valid) {
            self.failures.fetch_add(1, Relaxed);
        } else if response.calls().any(|call| !is_output_tool(&call.name)) {
            // Only a run that reaches its answer clears the record.
            self.failures.fetch_min(PATIENCE - 1, Relaxed);
        } else if !request.tools.is_empty() {
            self.failures.store(0, Relaxed);
        }
        if has_failed {
            response.finish = Finish::Discarded;
        }
        Ok(Some(response))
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

/// The messages since the user last spoke, newest first.
fn this_run<'a>(request: &Request<'a>) -> impl Iterator<Item = &'a Message> {
    request.messages.iter().rev().take_while(|message| !matches!(message, Message::User { .. }))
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

fn fits(spec: &ToolSpec, text: &str) -> bool {
    spec.decoder().is_ok_and(|decoder| decoder.read(text, &mut |_| Ok(())).is_ok())
}

/// Whether text is the output. Before any tool has returned, it is more likely a model that
/// cannot call tools and makes the facts up.
fn is_grounded_answer(request: &Request<'_>, text: &str) -> bool {
    this_run(request).flat_map(Message::results).any(|result| !result.is_error)
        && match request.answer {
            Answer::Described(spec) => fits(spec, text),
            _ => request.tools.iter().any(|tool| is_output_tool(tool.name()) && fits(tool, text)),
        }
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
