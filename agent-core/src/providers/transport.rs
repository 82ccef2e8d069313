//! The one HTTP transport: timeouts, backoff, and what each failure means.

use std::error::Error as _;
use std::pin::pin;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use reqwest::header::{CONTENT_TYPE, HeaderMap};
use reqwest::{Client, Method, Url};

use super::codec::{Target, error_message, is_unparsed_call};
use super::framing::{Framing, Reader};
use super::reply::Reply;
use super::watch::Watch;
use crate::model::{Response, Sink};
use crate::{Error, ErrorKind};

const FIRST_BACKOFF: Duration = Duration::from_millis(200);
const LONGEST_BACKOFF: Duration = Duration::from_secs(3);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(60);
/// A server that is not there is reported within seconds.
const CONNECT_RETRIES: u32 = 4;
/// How long to wait for the body's end after the reply's, so that the connection can be reused.
const LINGER: Duration = Duration::from_millis(250);
const LONGEST_ERROR_BODY: usize = 64 << 10;
const CONTEXT_OVERFLOWS: [&str; 5] =
    ["context length", "context window", "context size", "prompt is too long", "maximum number of tokens"];

pub(super) struct Transport {
    pub client: Client,
    /// For plain and for streamed requests.
    pub urls: [Url; 2],
    pub headers: HeaderMap,
    /// Kept only to take it out of what servers echo.
    pub key: Option<String>,
    pub silence: Duration,
    pub retries: u32,
}

struct Failure {
    error: Error,
    retry: Retry,
}

enum Retry {
    Never,
    Backoff { at_most: u32 },
    After(Duration),
}

const ALWAYS: Retry = Retry::Backoff { at_most: u32::MAX };

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, retry: Retry::Never }
    }
}

/// Goes on the request's span when the exchange ends: exporters would keep every value of a field that is set again.
struct Resends(u32);

impl Drop for Resends {
    fn drop(&mut self) {
        if self.0 > 0 {
            tracing::Span::current().record("http.request.resend_count", i64::from(self.0));
        }
    }
}

impl Transport {
    pub async fn exchange(&self, target: &Target, body: Bytes, sink: Option<&dyn Sink>) -> Result<Response, Error> {
        let mut resends = Resends(0);
        loop {
            let retries = resends.0;
            let Failure { error, retry } = match self.attempt(target, body.clone(), sink).await {
                Ok(response) => return Ok(response),
                Err(failure) => failure,
            };
            let backoff = FIRST_BACKOFF
                .saturating_mul(1 << retries.min(16))
                .min(LONGEST_BACKOFF)
                .mul_f64(0.5 + fastrand::f64() / 2.0);
            let wait = match retry {
                Retry::After(wait) if wait > LONGEST_RETRY_AFTER => Err(format!(
                    "it asks for a wait of {} s, past the limit of {} s",
                    wait.as_secs(),
                    LONGEST_RETRY_AFTER.as_secs()
                )),
                Retry::After(wait) if retries < self.retries => Ok(wait + backoff.min(wait / 10)),
                Retry::Backoff { at_most } if retries < self.retries.min(at_most) => Ok(backoff),
                _ if retries < self.retries || retries == 0 => Err(String::new()),
                _ => Err(format!("gave up after {retries} retries (`network_retries`)")),
            };
            match wait {
                Ok(wait) => {
                    resends.0 += 1;
                    tracing::warn!(error.type = ?error.kind(), status = error.status(), ?wait, "retrying a request");
                    tokio::time::sleep(wait).await;
                }
                Err(advice) => return Err(self.explain(target, &error, &advice)),
            }
        }
    }

    async fn attempt(&self, target: &Target, body: Bytes, sink: Option<&dyn Sink>) -> Result<Response, Failure> {
        let mut watch = Watch::new(self.silence);
        let mut timer = pin!(watch.timer());
        let sent = {
            let mut request = reqwest::Request::new(Method::POST, self.urls[usize::from(sink.is_some())].clone());
            request.headers_mut().clone_from(&self.headers);
            *request.body_mut() = Some(body.into());
            self.client.execute(request)
        };
        let mut response =
            watch.wait(timer.as_mut(), 0, pin!(sent)).await.ok_or_else(|| self.silent())?.map_err(broken)?;
        let status = response.status().as_u16();
        if !response.status().is_success() {
            return Err(watch
                .wait(timer, 0, Box::pin(refused(response)).as_mut())
                .await
                .ok_or_else(|| self.silent())?);
        }

        let codec = target.provider.codec;
        let content_type = response.headers().get(CONTENT_TYPE).map_or(&[][..], |value| value.as_bytes());
        let framing = match sink {
            _ if content_type.starts_with(b"text/event-stream") => Framing::Events,
            _ if content_type.starts_with(b"application/x-ndjson") => Framing::Lines,
            Some(_) if codec.streams_lines() => Framing::Lines,
            Some(_) if !content_type.starts_with(b"application/json") => Framing::Events,
            _ => Framing::Whole,
        };
        let (mut reader, mut reply) = (Reader::new(codec, framing), Reply::new(sink));
        while !reply.has_ended {
            match watch.wait(timer.as_mut(), reply.size, pin!(response.chunk())).await.ok_or_else(|| self.silent())? {
                Ok(Some(chunk)) => reader.feed(&chunk, &mut reply).map_err(|error| error.with_status(status))?,
                Ok(None) => {
                    reader.finish(&mut reply).map_err(|error| error.with_status(status))?;
                    return Ok(reply.into_response(target));
                }
                // Nothing has been shown, so sending the request again repeats nothing.
                Err(error) if reply.size == 0 || sink.is_none() => return Err(broken(error)),
                Err(_) => {
                    return Err(Error::new(ErrorKind::Incomplete, "the connection broke before the reply ended").into());
                }
            }
            if let Some(sink) = sink {
                sink.ready().await;
            }
        }
        let _ = tokio::time::timeout(LINGER, async { while let Ok(Some(_)) = response.chunk().await {} }).await;
        Ok(reply.into_response(target))
    }

