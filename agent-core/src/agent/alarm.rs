//! Tells a stream whether its run has been woken, since polling it after every event costs as much as the event.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::AcqRel, Ordering::Relaxed, Ordering::Release};
use std::task::{Context, Wake, Waker};

use futures_util::task::AtomicWaker;

pub(super) struct Alarm {
    bell: Arc<Bell>,
    waker: Waker,
}

struct Bell {
    has_rung: AtomicBool,
    consumer: AtomicWaker,
}

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.has_rung.store(true, Release);
        self.consumer.wake();
    }
}

impl Alarm {
    /// It starts out rung.
    pub fn new() -> Self {
        let bell = Arc::new(Bell { has_rung: true.into(), consumer: AtomicWaker::new() });
        Self { waker: bell.clone().into(), bell }
    }

    /// The context to poll the run with, if it has been woken.
    #[inline]
    pub fn rung(&self) -> Option<Context<'_>> {
        let has_rung = &self.bell.has_rung;
        (has_rung.load(Relaxed) && has_rung.swap(false, AcqRel)).then(|| Context::from_waker(&self.waker))
    }

    /// Wakes `consumer` when the run is next woken, or now if it has been already.
    pub fn forward_to(&self, consumer: &Waker) {
        self.bell.consumer.register(consumer);
        if self.bell.has_rung.load(Relaxed) {
            consumer.wake_by_ref();
        }
    }

    pub fn ring(&self) {
        self.waker.wake_by_ref();
    }
}
