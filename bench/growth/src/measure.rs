//! Times work at two sizes, and prints a row of the table.

use std::sync::LazyLock;
use std::time::Instant;

use tokio::runtime::{Builder, Runtime};
use typed_agent::{AgentBuilder, Prompt};

pub const HEADER: &str =
    "| Input | Size | ms | ms at ten times the size | Growth |\n|---|--:|--:|--:|--:|";

static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_current_thread().enable_all().build().unwrap());

pub fn block_on<T>(work: impl IntoFuture<Output = T>) -> T {
    RUNTIME.block_on(work.into_future())
}

#[derive(Clone, Copy, Debug)]
pub enum Interface {
    Awaited,
    Streamed,
    Blocking,
}

impl Interface {
    /// One run of the agent for each call.
    pub fn runs<O: Send + 'static>(
        self,
        builder: AgentBuilder<(), O>,
        prompt: Prompt,
    ) -> impl Fn() {
        let agent = builder.build().unwrap();
        move || match (self, agent.run(prompt.clone())) {
            (Self::Awaited, run) => drop(block_on(run).unwrap()),
            (Self::Blocking, run) => drop(run.blocking().unwrap()),
            (Self::Streamed, run) => block_on(async {
                let mut events = run.stream();
                while events.next().await.transpose().unwrap().is_some() {}
            }),
        }
    }
}

pub fn row<F: Fn()>(name: &str, size: usize, prepare: impl Fn(usize) -> F) {
    let [small, large] = [size, size * 10].map(|size| {
        let work = prepare(size);
        work();
        let (start, cpu, mut runs) = (Instant::now(), common::cpu_us(), 0.0);
        while start.elapsed().as_millis() < 400 {
            work();
            runs += 1.0;
        }
        (common::cpu_us() - cpu) / runs / 1e3
    });
    println!("| {name} | {size} | {small:.3} | {large:.3} | {:.1} |", large / small);
}
