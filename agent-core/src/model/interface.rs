//! The trait that every model and layer implements.

use std::sync::{Arc, OnceLock};

use futures_util::future::BoxFuture;

use super::{Request, Response};
use crate::{Error, HostedTool};

/// Anything that answers a [`Request`].
///
/// ```
/// use typed_agent::{Error, Model, model::{Request, Response}};
///
/// struct Echo;
///
/// impl Model for Echo {
///     fn name(&self) -> &str {
///         "echo"
///     }
///
///     async fn request(&self, request: Request<'_>) -> Result<Response, Error> {
///         Ok(Response::text(request.messages().last().map(|last| last.text()).unwrap_or_default()))
///     }
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a model",
    note = "give a string such as \"ollama:qwen2.5\", or a value that implements `typed_agent::Model`"
)]
pub trait Model: Send + Sync + 'static {
    /// The name in errors and traces, by convention `provider:name`.
    fn name(&self) -> &str;

    /// What the model can do.
    fn profile(&self) -> Profile {
        Profile::default()
    }

    /// Makes one request. Dropping the future must cancel it.
    ///
    /// A model that can stream also sends the reply's pieces to [`Request::sink`].
    fn request(&self, request: Request<'_>)
    -> impl Future<Output = Result<Response, Error>> + Send;
}

/// What a model can do. The default is everything but hosted tools.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Profile {
    /// It can call tools.
    pub tools: bool,
    /// It can enforce a JSON Schema on its reply.
    pub schema: bool,
    /// It still calls tools while it enforces a schema.
    pub schema_with_tools: bool,
    /// It has [`HostedTool::WebSearch`].
    pub web_search: bool,
    /// It has [`HostedTool::WebFetch`].
    pub web_fetch: bool,
    /// It has [`HostedTool::CodeExecution`].
    pub code_execution: bool,
    /// It takes its hosted tools beside other tools, or beside a schema.
    pub hosted_with_tools: bool,
}

impl Default for Profile {
    fn default() -> Self {
        Self::USUAL
    }
}

impl Profile {
    pub(crate) const USUAL: Self = Self {
        tools: true,
        schema: true,
        schema_with_tools: true,
        web_search: false,
        web_fetch: false,
        code_execution: false,
        hosted_with_tools: true,
    };

    pub(crate) fn hosts(&self, tool: HostedTool) -> bool {
        match tool {
            HostedTool::WebSearch => self.web_search,
            HostedTool::WebFetch => self.web_fetch,
            HostedTool::CodeExecution => self.code_execution,
        }
    }

    /// With these hosted tools, and no others.
    pub(crate) fn hosting(self, tools: &[HostedTool]) -> Self {
        Self {
            web_search: tools.contains(&HostedTool::WebSearch),
            web_fetch: tools.contains(&HostedTool::WebFetch),
            code_execution: tools.contains(&HostedTool::CodeExecution),
            ..self
        }
    }
}

trait DynModel: Send + Sync {
    fn name(&self) -> &str;
    fn profile(&self) -> Profile;
    fn request<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Response, Error>>;
}

impl<M: Model> DynModel for M {
    fn name(&self) -> &str {
        Model::name(self)
    }

    fn profile(&self) -> Profile {
        Model::profile(self)
    }

    fn request<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Response, Error>> {
        // None of the model's code runs before the first poll, where the run's span is entered.
        Box::pin(async move { Model::request(self, request).await })
    }
}

/// Any model, or a `provider:name` string. Clones share the model and its connections.
///
/// A string is resolved when first needed, so a mistake in it comes out of `build()`.
#[derive(Clone)]
pub struct AnyModel(Source);

#[derive(Clone)]
enum Source {
    Ready(Arc<dyn DynModel>),
    Named(Arc<Named>),
}

struct Named {
    name: String,
    resolve: fn(&str) -> Result<AnyModel, Error>,
    model: OnceLock<Result<AnyModel, String>>,
}

impl AnyModel {
    pub(crate) fn named(name: String, resolve: fn(&str) -> Result<Self, Error>) -> Self {
        Self(Source::Named(Arc::new(Named { name, resolve, model: OnceLock::new() })))
    }

    fn resolved(&self) -> Result<&dyn DynModel, Error> {
        match &self.0 {
            Source::Ready(model) => Ok(&**model),
            Source::Named(named) => {
                let resolve = || (named.resolve)(&named.name).map_err(|error| error.to_string());
                named.model.get_or_init(resolve).as_ref().map_err(Error::config)?.resolved()
            }
        }
    }

    /// The model's name.
    pub fn name(&self) -> &str {
        match &self.0 {
            Source::Ready(model) => model.name(),
            Source::Named(named) => &named.name,
        }
    }

    /// What the model can do, or why its string names no usable model.
    pub fn profile(&self) -> Result<Profile, Error> {
        Ok(self.resolved()?.profile())
    }

    /// Fails unless the model has these hosted tools. `has_more` says that a request also has other
    /// tools, or a schema.
    pub(crate) fn check_hosted(&self, tools: &[HostedTool], has_more: bool) -> Result<(), Error> {
        if tools.is_empty() {
            return Ok(());
        }
        let profile = self.profile()?;
        if let Some(tool) = tools.iter().find(|tool| !profile.hosts(**tool)) {
            return Err(tool.missing_from(self.name()));
        }
        if has_more && !profile.hosted_with_tools {
            return Err(Error::config(format!(
                "the model `{}` takes no hosted tools beside other tools or a schema; use a newer \
                 model, or give it no other tools and set `output_mode` to `prompted`",
                self.name()
            )));
        }
        Ok(())
    }

    /// Makes one request, with no agent around it.
    pub fn request<'a>(
        &'a self,
        request: Request<'a>,
    ) -> impl Future<Output = Result<Response, Error>> + Send + 'a {
        // Not `async`, since each piece of a stream would pass one more future in every layer.
        match self.resolved() {
            Ok(model) => model.request(request),
            Err(error) => Box::pin(std::future::ready(Err(error))),
        }
    }
}

impl<M: Model> From<M> for AnyModel {
    fn from(model: M) -> Self {
        Self(Source::Ready(Arc::new(model)))
    }
}

impl std::fmt::Debug for AnyModel {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("AnyModel").field(&self.name()).finish()
    }
}
