//! The threads that compute, apart from the program's own use of rayon.

use std::sync::LazyLock;

use rayon::{ThreadPool, ThreadPoolBuilder};

static POOL: LazyLock<ThreadPool> = LazyLock::new(|| {
    let chosen = std::env::var("RAYON_NUM_THREADS").ok().and_then(|count| count.parse().ok());
    // A core's second thread shares its vector units, and would only be waited for.
    let count = chosen.unwrap_or_else(|| num_cpus::get_physical().min(num_cpus::get()));
    ThreadPoolBuilder::new().num_threads(count).build().expect("the system can start threads")
});

/// Runs `work`, whose parallel parts then use these threads.
pub(crate) fn compute<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    POOL.install(work)
}
