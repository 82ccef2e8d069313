//! Sends a request again after a failure that may pass.

use std::time::Duration;

use crate::error::Remedy;
use crate::model::{Delta, Profile, Request, Response, Sink};
use crate::{AnyModel, Error, Model};

pub(crate) const DEFAULT_RETRIES: u32 = 8;
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(60);

/// Gives a model of your own the retries that the built-in providers have.
///
/// The model marks its errors with [`Error::with_status`] or [`Error::with_retry_after`].
///
/// ```
/// use typed_agent::{Error, ErrorKind, model::Retry, testing::FunctionModel};
///
/// let busy = FunctionModel::new(|_| Err(Error::new(ErrorKind::Provider, "Slow down.").with_status(429)));
/// let model = Retry::new(busy)?.retries(3);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Retry {
    model: AnyModel,
    retries: u32,
}

impl Retry {
    /// Fails if the model is a string that names no usable model.
    pub fn new(model: impl Into<AnyModel>) -> Result<Self, Error> {
        let model = model.into();
        model.profile().map(|_| Self { model, retries: DEFAULT_RETRIES })
    }

    /// How often a request is sent again; 8 by default.
    #[must_use]
    pub fn retries(self, retries: u32) -> Self {
        Self { retries, ..self }
    }
}

impl Model for Retry {
    fn name(&self) -> &str {
        self.model.name()
    }

    fn profile(&self) -> Profile {
        self.model.profile().unwrap_or_default()
    }

    async fn request(&self, request: Request<'_>) -> Result<Response, Error> {
        let mut backoff = Backoff::new(self.retries, "Retry::retries");
        loop {
            match self.model.request(request).await {
                Err(error) => backoff.wait_after(error, request.sink()).await?,
                response => return response,
            }
        }
    }
}

/// The retries of one request.
pub(crate) struct Backoff {
    done: u32,
    limit: u32,
    setting: &'static str,
}

impl Backoff {
    pub fn new(limit: u32, setting: &'static str) -> Self {
        Self { done: 0, limit, setting }
    }

    /// Returns when the request should be sent again, or else gives the error back.
    pub async fn wait_after(&mut self, error: Error, sink: Option<&dyn Sink>) -> Result<(), Error> {
        let wait = self.next_wait(error)?;
        sink.inspect(|sink| sink.send(Delta::Restart));
        Box::pin(tokio::time::sleep(wait)).await;
        Box::pin(super::rate::before_sending_again()).await;
        Ok(())
    }

    fn next_wait(&mut self, error: Error) -> Result<Duration, Error> {
        let growing = |first: f64, factor: f64, longest: f64| {
            let seconds = (first * factor.powi(self.done.min(32).cast_signed())).min(longest);
            Duration::from_secs_f64(seconds * (0.75 + fastrand::f64() / 4.0))
        };
        let (wait, limit) = match *error.remedy() {
            Remedy::Retry { at_most } => (growing(0.15, 2.0, 3.0), self.limit.min(at_most)),
            // Eight of these outlast a window of a minute.
            Remedy::Wait(None) => (growing(0.25, 2.5, 30.0), self.limit),
            Remedy::Wait(Some(wait)) if wait > LONGEST_RETRY_AFTER => {
                let (asked, longest) = (wait.as_secs(), LONGEST_RETRY_AFTER.as_secs());
                return Err(give_up(
                    error,
                    &format!("it asks for a wait of {asked} s, past the limit of {longest} s"),
                ));
            }
            // Runs that were refused together should not return together.
            Remedy::Wait(Some(wait)) => (wait.mul_f64(1.0 + fastrand::f64() / 10.0), self.limit),
            _ => return Err(error),
        };
        if self.done > 0 && self.done >= self.limit {
            return Err(give_up(
                error,
                &format!("gave up after {} retries (`{}`)", self.done, self.setting),
            ));
        }
        if self.done >= limit {
            return Err(error);
        }
        self.done += 1;
        tracing::warn!(error.type = ?error.kind(), status = error.status(), ?wait, "retrying a request");
        Ok(wait)
    }
}

/// A layer further out then does not start the retries over.
fn give_up(error: Error, reason: &str) -> Error {
    error.with_advice(reason).with_remedy(Remedy::None)
}

// The count goes on the request's span at the end: exporters would keep every value of a field that
// is set again.
impl Drop for Backoff {
    fn drop(&mut self) {
        if self.done > 0 {
            tracing::Span::current().record("http.request.resend_count", i64::from(self.done));
        }
    }
}
