//! Models for tests. They need no server, and record their requests. Clones share the record.
//!
//! ```
//! use typed_agent::{Agent, model::Response, testing::ScriptedModel};
//!
//! let model = ScriptedModel::new([Response::text("Hello.")]);
//! let agent: Agent = Agent::builder().model(model.clone()).instructions("Be brief.").build()?;
//! assert_eq!(agent.run("Hi").blocking()?.output, "Hello.");
//! assert_eq!(model.requests()[0].instructions, "Be brief.");
//! # Ok::<(), typed_agent::Error>(())
//! ```

mod cassette;
mod secrets;
mod snapshot;

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

pub use cassette::Cassette;
use serde_json::Value;
pub use snapshot::snapshot;

use crate::model::{Answer, Model, Profile, Request, Response, Settings, ToolSpec, is_output_tool};
use crate::{Error, HostedTool, Message, Part, lock};

/// A request that a test model was sent.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RecordedRequest {
    /// The system text.
    pub instructions: String,
    /// The conversation.
    pub messages: Vec<Message>,
    /// The tools on offer, output tools included.
    pub tools: Vec<Arc<ToolSpec>>,
    /// The schema to enforce.
    pub schema: Option<Value>,
    /// How to generate.
    pub settings: Settings,
}

type Reply = dyn Fn(Request<'_>) -> Result<Response, Error> + Send + Sync;

/// Answers each request with a function of it.
#[derive(Clone)]
pub struct FunctionModel {
    reply: Arc<Reply>,
    requests: Arc<Mutex<Vec<RecordedRequest>>>,
}

impl FunctionModel {
    /// A model that answers with `reply`.
    pub fn new(
        reply: impl Fn(Request<'_>) -> Result<Response, Error> + Send + Sync + 'static,
    ) -> Self {
        Self { reply: Arc::new(reply), requests: Arc::default() }
    }

    /// The requests so far.
    pub fn requests(&self) -> Vec<RecordedRequest> {
        lock(&self.requests).clone()
    }
}

impl Model for FunctionModel {
    fn name(&self) -> &str {
        "test:function"
    }

    /// It can stand in for any agent's model.
    fn profile(&self) -> Profile {
        Profile::default().hosting(&HostedTool::ALL)
    }

    async fn request(&self, request: Request<'_>) -> Result<Response, Error> {
        lock(&self.requests).push(RecordedRequest {
            instructions: request.instructions().to_owned(),
            messages: request.messages().to_vec(),
            tools: request.tools().to_vec(),
            schema: request.schema().cloned(),
            settings: request.settings().clone(),
        });
        (self.reply)(request)
    }
}

impl std::fmt::Debug for FunctionModel {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("FunctionModel").finish_non_exhaustive()
    }
}

/// Gives its replies in order, and an error once they run out.
#[derive(Clone, Debug)]
pub struct ScriptedModel(FunctionModel);

impl ScriptedModel {
    /// A model that gives these replies.
    pub fn new(replies: impl IntoIterator<Item = Response>) -> Self {
        let replies = Mutex::new(replies.into_iter().collect::<VecDeque<_>>());
        Self(FunctionModel::new(move |request| {
            lock(&replies).pop_front().ok_or_else(|| {
                let last = request.messages().last().map(Message::text).unwrap_or_default();
                Error::config(format!(
                    "the scripted model has no reply left; it was last told: {last}"
                ))
            })
        }))
    }
}

/// Calls every tool once with arguments made from its schema, then answers likewise.
///
/// Made values keep to ranges, lengths and formats. For a pattern, give the field a schemars
/// `example`.
#[derive(Clone, Debug)]
pub struct AutoModel(FunctionModel);

impl AutoModel {
    /// The model.
    pub fn new() -> Self {
        Self(FunctionModel::new(auto_reply))
    }
}

impl Default for AutoModel {
    fn default() -> Self {
        Self::new()
    }
}

fn auto_reply(request: Request<'_>) -> Result<Response, Error> {
    let this_run = || {
        request
            .messages()
            .iter()
            .rev()
            .take_while(|message| !matches!(message, Message::User { .. }))
    };
    let results = || this_run().flat_map(Message::results);
    let call = |tool: &Arc<ToolSpec>| Ok(Part::call(tool.name(), tool.decoder()?.sample()));
    let (outputs, functions): (Vec<_>, Vec<_>) =
        request.tools().iter().partition(|tool| is_output_tool(tool.name()));
    let uncalled =
        functions.into_iter().filter(|tool| results().all(|result| result.name != tool.name()));
    let calls = uncalled.map(call).collect::<Result<Vec<_>, Error>>()?;
    Ok(match (request.answer(), outputs.first()) {
        _ if !calls.is_empty() => Response::new(calls),
        (Answer::Enforced(spec) | Answer::Described(spec), _) => {
            Response::text(spec.decoder()?.sample())
        }
        (_, Some(output)) => Response::new([call(output)?]),
        _ => {
            let results: serde_json::Map<_, _> =
                results().map(|result| (result.name.clone(), (&*result.content).into())).collect();
            Response::text(Value::from(results).to_string())
        }
    })
}

macro_rules! wraps_function_model {
    ($($model:ident: $name:literal),*) => {$(
        impl $model {
            /// The requests so far.
            pub fn requests(&self) -> Vec<RecordedRequest> {
                self.0.requests()
            }
        }

        impl Model for $model {
            fn name(&self) -> &str {
                $name
            }

            fn profile(&self) -> Profile {
                self.0.profile()
            }

            async fn request(&self, request: Request<'_>) -> Result<Response, Error> {
                self.0.request(request).await
            }
        }
    )*};
}

wraps_function_model!(ScriptedModel: "test:scripted", AutoModel: "test:auto");
