//! Tools that are served as resources.

use rmcp::ErrorData;
use rmcp::model::{
    ErrorCode, ReadResourceRequestParams, ReadResourceResponse, ReadResourceResult,
    Resource as Listed, ResourceContents, ResourceTemplate,
};
use serde_json::{Value, json};
use typed_agent::{Error, ErrorKind, RunContext, Tool, ToolOutput, Toolset};

use super::call::{Call, Outcome};
use super::content;
use super::handler::{Context, Handler};
use super::prompts::is_required;
use super::uri_template::UriTemplate;

pub(super) struct Resource<D> {
    uri: UriTemplate,
    read: Toolset<D>,
}

type Offered<'a, D> = (&'a UriTemplate, Tool<D>);

/// Fails on a URI that is malformed or taken, or that does not fit its tool's parameters.
pub(super) async fn checked<D: 'static>(
    given: Vec<(String, Toolset<D>)>,
    ctx: &RunContext<D>,
) -> Result<Vec<Resource<D>>, Error> {
    let mut resources = Vec::<Resource<D>>::new();
    for (text, read) in given {
        let unusable = |reason: String| {
            Error::new(
                ErrorKind::Config,
                format!("the resource `{text}` cannot be served: {reason}"),
            )
        };
        let uri = UriTemplate::new(&text).map_err(unusable)?;
        if resources.iter().any(|resource| resource.uri.as_str() == text) {
            return Err(unusable("it is given twice".into()));
        }
        match &read.tools(ctx).await?[..] {
            [] => {}
            [tool] => fit(&uri, tool).map_err(unusable)?,
            _ => return Err(unusable("give it one tool, not several".into())),
        }
        resources.push(Resource { uri, read });
    }
    // A fixed URI goes before a template that also matches it.
    resources.sort_by_key(|resource| resource.uri.is_template());
    Ok(resources)
}

fn fit<D: 'static>(uri: &UriTemplate, tool: &Tool<D>) -> Result<(), String> {
    let (name, parameters) = (tool.spec().name(), &tool.spec().schema()["properties"]);
    if let Some(variable) = uri.variables().find(|variable| parameters.get(variable).is_none()) {
        return Err(format!("`{name}` has no parameter `{variable}`"));
    }
    let mut parameters = parameters.as_object().into_iter().flat_map(|all| all.keys());
    match parameters.find(|it| is_required(tool, it) && uri.variables().all(|name| name != *it)) {
        Some(parameter) => Err(format!("it has no `{{{parameter}}}`, which `{name}` needs")),
        None => Ok(()),
    }
}

impl<D: Send + Sync + 'static> Handler<D> {
    pub async fn offered_resources(&self) -> Result<Vec<Offered<'_, D>>, ErrorData> {
        let mut offered = Vec::new();
        for Resource { uri, read } in self.resources.iter() {
            offered.extend(self.offered(read).await?.into_iter().next().map(|tool| (uri, tool)));
        }
        Ok(offered)
    }

    pub async fn read(
        &self,
        request: ReadResourceRequestParams,
        context: &Context,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let uri = &request.uri;
        let not_found = |message| ErrorData::resource_not_found(message, Some(json!({"uri": uri})));
        let mut offered = self.offered_resources().await?.into_iter();
        let found = offered.find_map(|(template, tool)| Some((template.values(uri)?, tool)));
        let (values, tool) = found.ok_or_else(|| not_found("There is no such resource.".into()))?;
        let call = Call {
            kind: "resource",
            tool: &tool,
            arguments: Value::Object(values).to_string(),
            state: request.request_state,
            replies: request.input_responses,
        };
        match self.run(call, context).await? {
            Outcome::Asked(question) => Ok(question.into()),
            Outcome::Ended(Ok(output)) => Ok(ReadResourceResult::new(contents(output, uri)).into()),
            Outcome::Ended(Err(error)) => {
                let what = format!("The resource `{}`", tool.spec().name());
                let error = self.protocol_error(&what, error);
                Err(if error.code == ErrorCode::INVALID_PARAMS {
                    not_found(error.message)
                } else {
                    error
                })
            }
        }
    }
}

fn contents(output: ToolOutput, uri: &str) -> Vec<ResourceContents> {
    let ToolOutput { text, attachments, .. } = output;
    let is_json = text.starts_with(['{', '['])
        && serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok();
    let media_type = if is_json { "application/json" } else { "text/plain" };
    let text = (!text.is_empty() || attachments.is_empty())
        .then(|| ResourceContents::text(text, uri).with_mime_type(media_type));
    let files = attachments.into_iter().map(|file| content::resource(file, uri));
    text.into_iter().chain(files).collect()
}

pub(super) fn listed<D: 'static>((uri, tool): &Offered<'_, D>) -> Option<Listed> {
    let listed = Listed::new(uri.as_str(), tool.spec().name());
    (!uri.is_template()).then(|| listed.with_description(tool.spec().description()))
}

pub(super) fn listed_template<D: 'static>(
    (uri, tool): &Offered<'_, D>,
) -> Option<ResourceTemplate> {
    let listed = ResourceTemplate::new(uri.as_str(), tool.spec().name());
    uri.is_template().then(|| listed.with_description(tool.spec().description()))
}
