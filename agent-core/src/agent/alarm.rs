//! Tells a stream whether its run has been woken, since polling it after every event costs as much as the event.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::AcqRel, Ordering::Release};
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

    /// The context to poll the run with, if it has been woken. Its next waking goes on to `consumer`.
    pub fn rung(&self, consumer: &Waker) -> Option<Context<'_>> {
        self.bell.consumer.register(consumer);
        self.bell.has_rung.swap(false, AcqRel).then(|| Context::from_waker(&self.waker))
    }

    pub fn ring(&self) {
        self.waker.wake_by_ref();
    }
}
