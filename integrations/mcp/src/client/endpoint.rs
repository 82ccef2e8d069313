//! Where a server is, how to open a connection to it, and how to name it in errors.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use reqwest::Url;
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::model::{ClientCapabilities, ClientConfig, Implementation, ProtocolVersion};
use rmcp::service::{
    ClientCacheConfig, ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService,
};
use rmcp::transport::common::client_side_sse::ExponentialBackoff;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use rmcp::{RoleClient, ServiceError};
use tokio::process::Command;
use typed_agent::{Error, ErrorKind};

use super::secrets::Secrets;

pub(super) type Service = RunningService<RoleClient, ClientConfig>;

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

pub(super) enum Endpoint {
    Process(Process),
    Http { url: Url, headers: HashMap<HeaderName, HeaderValue> },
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
    pub async fn open(&self) -> Result<Service, Error> {
        let newest_first = ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::LATEST],
            legacy_version: None,
        };
        let service = match self.handshake(newest_first).await? {
            // rmcp does not fall back by itself when a server knows of the new handshake and
            // declines it.
            Err(ClientInitializeError::NoCompatibleProtocolVersion { .. }) => {
                self.handshake(ClientLifecycleMode::Initialize).await?
            }
            service => service,
        };
        let service = service.map_err(|error| {
            let needs_token = error.is_authorization_required();
            let error = match error {
                // Its own text says only that two handshakes failed.
                ClientInitializeError::LegacyFallbackFailed { fallback, .. } => *fallback,
                error => error,
            };
            if needs_token {
                self.error(ErrorKind::Config, "needs a valid `bearer_token`", &error)
            } else {
                self.error(ErrorKind::Connection, "could not be reached", &error)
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
    ) -> Result<Result<Service, ClientInitializeError>, Error> {
        let identity = Implementation::new("typed-agent", env!("CARGO_PKG_VERSION"));
        let client = ClientConfig::new(ClientCapabilities::default(), identity)
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE);
        Ok(match self {
            Self::Process(process) => {
                let child = TokioChildProcess::new(process.command());
                let child = child.map_err(|error| {
                    self.error(ErrorKind::Config, "could not be started", &error)
                })?;
                client.serve_with_lifecycle(child, lifecycle).await
            }
            Self::Http { url, headers } => {
                let mut backoff = ExponentialBackoff::default();
                backoff.max_times = Some(STREAM_RESUMPTIONS);
                let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
                (config.custom_headers, config.retry_config) = (headers.clone(), Arc::new(backoff));
                // Runs share the client, so with a limit the slow calls of some would block the
                // others.
                config.max_concurrent_requests = usize::MAX;
                client
                    .serve_with_lifecycle(
                        StreamableHttpClientTransport::from_config(config),
                        lifecycle,
                    )
                    .await
            }
        })
    }

    pub fn service_error(&self, what: &str, error: &ServiceError) -> Error {
        let kind = match error {
            ServiceError::TransportClosed | ServiceError::TransportSend(_) => ErrorKind::Connection,
            ServiceError::ResponseTooLarge { .. } | ServiceError::ListPaginationExceeded { .. } => {
                ErrorKind::TooLarge
            }
            _ => ErrorKind::Protocol,
        };
        self.error(kind, what, error)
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
            Self::Http { url, headers } => {
                secrets.add_url(url);
                headers
                    .values()
                    .for_each(|value| secrets.add(&String::from_utf8_lossy(value.as_bytes())));
            }
        }
        secrets.redact(text)
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Process(process) => process.program.display().fmt(f),
            Self::Http { url, .. } => f.write_str(&url.origin().ascii_serialization()),
        }
    }
}
