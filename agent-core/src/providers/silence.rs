//! Notices a server's silence, without reading the clock for every chunk.

use std::pin::Pin;
use std::time::Duration;

use futures_util::future::{Either, select};
use tokio::time::{Sleep, sleep};

/// A timeout is late by one tick at most.
const TICKS: u32 = 16;
/// Keep-alives alone hold a request open for this many timeouts.
const STALL_FACTOR: u32 = 6;

pub(super) struct SilenceTimer {
    tick: Duration,
    /// The reply's size, and for how many ticks it has been that.
    progress: (usize, u32),
}

impl SilenceTimer {
    pub fn new(silence: Duration) -> Self {
        Self { tick: silence / TICKS, progress: (0, 0) }
    }

    pub fn timer(&self) -> Sleep {
        sleep(self.tick)
    }

    /// `None` after too long a silence. Time between calls, such as a slow consumer's, counts as
    /// one tick at most.
    pub async fn wait<T>(
        &mut self,
        mut timer: Pin<&mut Sleep>,
        size: usize,
        mut work: Pin<&mut impl Future<Output = T>>,
    ) -> Option<T> {
        if size != self.progress.0 {
            self.progress = (size, 0);
        }
        for _ in 0..=TICKS {
            if let Either::Left((done, _)) = select(work.as_mut(), timer.as_mut()).await {
                return Some(done);
            }
            timer.set(self.timer());
            self.progress.1 += 1;
            if self.progress.1 > TICKS * STALL_FACTOR {
                break;
            }
        }
        None
    }
}
