//! Help for small models: a grammar where it makes a reply valid, and checks of what they make up.
//!
//! The layer keeps nothing between requests. Where it needs another request, it sends the reply
//! back with a note, and knows from that note in the history where it is. For a typed output with a
//! tool, on a small model:
//!
//! | The last message | The request | The reply |
//! |---|---|---|
//! | "Where is A-7?" | The tools, and no output tool | A call of `get_order` |
//! | Its result | The same | "It has shipped.", sent back with [`ASK_FOR_OUTPUT`] |
//! | That note | The output's schema, and no tools | `{"status": "shipped"}` |
//!
//! The wording is measured on small models. Examples and skeletons make them worse, since they copy
//! them.

mod grounding;
mod listed;
mod output;
mod steps;
mod transcript;

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use self::steps::Step;
use crate::decode::{parse_whole, unfenced};
use crate::error::Remedy;
use crate::model::{Answer, Finish, Profile, Request, Response, ToolSpec};
use crate::tool::SEARCH_TOOL;
use crate::{AnyModel, Error, Message, Model};

const ASK_FOR_OUTPUT: &str = "Now give the answer as JSON.";

/// Gets valid calls and a valid output from a model that can enforce a schema.
///
/// It suggests no tool and withholds none. `ollama:` and `llamacpp:` models have this layer
/// already.
///
/// ```
/// let model = typed_agent::model::Grammar::small("vllm:granite-4.0-350m")?;
/// # Ok::<(), typed_agent::Error>(())
/// ```
#[derive(Debug)]
pub struct Grammar {
    inner: AnyModel,
    profile: Profile,
    is_small: bool,
    lacks_tools: AtomicBool,
}

impl Grammar {
    /// Leaves calls to the model, and enforces the output's schema where it does not give the
    /// output by itself.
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
        Ok(Self { inner, profile, is_small: false, lacks_tools: (!own.tools).into() })
    }

    /// For a model of up to a few billion parameters. It is asked for the output only once it has
    /// stopped calling, and a call with an id or an amount that occurs nowhere in the conversation
    /// is sent back.
    pub fn small(model: impl Into<AnyModel>) -> Result<Self, Error> {
        Ok(Self { is_small: true, ..Self::new(model)? })
    }

    /// For a model with no tool training. The tools are listed in its prompt, and it sees only text
    /// and a schema.
    pub fn always(model: impl Into<AnyModel>) -> Result<Self, Error> {
        Ok(Self { lacks_tools: true.into(), ..Self::small(model)? })
    }

    /// A turn in which the model may call, or answer.
    async fn open_turn(&self, turn: &Turn<'_>) -> Result<Response, Error> {
        if !self.lacks_tools.load(Relaxed) {
            match self.own_turn(turn).await {
                Err(error) if *error.remedy() == Remedy::ListTools => {
                    self.lacks_tools.store(true, Relaxed)
                }
                response => return response,
            }
        }
        Box::pin(listed::turn(&self.inner, turn)).await
    }

    async fn own_turn(&self, turn: &Turn<'_>) -> Result<Response, Error> {
        let request = turn.request;
        if !self.is_small {
            return self.inner.request(request).await.or_else(Response::after_unparsed_call);
        }
        // With no other tool on offer, it would say that it has none for the task.
        let may_only_search = matches!(&turn.functions[..], [only] if only.name() == SEARCH_TOOL);
        if may_only_search && turn.since_prompt().is_empty() {
            return Box::pin(listed::turn(&self.inner, turn)).await;
        }
        let step = Step::of(turn);
        let mut messages = transcript::with_outputs_as_text(&turn.without_first_search());
        step.show(turn, &mut messages);
        let request =
            request.with_messages(&messages).with_tools(&turn.functions).with_answer(Answer::Text);
        // Under an output in text, the run would show the model's remarks as that output.
        let request = if turn.wants_json_text() { request.without_sink() } else { request };
        let mut response =
            self.inner.request(request).await.or_else(Response::after_unparsed_call)?;
        // A call that nobody asked for gets no second try.
        grounding::check_relevance(&mut response, turn);
        step.check(&mut response, turn);
        grounding::check_calls(&mut response, turn);
        Ok(response)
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
        let turn = Turn::new(request);
        let is_output_next =
            turn.functions.is_empty() || turn.note().is_some_and(output::is_own_note);
        if !turn.outputs.is_empty() && is_output_next {
            return Box::pin(output::turn(&self.inner, &turn, self.is_small)).await;
        }
        if turn.functions.is_empty() {
            let plain =
                self.lacks_tools.load(Relaxed).then(|| transcript::folded(request.messages()));
            return self
                .inner
                .request(plain.as_ref().map_or(request, |plain| request.with_messages(plain)))
                .await;
        }
        if let Answer::Required(names) = request.answer()
            && turn.note() == Some(&call_first(names))
        {
            return Box::pin(listed::required_call(&self.inner, &turn, names)).await;
        }
        let mut response = self.open_turn(&turn).await?;
        // A model that rambles up to its limit has stopped calling too.
        let has_rambled = response.finish == Finish::Length && is_prose(&response.answer());
        if response.calls().next().is_none() && (response.finish == Finish::Stop || has_rambled) {
            if let Answer::Required(names) = request.answer() {
                response.finish = Finish::SentBack(call_first(names));
            } else if !turn.outputs.is_empty() && !turn.is_answered_by(&response.answer()) {
                response.finish = Finish::SentBack(ASK_FOR_OUTPUT.into());
            }
        }
        Ok(response)
    }
}

