//! Credentials that are asked for at each attempt: tokens that expire, and signatures.

use std::time::Duration;

use futures_util::future::BoxFuture;
use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};

use super::credentials::{Secrets, may_hold_key};
use crate::error::BoxError;
use crate::{Error, ErrorKind};

const LONGEST_SIGN_IN: Duration = Duration::from_secs(60);

/// Gives each attempt of a request its credentials. See
/// [`HttpModelBuilder::sign_in`](super::HttpModelBuilder::sign_in).
///
/// ```
/// use typed_agent::providers::{Attempt, HttpModel, SignIn};
///
/// struct Gateway;
///
/// impl SignIn for Gateway {
///     async fn sign(&self, attempt: &mut Attempt<'_>) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
/// #       let signature_of = |_: &str, _: &[u8]| String::new();
///         let signature = signature_of(attempt.url(), attempt.body());
///         Ok(attempt.set_header("x-signature", &signature)?)
///     }
/// }
///
/// let model = HttpModel::builder("openai:gpt-5").sign_in(Gateway).build()?;
/// # Ok::<(), typed_agent::Error>(())
/// ```
pub trait SignIn: Send + Sync + 'static {
    /// Sets the attempt's headers. Runs call it at the same time, so it should keep a token for as
    /// long as that is valid.
    ///
    /// A failure ends the request, unless it is an [`Error`] that is marked for a retry.
    fn sign(
        &self,
        attempt: &mut Attempt<'_>,
    ) -> impl Future<Output = Result<(), Box<dyn std::error::Error + Send + Sync>>> + Send;
}

/// A POST that is about to be sent.
pub struct Attempt<'a> {
    url: &'a Url,
    body: &'a [u8],
    headers: HeaderMap,
    follows_refusal: bool,
}

impl Attempt<'_> {
    /// Where it goes.
    pub fn url(&self) -> &str {
        self.url.as_str()
    }

    /// Its body, byte for byte.
    pub fn body(&self) -> &[u8] {
        self.body
    }

    /// Its headers so far, without those that the HTTP client adds, such as `host`.
    pub fn headers(&self) -> impl Iterator<Item = (&str, &str)> {
        self.headers.iter().filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)))
    }

    /// Whether the server has just refused the last attempt's credentials. A kept token is then
    /// stale, whatever its date says.
    pub fn follows_refusal(&self) -> bool {
        self.follows_refusal
    }

    /// Sets a header. Its value is kept out of errors and exchanges, as a key is.
    pub fn set_header(&mut self, name: &str, value: &str) -> Result<(), Error> {
        insert_header(&mut self.headers, name, value)
    }

    /// Sets `Authorization: Bearer`. A blank token is an error.
    pub fn set_bearer(&mut self, token: &str) -> Result<(), Error> {
        match token.trim() {
            "" => Err(Error::config("the token is empty")),
            token => self.set_header("authorization", &format!("Bearer {token}")),
        }
    }
}

impl std::fmt::Debug for Attempt<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Attempt").finish_non_exhaustive()
    }
}

pub(super) fn insert_header(headers: &mut HeaderMap, name: &str, value: &str) -> Result<(), Error> {
    let (Ok(header), Ok(mut value)) = (HeaderName::try_from(name), HeaderValue::try_from(value))
    else {
        return Err(Error::config(format!(
            "the header `{name}` has a character that headers cannot hold"
        )));
    };
    value.set_sensitive(may_hold_key(name));
    headers.insert(header, value);
    Ok(())
}

/// What the function of [`bearer_with`](super::HttpModelBuilder::bearer_with) gives: a string, or a
/// `Result` of one.
pub trait IntoToken {
    /// The token, or why there is none.
    fn into_token(self) -> Result<String, Box<dyn std::error::Error + Send + Sync>>;
}

impl IntoToken for String {
    fn into_token(self) -> Result<String, BoxError> {
        Ok(self)
    }
}

impl IntoToken for &str {
    fn into_token(self) -> Result<String, BoxError> {
        Ok(self.to_owned())
    }
}

impl<T: IntoToken, E: Into<BoxError>> IntoToken for Result<T, E> {
    fn into_token(self) -> Result<String, BoxError> {
        self.map_err(Into::into)?.into_token()
    }
}

