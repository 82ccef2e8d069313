//! The options of a connection.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use reqwest::Url;
use reqwest::header::{AUTHORIZATION, HeaderName, HeaderValue};
use typed_agent::{Error, ErrorKind};

use super::endpoint::{Endpoint, Process};
use super::oauth::Signer;
use super::{McpClient, OAuth};

/// Long enough for a launcher such as `npx` to download the server.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

/// What both transports have.
#[derive(Clone, Copy)]
pub(super) struct Options {
    pub timeout: Duration,
    pub allows_questions: bool,
    pub trusts_hints: bool,
}

const DEFAULTS: Options =
    Options { timeout: DEFAULT_TIMEOUT, allows_questions: false, trusts_hints: false };

macro_rules! option_setters {
    () => {
        /// How long connecting, or any request but a tool's call, may take; one minute by default.
        pub fn timeout(mut self, timeout: Duration) -> Self {
            self.options.timeout = timeout;
            self
        }

        /// Lets the server's tools ask a person, which pauses the run as
        /// [`Waiting::Input`](typed_agent::run::Waiting::Input).
        pub fn allow_questions(mut self) -> Self {
            self.options.allows_questions = true;
            self
        }

        /// Believes the server when it says that a tool is idempotent or only reads, so that a call
        /// which was interrupted may be sent again unasked.
        pub fn trust_hints(mut self) -> Self {
            self.options.trusts_hints = true;
            self
        }
    };
}

/// How to start a server. [`McpClient::stdio`] makes one.
#[must_use = "nothing starts until `connect` is awaited"]
pub struct StdioConnector {
    process: Process,
    options: Options,
}

impl StdioConnector {
    pub(super) fn new(program: OsString, args: Vec<OsString>) -> Self {
        Self {
            process: Process { program, args, env: Vec::new(), folder: None },
            options: DEFAULTS,
        }
    }

    /// Sets an environment variable. The server inherits only basics such as `PATH` and `HOME`, and
    /// so no keys.
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.process.env.push((name.into(), value.into()));
        self
    }

    /// Sets the server's working directory.
    pub fn current_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.process.folder = Some(folder.into());
        self
    }

    option_setters!();

    /// Starts the server, and waits until it answers.
    pub async fn connect(self) -> Result<McpClient, Error> {
        McpClient::connect(Endpoint::Process(self.process), self.options).await
    }
}

/// How to reach a server. [`McpClient::http`] makes one.
#[must_use = "nothing is sent until `connect` is awaited"]
pub struct HttpConnector {
    url: String,
    headers: Vec<(String, String)>,
    oauth: Option<OAuth>,
    options: Options,
}

impl HttpConnector {
    pub(super) fn new(url: String) -> Self {
        Self { url, headers: Vec::new(), oauth: None, options: DEFAULTS }
    }

    /// Sends this token in the `Authorization` header.
    pub fn bearer_token(self, token: impl AsRef<str>) -> Self {
        self.header("authorization", format!("Bearer {}", token.as_ref()))
    }

    /// Sends this header with every request.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Signs in when the server asks for it, and keeps the token fresh.
    pub fn oauth(self, oauth: OAuth) -> Self {
        Self { oauth: Some(oauth), ..self }
    }

    option_setters!();

    /// Connects, and waits until the server answers.
    pub async fn connect(self) -> Result<McpClient, Error> {
        let url = Url::parse(&self.url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| {
            Error::new(
                ErrorKind::Config,
                "the MCP server's URL is invalid; write it as http://127.0.0.1:8000/mcp",
            )
        })?;
        let headers: HashMap<_, _> = self
            .headers
            .iter()
            .map(|(name, value)| secret_header(name, value))
            .collect::<Result<_, _>>()?;
        let signer = match self.oauth {
            Some(_) if headers.contains_key(&AUTHORIZATION) => {
                let message = "give the MCP client either `oauth` or a `bearer_token`, not both";
                return Err(Error::new(ErrorKind::Config, message));
            }
            Some(oauth) => Some(Arc::new(Signer::new(oauth, &url).await?)),
            None => None,
        };
        McpClient::connect(Endpoint::Http { url, headers, signer }, self.options).await
    }
}

fn secret_header(name: &str, value: &str) -> Result<(HeaderName, HeaderValue), Error> {
    let (Ok(name), Ok(mut value)) = (HeaderName::try_from(name), HeaderValue::try_from(value))
    else {
        return Err(Error::new(
            ErrorKind::Config,
            format!("the header `{name}` has a character that HTTP forbids"),
        ));
    };
    value.set_sensitive(true);
    Ok((name, value))
}

// Arguments, variables, URLs and headers can all hold keys.
impl fmt::Debug for StdioConnector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StdioConnector")
            .field("program", &self.process.program)
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for HttpConnector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpConnector").finish_non_exhaustive()
    }
}
