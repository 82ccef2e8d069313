//! The threads on which all queries run.
//!
//! A caller may stop polling at any point: a stream waits for its reader, and a tool waits while
//! another's result is saved. A query that the caller drove would then keep its connection, and its
//! locks, from everyone else.

use std::sync::LazyLock;

use tokio::runtime::{Builder, Runtime};
use tokio_util::task::AbortOnDropHandle;

use crate::StoreError;

/// Not the caller's runtime, which can stand still too, or end before the store does.
static RUNTIME: LazyLock<std::io::Result<Runtime>> = LazyLock::new(|| {
    Builder::new_multi_thread()
        .worker_threads(2)
        .thread_name("typed-agent-store")
        .enable_all()
        .build()
});

/// The work goes on to its end, even if this future is dropped.
pub(crate) fn detach<T: Send + 'static>(
    work: impl Future<Output = Result<T, StoreError>> + Send + 'static,
) -> impl Future<Output = Result<T, StoreError>> {
    let task = RUNTIME.as_ref().map(|runtime| runtime.spawn(work));
    async { task.map_err(StoreError::database)?.await.map_err(StoreError::database)? }
}

/// The work goes on whether or not this future is polled, and stops when it is dropped.
pub(crate) async fn run<T: Send + 'static>(
    work: impl Future<Output = Result<T, StoreError>> + Send + 'static,
) -> Result<T, StoreError> {
    let runtime = RUNTIME.as_ref().map_err(StoreError::database)?;
    AbortOnDropHandle::new(runtime.spawn(work)).await.map_err(StoreError::database)?
}
