//! The one HTTP transport: it sends a body, reads the reply as it comes, and tries again after a
//! passing failure.

use std::error::Error as _;
use std::pin::{Pin, pin};
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use reqwest::header::{CONTENT_TYPE, HeaderName};
use reqwest::{Client, Method, Url};
use tokio::time::Sleep;

use super::codec::Target;
use super::draft::Draft;
use super::errors;
use super::framing::{Framing, MAX_EVENT, Reader};
use super::reply::{Reply, too_large};
use super::sign_in::{Credentials, DynSignIn, Session};
use super::silence::SilenceTimer;
use super::wire::{Observer, Recording};
use crate::error::Remedy;
use crate::layers::rate::before_sending_again;
use crate::layers::retry::Backoff;
use crate::model::Response;
use crate::{Error, ErrorKind};

/// A server that is not there is reported within seconds.
const CONNECT_RETRIES: u32 = 4;
/// How long to wait for the body's end after the reply's, so that the connection can be reused.
const LINGER: Duration = Duration::from_millis(250);
const LONGEST_ERROR_BODY: usize = 64 << 10;
/// Where Azure names the model behind a deployment.
static SERVED_MODEL: HeaderName = HeaderName::from_static("x-ms-served-model");

pub(super) struct Transport {
    pub client: Client,
    /// For plain and for streamed requests.
    pub urls: [Url; 2],
    pub credentials: Credentials,
    pub sign_in: Option<Box<dyn DynSignIn>>,
    /// What to tell a user whose key is refused.
    pub key_advice: String,
    pub silence: Duration,
    pub retries: u32,
    pub observer: Option<Observer>,
}

/// What one attempt sends.
#[derive(Clone, Copy)]
struct Post<'a> {
    url: &'a Url,
    credentials: &'a Credentials,
    body: &'a Bytes,
}

impl Transport {
    pub async fn exchange(&self, draft: &Draft<'_>, body: Bytes) -> Result<Response, Error> {
        let mut backoff = Backoff::new(self.retries, "network_retries");
        let mut session = Session::new(&self.credentials, self.sign_in.as_deref());
        let url = &self.urls[usize::from(draft.options.is_streamed)];
        loop {
            let outcome = match session.sign(url, &body).await {
                Ok(credentials) => {
                    self.attempt(draft, Post { url, credentials, body: &body }).await
                }
                Err(error) => Err(error),
            };
            match outcome {
                Err(error) if session.renews_after(&error) => {
                    Box::pin(before_sending_again()).await
                }
                Err(error) => backoff
                    .wait_after(error, draft.request.sink())
                    .await
                    .map_err(|error| self.explain(draft.target, &session, error))?,
                response => return response,
            }
        }
    }

    async fn attempt(&self, draft: &Draft<'_>, post: Post<'_>) -> Result<Response, Error> {
        let (target, sink, is_streamed) =
            (draft.target, draft.request.sink(), draft.options.is_streamed);
        draft.request.report_body(post.body);
        let mut recording = self.recording(post);
        let mut silence = SilenceTimer::new(self.silence);
        let mut timer = pin!(silence.timer());
        let mut response = self
            .send(post, draft.has_own_limit(), &mut silence, timer.as_mut(), &mut recording)
            .await?;
        let status = response.status().as_u16();

        let codec = target.provider.codec;
        let content_type =
            response.headers().get(CONTENT_TYPE).map_or(&[][..], |value| value.as_bytes());
        let framing = match is_streamed {
            _ if content_type.starts_with(b"text/event-stream") => Framing::Events,
            _ if content_type.starts_with(b"application/x-ndjson") => Framing::Lines,
            _ if content_type.starts_with(b"application/vnd.amazon.eventstream") => Framing::Frames,
            true if codec.streams_lines() => Framing::Lines,
            true if !content_type.starts_with(b"application/json") => Framing::Events,
            _ => Framing::Whole,
        };
        let (mut reader, mut reply) = (Reader::new(codec, framing), Reply::new(sink));
        let deployed = response.headers().get(&SERVED_MODEL);
        reply.billing.deployed_model = deployed.and_then(|name| Some(name.to_str().ok()?.into()));
        while !reply.has_ended {
            match silence
                .wait(timer.as_mut(), reply.size, pin!(response.chunk()))
                .await
                .ok_or_else(|| self.silent())?
            {
                Ok(Some(chunk)) => {
                    if let Some(recording) = &mut recording {
                        recording.response.extend_from_slice(&chunk);
                    }
                    reader.feed(&chunk, &mut reply).map_err(|error| error.answered_with(status))?;
                }
                Ok(None) => {
                    reader.finish(&mut reply).map_err(|error| error.answered_with(status))?;
                    return Ok(reply.into_response(target));
                }
                Err(error) if reply.size == 0 || error.is_timeout() => return Err(broken(error)),
                Err(_) => {
                    let error = Error::new(
                        ErrorKind::Incomplete,
                        "the connection broke before the reply ended",
                    );
                    return Err(error.with_remedy(Remedy::RETRY));
                }
            }
            if let Some(sink) = sink {
                sink.ready().await;
            }
        }
        let _ = tokio::time::timeout(LINGER, async {
            while let Ok(Some(_)) = response.chunk().await {}
        })
        .await;
        Ok(reply.into_response(target))
    }