fn call_first(names: &[String]) -> String {
    format!("First call {}.", names.join(" and "))
}

fn note_in(message: &Message) -> Option<&str> {
    match message {
        Message::Correction { text } => Some(text),
        _ => None,
    }
}

fn is_prose(text: &str) -> bool {
    !text.trim().is_empty() && !text.contains('{')
}

/// A request, with its tools sorted into functions and outputs.
struct Turn<'a> {
    request: Request<'a>,
    functions: Vec<Arc<ToolSpec>>,
    /// Empty if the answer is text, or may not be given yet.
    outputs: Vec<Arc<ToolSpec>>,
}

impl<'a> Turn<'a> {
    fn new(request: Request<'a>) -> Self {
        let (mut outputs, functions): (Vec<_>, _) =
            request.tools().iter().cloned().partition(|tool| tool.is_output());
        // Any other schema is that of a layer further out.
        if let Answer::Enforced(spec) | Answer::Described(spec) = request.answer() {
            outputs.extend(spec.is_output().then(|| spec.clone()));
        }
        Self { request, functions, outputs }
    }

    fn function(&self, name: &str) -> Option<&ToolSpec> {
        self.functions.iter().find(|tool| tool.name() == name).map(Arc::as_ref)
    }

    fn wants_json_text(&self) -> bool {
        matches!(self.request.answer(), Answer::Enforced(_) | Answer::Described(_))
    }

    /// What the model has just been told about its last reply, if that had no calls.
    fn note(&self) -> Option<&'a str> {
        note_in(self.request.messages().last()?)
    }

    /// What the user has said last.
    fn prompt(&self) -> Cow<'a, str> {
        let mut messages = self.request.messages().iter();
        let last = messages.rfind(|message| matches!(message, Message::User { .. }));
        last.map(Message::as_text).unwrap_or_default()
    }

    /// The messages since the user last spoke.
    fn since_prompt(&self) -> &'a [Message] {
        let messages = self.request.messages();
        let prompt = messages.iter().rposition(|message| matches!(message, Message::User { .. }));
        &messages[prompt.map_or(0, |place| place + 1)..]
    }

    /// The conversation as if the tools that the first search found had been there from the start.
    /// After any result, a small model stops calling and answers.
    fn without_first_search(&self) -> Cow<'a, [Message]> {
        let (messages, since) = (self.request.messages(), self.since_prompt());
        let is_search = |reply: &Message| match reply.results() {
            [only] => only.name == SEARCH_TOOL && !only.is_error,
            _ => false,
        };
        match since {
            [_, results, later @ ..] if is_search(results) => {
                [&messages[..messages.len() - since.len()], later].concat().into()
            }
            _ => messages.into(),
        }
    }

    fn results(&self) -> impl DoubleEndedIterator<Item = &'a crate::ToolResult> + Clone {
        let results = self.since_prompt().iter().flat_map(Message::results);
        results.filter(|result| !crate::model::is_output_tool(&result.name))
    }

    fn has_returned(&self) -> bool {
        self.results().any(|result| !result.is_error)
    }

    /// Whether the latest call of some tool failed.
    fn has_failed(&self) -> bool {
        let mut seen = std::collections::BTreeSet::new();
        self.results().rev().any(|result| seen.insert(&result.name) && result.is_error)
    }

    /// Whether text is the output. Where facts may be missing, it goes through the checks of an
    /// output turn instead.
    fn is_answered_by(&self, text: &str) -> bool {
        let is_json = parse_whole(unfenced(text)).is_some();
        self.has_returned()
            && !self.has_failed()
            && is_json
            && matches!(&self.outputs[..], [only] if only.takes(text))
    }
}
