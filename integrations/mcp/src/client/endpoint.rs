//! Where a server is, how to open a connection to it, and how to name it in errors.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use reqwest::Url;
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::model::{ErrorCode, ProtocolVersion};
use rmcp::service::{
    ClientCacheConfig, ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService,
};
use rmcp::transport::common::client_side_sse::ExponentialBackoff;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{DynamicTransportError, StreamableHttpClientTransport, TokioChildProcess};
use rmcp::{RoleClient, ServiceError};
use tokio::process::Command;
use typed_agent::{Error, ErrorKind};

use super::connector::Options;
use super::inbox::Inbox;
use super::oauth::{Challenge, Signer};
use super::secrets::Secrets;

pub(super) type Service = RunningService<RoleClient, Inbox>;

/// What programs need to run at all. The rest of the environment holds keys that are not the
/// server's.
const INHERITED_VARIABLES: &[&str] = if cfg!(windows) {
    &[
        "APPDATA",
        "COMSPEC",
        "LOCALAPPDATA",
        "PATH",
        "PATHEXT",
        "SYSTEMROOT",
        "TEMP",
        "USERNAME",
        "USERPROFILE",
    ]
} else {
    &["HOME", "LANG", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "USER"]
};

/// rmcp would try for ever, and a call to a dead server would wait out its whole timeout.
const STREAM_RESUMPTIONS: usize = 2;

/// For one request: once to get in, and once more for a scope that it turns out to need.
const MOST_SIGN_INS: usize = 2;

pub(super) enum Endpoint {
    Process(Process),
    Http { url: Url, headers: HashMap<HeaderName, HeaderValue>, signer: Option<Arc<Signer>> },
}

/// An error, and what to sign in with if that would end it. Such a request has not been acted on.
pub(super) struct Failure {
    error: Error,
    challenge: Option<Challenge>,
}

impl Failure {
    pub fn into_error(self) -> Error {
        self.error
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, challenge: None }
    }
}

pub(super) struct Process {
    pub program: OsString,
    pub args: Vec<OsString>,
    pub env: Vec<(OsString, OsString)>,
    pub folder: Option<PathBuf>,
}

impl Process {
    fn command(&self) -> Command {
        let inherited =
            INHERITED_VARIABLES.iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
        let mut command =
            Command::new(self.find_program().unwrap_or_else(|| self.program.clone().into()));
        command
            .args(&self.args)
            .env_clear()
            .envs(inherited)
            .envs(self.env.iter().cloned())
            .kill_on_drop(true);
        if let Some(folder) = &self.folder {
            command.current_dir(folder);
        }
        command
    }

    /// Windows itself looks only for an `.exe`, and launchers such as `npx` are a `.cmd`.
    fn find_program(&self) -> Option<PathBuf> {
        let is_path = |name: &OsString| {
            name == "PATH" || (cfg!(windows) && name.eq_ignore_ascii_case("PATH"))
        };
        let own_path =
            self.env.iter().rfind(|(name, _)| is_path(name)).map(|(_, path)| path.clone());
        let folder = std::path::absolute(self.folder.as_deref().unwrap_or(".".as_ref())).ok()?;
        which::which_in(&self.program, own_path.or_else(|| std::env::var_os("PATH")), folder).ok()
    }
}

impl Endpoint {
    /// Makes a request, and makes it again after signing in if the server wants that.
    pub async fn signed_in<T, F>(&self, request: impl Fn() -> F) -> Result<T, Error>
    where
        F: Future<Output = Result<T, Failure>>,
    {
        let Some(signer) = self.signer() else {
            return request().await.map_err(Failure::into_error);
        };
        for _ in 0..MOST_SIGN_INS {
            let sign_ins = signer.sign_ins();
            let challenge = match request().await {
                Err(Failure { challenge: Some(challenge), .. }) => challenge,
                result => return result.map_err(Failure::into_error),
            };
            let signed = signer.sign_in(challenge, sign_ins).await;
            signed.map_err(|error| self.sign_in_error(&*error))?;
        }
        request().await.map_err(Failure::into_error)
    }

    fn signer(&self) -> Option<&Arc<Signer>> {
        match self {
            Self::Http { signer, .. } => signer.as_ref(),
            Self::Process(_) => None,
        }
    }

