//! The thread that owns an engine and serves jobs in turn.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread;

use anyhow::{Context, Result, anyhow};
use tokio::sync::{mpsc, oneshot};

use crate::engine::{Engine, Job, Listener, Outcome};

enum Event {
    Text(String),
    CallsBegin,
    Done(Result<Outcome>),
}

type Events = mpsc::UnboundedSender<Event>;

/// The thread ends, and frees the weights, when the last clone is dropped.
#[derive(Clone)]
pub(crate) struct Worker {
    jobs: mpsc::UnboundedSender<(Job, Events)>,
    pub takes_tools: bool,
}

impl Worker {
    pub(crate) async fn start(
        load: impl FnOnce() -> Result<Engine> + Send + 'static,
    ) -> Result<Self> {
        let (jobs, mut queue) = mpsc::unbounded_channel();
        let (report, loaded) = oneshot::channel();
        thread::Builder::new().name("typed-agent-local".into()).spawn(move || {
            // A failed send means that the caller has left, and wants no answer.
            let mut engine = match load() {
                Ok(engine) => engine,
                Err(error) => return drop(report.send(Err(error))),
            };
            let _ = report.send(Ok(engine.takes_tools()));
            while let Some((job, events)) = queue.blocking_recv() {
                serve(&mut engine, job, events);
            }
        })?;
        Ok(Self { jobs, takes_tools: loaded.await.context("loading panicked")?? })
    }

    /// Returns the whole text, of which `on_prose` gets what stands before any call. Dropping the
    /// future stops the job.
    pub(crate) async fn run(
        &self,
        job: Job,
        mut on_prose: impl FnMut(&str),
    ) -> Result<(String, Outcome)> {
        let (mut text, mut is_prose) = (String::new(), true);
        let (events, mut inbox) = mpsc::unbounded_channel();
        // If the thread is gone, this drops `events`, which the loop below reports.
        let _ = self.jobs.send((job, events));
        loop {
            match inbox.recv().await.context("the model's thread has stopped")? {
                Event::Text(piece) => {
                    is_prose.then(|| on_prose(&piece));
                    text += &piece;
                }
                Event::CallsBegin => is_prose = false,
                Event::Done(outcome) => return Ok((text, outcome?)),
            }
        }
    }
}

fn serve(engine: &mut Engine, job: Job, mut events: Events) {
    // The engine changes only when a job succeeds, so it stays sound after a panic.
    let outcome = catch_unwind(AssertUnwindSafe(|| engine.generate(job, &mut events)));
    let _ =
        events.send(Event::Done(outcome.unwrap_or_else(|_| Err(anyhow!("generation panicked")))));
}

impl Listener for Events {
    fn text(&mut self, piece: String) {
        if !piece.is_empty() {
            let _ = self.send(Event::Text(piece));
        }
    }

    fn calls_begin(&mut self) {
        let _ = self.send(Event::CallsBegin);
    }

    fn is_gone(&self) -> bool {
        self.is_closed()
    }
}