pub(super) struct Bearer<F>(pub F);

impl<F, T> SignIn for Bearer<F>
where
    F: Fn() -> T + Send + Sync + 'static,
    T: Future<Output: IntoToken> + Send,
{
    async fn sign(&self, attempt: &mut Attempt<'_>) -> Result<(), BoxError> {
        Ok(attempt.set_bearer(&self.0().await.into_token()?)?)
    }
}

pub(super) trait DynSignIn: Send + Sync {
    fn sign<'a>(&'a self, attempt: &'a mut Attempt<'_>) -> BoxFuture<'a, Result<(), BoxError>>;
}

impl<S: SignIn> DynSignIn for S {
    fn sign<'a>(&'a self, attempt: &'a mut Attempt<'_>) -> BoxFuture<'a, Result<(), BoxError>> {
        Box::pin(SignIn::sign(self, attempt))
    }
}

/// An attempt's headers, and what of them must be hidden.
pub(super) struct Credentials {
    pub headers: HeaderMap,
    pub secrets: Secrets,
}

/// The credentials of one request, from attempt to attempt.
pub(super) struct Session<'a> {
    fixed: &'a Credentials,
    sign_in: Option<&'a dyn DynSignIn>,
    signed: Option<Box<Credentials>>,
    was_refused: bool,
}

impl<'a> Session<'a> {
    pub fn new(fixed: &'a Credentials, sign_in: Option<&'a dyn DynSignIn>) -> Self {
        Self { fixed, sign_in, signed: None, was_refused: false }
    }

    /// Those of the latest attempt.
    pub fn credentials(&self) -> &Credentials {
        self.signed.as_deref().unwrap_or(self.fixed)
    }

    pub async fn sign(&mut self, url: &Url, body: &[u8]) -> Result<&Credentials, Error> {
        if let Some(sign_in) = self.sign_in {
            self.signed = Some(Box::new(Box::pin(self.ask(sign_in, url, body)).await?));
        }
        Ok(self.credentials())
    }

    async fn ask(
        &self,
        sign_in: &dyn DynSignIn,
        url: &Url,
        body: &[u8],
    ) -> Result<Credentials, Error> {
        let headers = self.fixed.headers.clone();
        let mut attempt = Attempt { url, body, headers, follows_refusal: self.was_refused };
        let signed = tokio::time::timeout(LONGEST_SIGN_IN, sign_in.sign(&mut attempt)).await;
        signed.map_err(|_| too_slow())?.map_err(failed)?;
        let private = attempt.headers().filter(|(name, _)| may_hold_key(name));
        let secrets = Secrets::new(private.map(|(_, value)| value), url);
        Ok(Credentials {
            secrets: secrets.and(&self.credentials().secrets),
            headers: attempt.headers,
        })
    }

    /// Whether to sign in again at once. A token may expire on its way, but not twice in a row.
    pub fn renews_after(&mut self, error: &Error) -> bool {
        let is_refusal = match error.status() {
            Some(401) => true,
            // AWS says so in words alone.
            Some(403) => error.to_string().contains("expired"),
            _ => false,
        };
        self.was_refused = is_refusal && self.sign_in.is_some() && !self.was_refused;
        self.was_refused
    }
}

fn too_slow() -> Error {
    let message = format!("signing in took more than the limit of {LONGEST_SIGN_IN:?}");
    Error::new(ErrorKind::Timeout, message)
}

fn failed(cause: BoxError) -> Error {
    // The clouds' crates keep the reason in an error's sources.
    let first: &dyn std::error::Error = &*cause;
    let causes = std::iter::successors(Some(first), |cause| cause.source());
    let reasons: Vec<_> = causes.take(8).map(ToString::to_string).collect();
    let message = format!("signing in failed: {}", crate::text::excerpt(&reasons.join(": "), 4000));
    match cause.downcast::<Error>() {
        // A blank or broken token is news of this attempt, and another model may still answer.
        Ok(own) if own.kind() == ErrorKind::Config => Error::new(ErrorKind::Provider, message),
        Ok(own) => own.with_message(message),
        Err(cause) => Error::new(ErrorKind::Provider, message).with_source(cause),
    }
}
