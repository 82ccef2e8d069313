//! Tells a stream whether its run has been woken, since polling it after every event costs as much
//! as the event.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::AcqRel, Ordering::Relaxed, Ordering::Release};
use std::task::{Context, Wake, Waker};

use futures_util::task::AtomicWaker;

pub(super) struct WakeFlag {
    flag: Arc<Flag>,
    waker: Waker,
}

struct Flag {
    is_set: AtomicBool,
    consumer: AtomicWaker,
}

impl Wake for Flag {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.is_set.store(true, Release);
        self.consumer.wake();
    }
}

impl WakeFlag {
    /// It starts out set.
    pub fn new() -> Self {
        let flag = Arc::new(Flag { is_set: true.into(), consumer: AtomicWaker::new() });
        Self { waker: flag.clone().into(), flag }
    }

    /// The context to poll the run with, if it has been woken.
    #[inline]
    pub fn take(&self) -> Option<Context<'_>> {
        let is_set = &self.flag.is_set;
        (is_set.load(Relaxed) && is_set.swap(false, AcqRel))
            .then(|| Context::from_waker(&self.waker))
    }

    /// Wakes `consumer` when the run is next woken, or now if it has been already.
    pub fn forward_to(&self, consumer: &Waker) {
        self.flag.consumer.register(consumer);
        if self.flag.is_set.load(Relaxed) {
            consumer.wake_by_ref();
        }
    }

    pub fn waker(&self) -> Waker {
        self.waker.clone()
    }

    pub fn set(&self) {
        self.waker.wake_by_ref();
    }
}
