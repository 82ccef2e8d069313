//! The thread that owns an engine and serves jobs in turn.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread;

use anyhow::{Context, Result, anyhow};
use tokio::sync::{mpsc, oneshot};

use crate::engine::{Engine, Job, Listener, Outcome};

enum Event {
    Text(String),
    Done(Result<Outcome>),
}

type Events = mpsc::UnboundedSender<Event>;

/// The thread ends, and frees the weights, when the last clone is dropped.
#[derive(Clone)]
pub(crate) struct Worker(mpsc::UnboundedSender<(Job, Events)>);

impl Worker {
    pub(crate) async fn start(load: impl FnOnce() -> Result<Engine> + Send + 'static) -> Result<Self> {
        let (jobs, mut queue) = mpsc::unbounded_channel();
        let (report, loaded) = oneshot::channel();
        thread::Builder::new().name("typed-agent-local".into()).spawn(move || {
            // A failed send means that the caller has left, and wants no answer.
            let mut engine = match load() {
                Ok(engine) => engine,
                Err(error) => return drop(report.send(Err(error))),
            };
            let _ = report.send(Ok(()));
            while let Some((job, events)) = queue.blocking_recv() {
                serve(&mut engine, job, events);
            }
        })?;
        loaded.await.context("loading panicked")??;
        Ok(Self(jobs))
    }

    /// Dropping the future stops the job.
    pub(crate) async fn run(&self, job: Job, mut on_text: impl FnMut(&str)) -> Result<Outcome> {
        let (events, mut inbox) = mpsc::unbounded_channel();
        // If the thread is gone, this drops `events`, which the loop below reports.
        let _ = self.0.send((job, events));
        loop {
            match inbox.recv().await.context("the model's thread has stopped")? {
                Event::Text(piece) => on_text(&piece),
                Event::Done(outcome) => return outcome,
            }
        }
    }
}

fn serve(engine: &mut Engine, job: Job, mut events: Events) {
    // The engine changes only when a job succeeds, so it stays sound after a panic.
    let outcome = catch_unwind(AssertUnwindSafe(|| engine.generate(job, &mut events)));
    let _ = events.send(Event::Done(outcome.unwrap_or_else(|_| Err(anyhow!("generation panicked")))));
}

impl Listener for Events {
    fn text(&mut self, piece: String) {
        if !piece.is_empty() {
            let _ = self.send(Event::Text(piece));
        }
    }

    fn is_gone(&self) -> bool {
        self.is_closed()
    }
}