    fn sign_in_error(&self, cause: &(dyn std::error::Error + 'static)) -> Error {
        self.error(ErrorKind::Config, "could not be signed in to", cause)
    }

    /// Quotes the transport's own error, since rmcp's wrapper adds only the names of its types.
    fn transport_failure(&self, what: &str, error: &DynamicTransportError) -> Failure {
        let challenge = Challenge::of(error);
        let (kind, what) = match (&challenge, self.signer()) {
            (None, _) => (ErrorKind::Connection, what),
            (Some(_), None) => (ErrorKind::Config, "needs a valid `bearer_token`, or `oauth`"),
            (Some(_), Some(_)) => (ErrorKind::Config, "refused the request even after signing in"),
        };
        Failure { error: self.error(kind, what, &*error.error), challenge }
    }

    pub async fn open(&self, options: Options) -> Result<Service, Failure> {
        if let Some(signer) = self.signer() {
            signer.restore().await.map_err(|error| self.sign_in_error(&error))?;
        }
        let newest_first = ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::LATEST],
            legacy_version: None,
        };
        let service = match self.handshake(newest_first, options).await? {
            // rmcp does not fall back by itself when a server knows of the new handshake and
            // declines it, or answers any method that it does not know with an empty result.
            Err(
                ClientInitializeError::NoCompatibleProtocolVersion { .. }
                | ClientInitializeError::ExpectedInitResult(_),
            ) => self.handshake(ClientLifecycleMode::Initialize, options).await?,
            service => service,
        };
        let service = service.map_err(|error| {
            let error = match error {
                // Its own text says only that two handshakes failed.
                ClientInitializeError::LegacyFallbackFailed { fallback, .. } => *fallback,
                error => error,
            };
            let what = "could not be reached";
            match &error {
                ClientInitializeError::TransportError { error, .. } => {
                    self.transport_failure(what, error)
                }
                error => self.error(ErrorKind::Connection, what, error).into(),
            }
        })?;
        // A cached list would hide both a change and a dead server.
        service.set_response_cache_config(ClientCacheConfig::disabled()).await;
        Ok(service)
    }

    /// The outer error is a program that did not start.
    async fn handshake(
        &self,
        lifecycle: ClientLifecycleMode,
        options: Options,
    ) -> Result<Result<Service, ClientInitializeError>, Error> {
        let client = Inbox::new(options.allows_questions);
        Ok(match self {
            Self::Process(process) => {
                let child = TokioChildProcess::new(process.command());
                let child = child.map_err(|error| {
                    self.error(ErrorKind::Config, "could not be started", &error)
                })?;
                client.serve_with_lifecycle(child, lifecycle).await
            }
            Self::Http { url, headers, signer } => {
                let mut backoff = ExponentialBackoff::default();
                backoff.max_times = Some(STREAM_RESUMPTIONS);
                let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
                (config.custom_headers, config.retry_config) = (headers.clone(), Arc::new(backoff));
                // Runs share the client, so with a limit the slow calls of some would block the
                // others.
                config.max_concurrent_requests = usize::MAX;
                match signer {
                    Some(signer) => {
                        let transport =
                            StreamableHttpClientTransport::with_client(signer.http(), config);
                        client.serve_with_lifecycle(transport, lifecycle).await
                    }
                    None => {
                        let transport = StreamableHttpClientTransport::from_config(config);
                        client.serve_with_lifecycle(transport, lifecycle).await
                    }
                }
            }
        })
    }

    pub fn failure(&self, what: &str, error: &ServiceError) -> Failure {
        let kind = match error {
            ServiceError::TransportSend(error) => return self.transport_failure(what, error),
            ServiceError::TransportClosed => ErrorKind::Connection,
            ServiceError::ResponseTooLarge { .. } | ServiceError::ListPaginationExceeded { .. } => {
                ErrorKind::TooLarge
            }
            ServiceError::McpError(error)
                if error.code == ErrorCode::MISSING_REQUIRED_CLIENT_CAPABILITY
                    && error.data.as_ref().is_some_and(wants_elicitation) =>
            {
                return self.unwanted_question().into();
            }
            _ => ErrorKind::Protocol,
        };
        self.error(kind, what, error).into()
    }

    pub fn unwanted_question(&self) -> Error {
        let message = format!(
            "the MCP server `{self}` has a question for a person; connect with `allow_questions()` to pause on it"
        );
        Error::new(ErrorKind::Config, message)
    }

    /// The cause is quoted and not kept as the source, since it can spell out a URL with a key in
    /// it.
    fn error(
        &self,
        kind: ErrorKind,
        what: &str,
        cause: &(dyn std::error::Error + 'static),
    ) -> Error {
        let root =
            std::iter::successors(Some(cause), |cause| cause.source()).last().unwrap_or(cause);
        let mut reason = root.to_string();
        if let Self::Http { url, .. } = self {
            reason = reason.replace(url.as_str(), &self.to_string());
        }
        Error::new(kind, format!("the MCP server `{self}` {what}: {}", self.redact(&reason)))
    }

    /// Hides whatever the server was given that could be a key.
    pub fn redact(&self, text: &str) -> String {
        let mut secrets = Secrets::default();
        match self {
            Self::Process(process) => {
                process.env.iter().for_each(|(_, value)| secrets.add(&value.to_string_lossy()))
            }
            Self::Http { url, headers, signer } => {
                secrets.add_url(url);
                signer.iter().flat_map(|signer| signer.secrets()).for_each(|key| secrets.add(&key));
                headers
                    .values()
                    .for_each(|value| secrets.add(&String::from_utf8_lossy(value.as_bytes())));
            }
        }
        secrets.redact(text)
    }
}

fn wants_elicitation(data: &serde_json::Value) -> bool {
    data["requiredCapabilities"].get("elicitation").is_some()
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Process(process) => process.program.display().fmt(f),
            Self::Http { url, .. } => f.write_str(&url.origin().ascii_serialization()),
        }
    }
}