    fn silent(&self) -> Error {
        Error::new(
            ErrorKind::Timeout,
            format!("the server sent nothing for {:?}; raise `silence_timeout`", self.silence),
        )
    }

    /// Says who failed and what to do about it, and never the key.
    fn explain(&self, target: &Target, error: &Error, advice: &str) -> Error {
        let (provider, model) = (target.provider, &target.model);
        let mut message = error.to_string();
        if let Some(key) = self.key.as_deref().filter(|key| key.len() >= 8) {
            message = message.replace(key, "[key]");
        }
        let is_ollama = provider.prefix == "ollama";
        let advice = match (error.kind(), error.status()) {
            (ErrorKind::Connection, _) if is_ollama => "start it with `ollama serve`, or set OLLAMA_HOST".to_owned(),
            (ErrorKind::Connection, _) => format!("check that it is running, and {}", provider.base_url_variable),
            (ErrorKind::ContextOverflow, _) if is_ollama => "shorten the history, or raise `context_size`".to_owned(),
            (ErrorKind::ContextOverflow, _) => {
                "shorten the history, for instance with `history::KeepTokens`".to_owned()
            }
            (_, Some(404)) if is_ollama && message.contains("model") => format!("run `ollama pull {model}`"),
            (_, Some(401)) => format!("check {}", provider.key_variable),
            (_, Some(300..=308)) => {
                format!("redirects are not followed; set {} to the final address", provider.base_url_variable)
            }
            _ => advice.to_owned(),
        };
        let status = error.status().filter(|status| *status >= 300).map(|status| format!(" (HTTP {status})"));
        let server = self.urls[0].origin().ascii_serialization();
        let separator = if advice.is_empty() { "" } else { "; " };
        let message = format!(
            "{}:{model} at {server}{}: {message}{separator}{advice}",
            provider.prefix,
            status.unwrap_or_default()
        );
        let explained = Error::new(error.kind(), message);
        error.status().into_iter().fold(explained, Error::with_status)
    }
}

fn broken(error: reqwest::Error) -> Failure {
    let cause = std::iter::successors(error.source(), |cause| (*cause).source()).last().map(ToString::to_string);
    let (kind, what, retry) = match (error.is_connect(), error.is_timeout()) {
        (true, true) => (ErrorKind::Timeout, "connecting timed out", Retry::Backoff { at_most: 1 }),
        (true, false) => {
            (ErrorKind::Connection, "the server cannot be reached", Retry::Backoff { at_most: CONNECT_RETRIES })
        }
        (false, true) => (ErrorKind::Timeout, "the client's own timeout passed", Retry::Never),
        (false, false) => (ErrorKind::Connection, "the connection broke", ALWAYS),
    };
    Failure { error: Error::new(kind, format!("{what} ({})", cause.unwrap_or_default())), retry }
}

async fn refused(mut response: reqwest::Response) -> Failure {
    let mut body = Vec::new();
    while let (true, Ok(Some(chunk))) = (body.len() < LONGEST_ERROR_BODY, response.chunk().await) {
        body.extend_from_slice(&chunk);
    }
    let (status, body) = (response.status().as_u16(), String::from_utf8_lossy(&body));
    let message = error_message(&body);
    let kind = match status {
        400 | 413 if CONTEXT_OVERFLOWS.iter().any(|words| message.contains(words)) => ErrorKind::ContextOverflow,
        400 if body.contains("\"content_filter\"") => ErrorKind::ContentFilter,
        _ => ErrorKind::Provider,
    };
    let error = Error::new(kind, message).with_status(status);
    let header = |name: &str| response.headers().get(name)?.to_str().ok();
    let is_transient = match header("x-should-retry") {
        Some(verdict @ ("true" | "false")) => verdict == "true",
        _ => matches!(status, 408 | 429 | 500..) && !is_unparsed_call(&error),
    };
    let seconds = |text: &str, unit: f64| Duration::try_from_secs_f64(text.trim().parse::<f64>().ok()? * unit).ok();
    let date = |text: &str| httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok();
    let wait = header("retry-after-ms").and_then(|text| seconds(text, 0.001));
    let wait = wait.or_else(|| header("retry-after").and_then(|text| seconds(text, 1.0).or_else(|| date(text))));
    Failure { error, retry: if is_transient { wait.map_or(ALWAYS, Retry::After) } else { Retry::Never } }
}
