//! Runs futures for programs that have no runtime.

use std::io;
use std::sync::LazyLock;

use tokio::runtime::{Builder, Handle};

use crate::Error;

/// One runtime, always running, so that pooled connections stay usable between runs.
static RUNTIME: LazyLock<io::Result<Handle>> = LazyLock::new(|| {
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let handle = runtime.handle().clone();
    std::thread::Builder::new()
        .name("typed-agent".into())
        .spawn(move || runtime.block_on(std::future::pending::<()>()))?;
    Ok(handle)
});

pub(crate) fn block_on<T>(future: impl Future<Output = T>) -> Result<T, Error> {
    if Handle::try_current().is_ok() {
        return Err(Error::config(
            "`blocking()` cannot be used inside an async runtime; `.await` the run instead",
        ));
    }
    let runtime = RUNTIME
        .as_ref()
        .map_err(|error| Error::config(format!("no runtime could be started: {error}")))?;
    Ok(runtime.block_on(future))
}
