//! The thread that owns an engine and serves its jobs together.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::task::{Context as TaskContext, Waker};
use std::thread;

use anyhow::{Context, Result, anyhow};
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use tokio::sync::{mpsc, oneshot};

use crate::engine::{Engine, Job, Listener, Outcome};

/// Further jobs wait. More would make each reply slower, and all together no faster.
const MOST_JOBS: usize = 16;
/// Nor is a job taken on beside this many tokens, whose keys and values fill the memory.
const MOST_TOKENS: usize = 16_384;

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
        let (jobs, queue) = mpsc::unbounded_channel();
        let (report, loaded) = oneshot::channel();
        thread::Builder::new().name("typed-agent-local".into()).spawn(move || {
            // A failed send means that the caller has left, and wants no answer.
            let engine = match load() {
                Ok(engine) => engine,
                Err(error) => return drop(report.send(Err(error))),
            };
            let _ = report.send(Ok(engine.takes_tools()));
            serve(&engine, queue);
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

fn serve(engine: &Engine, mut queue: mpsc::UnboundedReceiver<(Job, Events)>) {
    let mut replies: Vec<(LocalBoxFuture<'_, ()>, Events)> = Vec::new();
    // A reply waits for nothing but the pass below, so nothing needs waking.
    let is_under_way = |reply: &mut LocalBoxFuture<'_, ()>, events: &Events| {
        let mut context = TaskContext::from_waker(Waker::noop());
        !events.is_closed() && reply.poll_unpin(&mut context).is_pending()
    };
    loop {
        replies.retain_mut(|(reply, events)| is_under_way(reply, events));
        while replies.len() < MOST_JOBS {
            let next = match replies.is_empty() {
                true => queue.blocking_recv(),
                false if engine.passes.tokens() < MOST_TOKENS => queue.try_recv().ok(),
                false => None,
            };
            let Some((job, events)) = next else { break };
            let mut reply = reply(engine, job, events.clone()).boxed_local();
            if is_under_way(&mut reply, &events) {
                replies.push((reply, events));
            }
        }
        if replies.is_empty() {
            return;
        }
        // A pass that fails or panics drops the waits of its replies, which then end in errors.
        drop(catch_unwind(AssertUnwindSafe(|| engine.pass())));
    }
}

async fn reply(engine: &Engine, job: Job, mut events: Events) {
    let outcome = AssertUnwindSafe(engine.generate(job, &mut events)).catch_unwind().await;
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
}
