//! A server's resources and prompts.

use rmcp::ServiceError;
use rmcp::model::{
    ErrorCode, GetPromptRequestParams, GetPromptResponse, JsonObject, PromptMessage,
    ReadResourceRequestParams, ReadResourceResponse, Role,
};
use typed_agent::{Content, Error, ErrorKind, Message, Part};

use super::McpClient;
use super::content::{content_of, resource_content};

/// Something that a server has to read, as [`McpClient::resources`] lists it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct McpResource {
    /// What to give to [`McpClient::read_resource`].
    pub uri: String,
    /// Whether `uri` has variables to fill in first, as in `notes://{number}`.
    pub is_template: bool,
    /// Its name.
    pub name: String,
    /// What it holds.
    pub description: Option<String>,
    /// Its type, such as `text/plain`.
    pub media_type: Option<String>,
}

/// A prompt that a server can write, as [`McpClient::prompts`] lists it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct McpPrompt {
    /// What to give to [`McpClient::prompt`].
    pub name: String,
    /// What it is for.
    pub description: Option<String>,
    /// What it takes.
    pub arguments: Vec<PromptArgument>,
}

/// An argument of an [`McpPrompt`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PromptArgument {
    /// Its name.
    pub name: String,
    /// What it means.
    pub description: Option<String>,
    /// Whether it must be given.
    pub is_required: bool,
}

impl McpClient {
    /// The server's resources, and then its templates.
    pub async fn resources(&self) -> Result<Vec<McpResource>, Error> {
        self.request("did not list its resources", |session| async move {
            let fixed = or_none(session.service().list_all_resources().await)?;
            let templates = or_none(session.service().list_all_resource_templates().await)?;
            let fixed =
                fixed.into_iter().map(|it| (it.uri, false, it.name, it.description, it.mime_type));
            let templates = templates
                .into_iter()
                .map(|it| (it.uri_template, true, it.name, it.description, it.mime_type));
            let resource = |(uri, is_template, name, description, media_type)| McpResource {
                uri,
                is_template,
                name,
                description,
                media_type,
            };
            Ok(fixed.chain(templates).map(resource).collect())
        })
        .await
    }

    /// Reads a resource, as pieces to [attach](typed_agent::Prompt::attach) to a prompt.
    pub async fn read_resource(&self, uri: impl Into<String>) -> Result<Vec<Content>, Error> {
        let request = ReadResourceRequestParams::new(uri);
        let response = self.request("did not give the resource", move |session| {
            let request = request.clone();
            async move { session.service().read_resource_once(request).await }
        });
        match response.await? {
            ReadResourceResponse::Complete(read) => {
                Ok(read.contents.into_iter().map(resource_content).collect())
            }
            _ => Err(self.needs_input("resource")),
        }
    }

    /// The server's prompts.
    pub async fn prompts(&self) -> Result<Vec<McpPrompt>, Error> {
        let listed = self.request("did not list its prompts", |session| async move {
            or_none(session.service().list_all_prompts().await)
        });
        let argument = |argument: rmcp::model::PromptArgument| PromptArgument {
            name: argument.name,
            description: argument.description,
            is_required: argument.required == Some(true),
        };
        let prompts = listed.await?.into_iter().map(|prompt| McpPrompt {
            name: prompt.name,
            description: prompt.description,
            arguments: prompt.arguments.into_iter().flatten().map(argument).collect(),
        });
        Ok(prompts.collect())
    }

    /// Has the server write a prompt, as the messages of a conversation.
    pub async fn prompt(
        &self,
        name: impl Into<String>,
        arguments: &[(&str, &str)],
    ) -> Result<Vec<Message>, Error> {
        let arguments: JsonObject =
            arguments.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        let request = GetPromptRequestParams::new(name).with_arguments(arguments);
        let response = self.request("did not give the prompt", move |session| {
            let request = request.clone();
            async move { session.service().get_prompt_once(request).await }
        });
        match response.await? {
            GetPromptResponse::Complete(prompt) => Ok(conversation(prompt.messages)),
            _ => Err(self.needs_input("prompt")),
        }
    }

    fn needs_input(&self, what: &str) -> Error {
        let message = format!(
            "the MCP server `{}` wants more input for this {what}, and only a tool's call can pause for that",
            self.0.endpoint
        );
        Error::new(ErrorKind::Protocol, message)
    }
}

/// A server that has nothing of a kind does not know the method that lists it.
fn or_none<T>(listed: Result<Vec<T>, ServiceError>) -> Result<Vec<T>, ServiceError> {
    match listed {
        Err(ServiceError::McpError(error)) if error.code == ErrorCode::METHOD_NOT_FOUND => {
            Ok(Vec::new())
        }
        listed => listed,
    }
}

/// MCP has a message for each piece, and providers want turns that alternate.
fn conversation(pieces: Vec<PromptMessage>) -> Vec<Message> {
    let mut messages = Vec::new();
    for PromptMessage { role, content, .. } in pieces {
        let piece = content_of(content);
        match (role, messages.last_mut()) {
            (Role::User, Some(Message::User { content })) => content.push(piece),
            (Role::User, _) => messages.push(Message::User { content: vec![piece] }),
            (_, Some(Message::Assistant { parts, .. })) => parts.push(Part::text(piece.to_text())),
            _ => messages.push(Message::assistant(piece.to_text())),
        }
    }
    messages
}