    /// Sends a request whose reply is read whole. `read` is given the outcome of each attempt.
    pub async fn fetch<T>(
        &self,
        target: &Target,
        body: Bytes,
        read: impl Fn(Result<Vec<u8>, Error>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut backoff = Backoff::new(self.retries, "network_retries");
        let mut session = Session::new(&self.credentials, self.sign_in.as_deref());
        let url = &self.urls[0];
        loop {
            let outcome = match session.sign(url, &body).await {
                Ok(credentials) => self.fetch_once(Post { url, credentials, body: &body }).await,
                Err(error) => Err(error),
            };
            match read(outcome) {
                Err(error) if session.renews_after(&error) => {
                    Box::pin(before_sending_again()).await
                }
                Err(error) => backoff
                    .wait_after(error, None)
                    .await
                    .map_err(|error| self.explain(target, &session, error))?,
                value => return value,
            }
        }
    }

    async fn fetch_once(&self, post: Post<'_>) -> Result<Vec<u8>, Error> {
        let mut recording = self.recording(post);
        let mut silence = SilenceTimer::new(self.silence);
        let mut timer = pin!(silence.timer());
        let mut response =
            self.send(post, false, &mut silence, timer.as_mut(), &mut recording).await?;
        let mut whole = Vec::new();
        while whole.len() <= MAX_EVENT {
            let chunk = silence.wait(timer.as_mut(), whole.len(), pin!(response.chunk())).await;
            let Some(chunk) = chunk.ok_or_else(|| self.silent())?.map_err(broken)? else {
                return Ok(whole);
            };
            if let Some(recording) = &mut recording {
                recording.response.extend_from_slice(&chunk);
            }
            whole.extend_from_slice(&chunk);
        }
        Err(too_large("the server's message", MAX_EVENT))
    }

    fn recording<'a>(&'a self, post: Post<'a>) -> Option<Box<Recording<'a>>> {
        self.observer.as_ref().map(|observer| {
            Box::new(Recording {
                observer,
                secrets: &post.credentials.secrets,
                url: post.url,
                headers: &post.credentials.headers,
                request: post.body.clone(),
                status: None,
                response: Vec::new(),
            })
        })
    }

    /// Returns once a reply has begun with a status of success.
    async fn send(
        &self,
        post: Post<'_>,
        has_own_limit: bool,
        silence: &mut SilenceTimer,
        mut timer: Pin<&mut Sleep>,
        recording: &mut Option<Box<Recording<'_>>>,
    ) -> Result<reqwest::Response, Error> {
        let sent = {
            let mut request = reqwest::Request::new(Method::POST, post.url.clone());
            request.headers_mut().clone_from(&post.credentials.headers);
            *request.body_mut() = Some(post.body.clone().into());
            self.client.execute(request)
        };
        let response = silence
            .wait(timer.as_mut(), 0, pin!(sent))
            .await
            .ok_or_else(|| self.silent())?
            .map_err(broken)?;
        if let Some(recording) = recording {
            recording.status = Some(response.status().as_u16());
        }
        if !response.status().is_success() {
            let mut refusal = Box::pin(refused(response, recording.take(), has_own_limit));
            return Err(silence
                .wait(timer, 0, refusal.as_mut())
                .await
                .ok_or_else(|| self.silent())?);
        }
        Ok(response)
    }

    fn silent(&self) -> Error {
        Error::new(
            ErrorKind::Timeout,
            format!("the server sent nothing for {:?}; raise `silence_timeout`", self.silence),
        )
    }

    /// Says who failed and what to do about it, and never a key.
    fn explain(&self, target: &Target, session: &Session<'_>, error: Error) -> Error {
        let (provider, model) = (target.provider, &target.model);
        let message = session.credentials().secrets.hide(&error.to_string());
        let is_ollama = provider.prefix == "ollama";
        let advice = match (error.kind(), error.status(), error.remedy()) {
            (.., Remedy::Advise(advice)) => Some((*advice).to_owned()),
            (ErrorKind::Connection, ..) if is_ollama => {
                Some("start it with `ollama serve`, or set OLLAMA_HOST".into())
            }
            (ErrorKind::Connection, ..) => {
                Some(format!("check that it is running, and {}", provider.server_setting()))
            }
            (ErrorKind::ContextOverflow, ..) if is_ollama => {
                Some("shorten the history, or raise `context_size`".into())
            }
            (ErrorKind::ContextOverflow, ..) => {
                Some("shorten the history, for instance with `history::KeepTokens`".into())
            }
            (_, Some(404), _) if is_ollama && message.contains("model") => {
                Some(format!("run `ollama pull {model}`"))
            }
            (_, Some(401), _) => Some(self.key_advice.clone()),
            (_, Some(300..=308), _) => Some(format!(
                "redirects are not followed; set {} to the final address",
                provider.server_setting()
            )),
            _ => None,
        };
        let status = error
            .status()
            .filter(|status| *status >= 300)
            .map(|status| format!(" (HTTP {status})"));
        let server = self.urls[0].origin().ascii_serialization();
        // The provider's sentence stays whole, so that a search finds it.
        let advice = advice.map(|advice| {
            if message.ends_with('.') { format!(" ({advice})") } else { format!("; {advice}") }
        });
        let [status, advice] = [status, advice].map(Option::unwrap_or_default);
        error.with_message(format!(
            "{}:{model} at {server}{status}: {message}{advice}",
            target.prefix
        ))
    }
}

fn broken(error: reqwest::Error) -> Error {
    let cause = std::iter::successors(error.source(), |cause| (*cause).source())
        .last()
        .map(ToString::to_string);
    let (kind, what, remedy) = match (error.is_connect(), error.is_timeout()) {
        (true, true) => (ErrorKind::Timeout, "connecting timed out", Remedy::Retry { at_most: 1 }),
        (true, false) => (
            ErrorKind::Connection,
            "the server cannot be reached",
            Remedy::Retry { at_most: CONNECT_RETRIES },
        ),
        (false, true) => (ErrorKind::Timeout, "the client's own timeout passed", Remedy::None),
        (false, false) if error.is_builder() => {
            (ErrorKind::Config, "the request cannot be made", Remedy::None)
        }
        (false, false) => (ErrorKind::Connection, "the connection broke", Remedy::RETRY),
    };
    Error::new(kind, format!("{what} ({})", cause.unwrap_or_default())).with_remedy(remedy)
}

async fn refused(
    mut response: reqwest::Response,
    recording: Option<Box<Recording<'_>>>,
    has_own_limit: bool,
) -> Error {
    let mut body = Vec::new();
    while let (true, Ok(Some(chunk))) = (body.len() < LONGEST_ERROR_BODY, response.chunk().await) {
        body.extend_from_slice(&chunk);
    }
    let error =
        errors::refused(response.status().as_u16(), &String::from_utf8_lossy(&body), has_own_limit);
    if let Some(mut recording) = recording {
        recording.response = body;
    }
    let header = |name: &str| response.headers().get(name)?.to_str().ok();
    let seconds = |text: &str, unit: f64| {
        Duration::try_from_secs_f64(text.trim().parse::<f64>().ok()? * unit).ok()
    };
    let date =
        |text: &str| httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok();
    let wait = header("retry-after-ms").and_then(|text| seconds(text, 0.001));
    let wait = wait.or_else(|| {
        header("retry-after").and_then(|text| seconds(text, 1.0).or_else(|| date(text)))
    });
    let may_pass = matches!(error.remedy(), Remedy::Retry { .. } | Remedy::Wait(_));
    match (header("x-should-retry"), wait) {
        _ if error.kind() == ErrorKind::QuotaExceeded => error,
        (Some("false"), _) if may_pass => error.with_remedy(Remedy::None),
        (verdict, Some(wait)) if may_pass || verdict == Some("true") => {
            error.with_retry_after(wait)
        }
        (Some("true"), None) if !may_pass => error.with_remedy(Remedy::RETRY),
        _ => error,
    }
}
