//! One agent over many inputs.

use std::collections::HashMap;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_util::future::BoxFuture;
use futures_util::stream::{self, BoxStream, Fuse};
use futures_util::{Stream, StreamExt};
use tokio::task::{Id, JoinSet};
use tracing::Instrument;

use super::{Agent, NoDeps, Run, RunResult};
use crate::model::RateLimit;
use crate::{Error, ErrorKind, Prompt, Usage};

const DEFAULT_CONCURRENCY: usize = 8;

type Ended<O> = Result<RunResult<O>, Error>;
type Start<'a, I, O> = Box<dyn FnMut(&I) -> BoxFuture<'static, Ended<O>> + Send + 'a>;

/// Runs over many inputs, a few at a time. It is a stream with one item for each input, in the order
/// in which the runs end.
///
/// An input is taken only when there is room for its run, and a failure ends only that run. Each
/// run is a tokio task, and dropping the batch cancels them.
///
/// ```
/// # use typed_agent::{Agent, model::RateLimit, testing::AutoModel};
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), typed_agent::Error> {
/// # let agent: Agent = Agent::builder().model(AutoModel::new()).build()?;
/// let limit = RateLimit::per_minute().requests(500);
/// let mut batch = agent.run_many(["One", "Two"]).concurrency(16).rate_limit(&limit);
/// while let Some(item) = batch.next().await {
///     println!("{}: {} ({})", item.input, item.result?.output, batch.progress());
/// }
/// # Ok(()) }
/// ```
#[must_use = "a batch does nothing until it is polled"]
pub struct Batch<'a, I, O = String> {
    inputs: Fuse<BoxStream<'a, I>>,
    start: Start<'a, I, O>,
    concurrency: usize,
    rate_limit: Option<RateLimit>,
    tasks: JoinSet<Ended<O>>,
    /// The inputs of those tasks, each with its index.
    running: HashMap<Id, (usize, I)>,
    progress: BatchProgress,
}

/// An input, and how its run ended.
#[derive(Debug)]
#[non_exhaustive]
pub struct BatchItem<I, O = String> {
    /// The input's position, from 0.
    pub index: usize,
    /// The input.
    pub input: I,
    /// What awaiting its run gave.
    pub result: Result<RunResult<O>, Error>,
}

/// How far a [`Batch`] has come. It shows as `12 of 100 done, 1 failed`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct BatchProgress {
    /// The items given so far.
    pub done: usize,
    /// Those of them that are errors or pauses.
    pub failed: usize,
    /// The number of inputs, if their source tells it.
    pub total: Option<usize>,
    /// What the runs of those items spent.
    pub usage: Usage,
}

/// A collection, an iterator or a stream of `I`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is no source of inputs",
    label = "give a collection, an iterator or a `Stream` that is `Send`"
)]
pub trait Inputs<'a, I, Kind> {
    #[doc(hidden)]
    fn into_stream(self) -> BoxStream<'a, I>;
}

#[diagnostic::do_not_recommend]
impl<'a, S: Stream + Send + 'a> Inputs<'a, S::Item, ()> for S {
    fn into_stream(self) -> BoxStream<'a, S::Item> {
        self.boxed()
    }
}

#[diagnostic::do_not_recommend]
impl<'a, C: IntoIterator<IntoIter: Send + 'a>> Inputs<'a, C::Item, fn()> for C {
    fn into_stream(self) -> BoxStream<'a, C::Item> {
        stream::iter(self).boxed()
    }
}

impl<D: NoDeps + Send + Sync + 'static, O: Send + 'static> Agent<D, O> {
    /// Prepares a run for each prompt. For deps or other options, use [`Batch::new`].
    pub fn run_many<'a, I: Clone + Into<Prompt>, Kind>(
        &self,
        prompts: impl Inputs<'a, I, Kind>,
    ) -> Batch<'a, I, O> {
        let agent = self.clone();
        Batch::new(prompts, move |prompt| agent.run(prompt.clone()))
    }
}

impl<'a, I, O: Send + 'static> Batch<'a, I, O> {
    /// Prepares the run that `run` makes for each input.
    pub fn new<D, Kind>(
        inputs: impl Inputs<'a, I, Kind>,
        mut run: impl FnMut(&I) -> Run<D, O> + Send + 'a,
    ) -> Self {
        let inputs = inputs.into_stream();
        let (least, most) = inputs.size_hint();
        Self {
            inputs: inputs.fuse(),
            start: Box::new(move |input| run(input).into_future()),
            concurrency: DEFAULT_CONCURRENCY,
            rate_limit: None,
            tasks: JoinSet::new(),
            running: HashMap::new(),
            progress: BatchProgress {
                total: most.filter(|most| *most == least),
                ..BatchProgress::default()
            },
        }
    }

    /// The most runs at once: 8 by default, and at least one.
    pub fn concurrency(self, runs: usize) -> Self {
        Self { concurrency: runs.max(1), ..self }
    }

    /// Puts all the requests of the runs under this limit, also those of their sub-agents.
    pub fn rate_limit(self, limit: &RateLimit) -> Self {
        Self { rate_limit: Some(limit.clone()), ..self }
    }

    /// The next item, with no need to import a stream trait.
    pub async fn next(&mut self) -> Option<BatchItem<I, O>> {
        StreamExt::next(self).await
    }

    /// All the items in the order of the inputs, which are all in memory then.
    pub async fn all(self) -> Vec<BatchItem<I, O>> {
        let mut items: Vec<_> = self.collect().await;
        items.sort_by_key(|item| item.index);
        items
    }

    /// The count so far.
    pub fn progress(&self) -> BatchProgress {
        self.progress
    }

    fn spawn(&mut self, input: I) {
        let mut run = (self.start)(&input);
        // A batch inside a tool of another batch's run stays under that one's limit.
        let limits = Vec::from_iter(self.rate_limit.iter().cloned().chain(RateLimit::of_task()));
        if !limits.is_empty() {
            run = Box::pin(RateLimit::over(limits, run));
        }
        let index = self.progress.done + self.running.len();
        let task = self.tasks.spawn(run.in_current_span());
        self.running.insert(task.id(), (index, input));
    }
}

// No input is ever pinned.
impl<I, O> Unpin for Batch<'_, I, O> {}

impl<I, O: Send + 'static> Stream for Batch<'_, I, O> {
    type Item = BatchItem<I, O>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        while self.running.len() < self.concurrency
            && let Poll::Ready(Some(input)) = self.inputs.poll_next_unpin(context)
        {
            self.spawn(input);
        }
        let (task, result) = match ready!(self.tasks.poll_join_next_with_id(context)) {
            Some(Ok(ended)) => ended,
            Some(Err(lost)) => {
                (lost.id(), Err(Error::new(ErrorKind::Callback, format!("the run's {lost}"))))
            }
            None if self.inputs.is_done() => return Poll::Ready(None),
            None => return Poll::Pending,
        };
        let (index, input) = self.running.remove(&task).expect("each task has its input");
        self.progress.done += 1;
        self.progress.failed += usize::from(result.is_err());
        self.progress.usage += result.as_ref().map_or_else(Error::usage, |run| run.usage);
        Poll::Ready(Some(BatchItem { index, input, result }))
    }
}

impl std::fmt::Display for BatchProgress {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let total = self.total.map(|total| format!(" of {total}")).unwrap_or_default();
        write!(f, "{}{total} done, {} failed", self.done, self.failed)
    }
}

impl<I, O> std::fmt::Debug for Batch<'_, I, O> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Batch").field("progress", &self.progress).finish_non_exhaustive()
    }
}
