//! A cap on the requests in flight.

use std::sync::Arc;

use tokio::sync::Semaphore;

use super::{AnyModel, Model, Profile, Request, Response};
use crate::Error;

/// A cap on the requests in flight, shared by every model that it is applied to.
#[derive(Clone, Debug)]
pub struct ConcurrencyLimit(Arc<Semaphore>);

impl ConcurrencyLimit {
    /// Allows this many requests at once, and at least one. The rest wait their turn.
    pub fn new(requests: usize) -> Self {
        Self(Arc::new(Semaphore::new(requests.clamp(1, Semaphore::MAX_PERMITS))))
    }

    /// The model under this limit. Fails if it is a string that names no usable model.
    pub fn apply(&self, model: impl Into<AnyModel>) -> Result<AnyModel, Error> {
        let model = model.into();
        Ok(Limited { profile: model.profile()?, model, permits: self.0.clone() }.into())
    }
}

struct Limited {
    model: AnyModel,
    profile: Profile,
    permits: Arc<Semaphore>,
}

impl Model for Limited {
    fn name(&self) -> &str {
        self.model.name()
    }

    fn profile(&self) -> Profile {
        self.profile
    }

    async fn request(&self, request: Request<'_>) -> Result<Response, Error> {
        let _permit = self.permits.acquire().await;
        self.model.request(request).await
    }
}
