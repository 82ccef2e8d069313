//! A cap on the requests in flight.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Wake, Waker};
use std::time::Duration;

use futures_util::task::AtomicWaker;
use tokio::sync::{Semaphore, oneshot};

use crate::model::{Profile, Request, Response};
use crate::{AnyModel, Error, Model};

/// How long a stream's reader may leave its request untouched before another request gets its
/// place.
const PATIENCE: Duration = Duration::from_millis(500);

/// A cap on the requests in flight, shared by every model that it is applied to.
///
/// A streamed request whose reader has stopped reading does not count, so that it holds up no other
/// run.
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
        if request.sink().is_none() {
            let _permit = self.permits.acquire().await;
            return self.model.request(request).await;
        }
        while_read(self.permits.clone(), self.model.request(request)).await
    }
}

/// Runs `work` under a permit that a task of its own holds, since nothing polls a stream whose
/// reader has stopped.
async fn while_read<T>(permits: Arc<Semaphore>, work: impl Future<Output = T>) -> T {
    let reader = Arc::new(Reader::default());
    let mut work = pin!(async {
        // Dropping `place` ends the task, and so frees the permit.
        let _place = loop {
            let (grant, granted) = oneshot::channel();
            let (place, left) = oneshot::channel::<()>();
            let hold = hold_permit(permits.clone(), grant, reader.clone());
            tokio::spawn(async { drop(futures_util::future::select(pin!(hold), left).await) });
            // A request whose reader was away when its turn came queues again.
            if granted.await.is_err() || !place.is_closed() {
                break place;
            }
        };
        work.await
    });
    let waker = Waker::from(reader.clone());
    std::future::poll_fn(|context| {
        reader.waker.register(context.waker());
        reader.is_due.store(false, Relaxed);
        reader.has_read.store(true, Relaxed);
        work.as_mut().poll(&mut Context::from_waker(&waker))
    })
    .await
}

async fn hold_permit(permits: Arc<Semaphore>, grant: oneshot::Sender<()>, reader: Arc<Reader>) {
    let _permit = permits.acquire().await;
    let _ = grant.send(());
    loop {
        let was_due = reader.is_due.load(Relaxed);
        reader.has_read.store(false, Relaxed);
        tokio::time::sleep(PATIENCE).await;
        if was_due && !reader.has_read.load(Relaxed) {
            return;
        }
    }
}

/// Tells a request that waits for its server from one that waits for its reader.
#[derive(Default)]
struct Reader {
    waker: AtomicWaker,
    /// The request can go on, and has not been polled since.
    is_due: AtomicBool,
    has_read: AtomicBool,
}

impl Wake for Reader {
    fn wake(self: Arc<Self>) {
        self.is_due.store(true, Relaxed);
        self.waker.wake();
    }
}
