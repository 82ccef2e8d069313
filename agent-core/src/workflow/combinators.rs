//! How the walker goes through `parallel`, `repeat`, `map` and `on`.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use futures_util::future::join_all;
use futures_util::{FutureExt, StreamExt, stream};

use super::checkpoint::StepResult;
use super::error::Stop;
use super::held::{Held, Typed};
use super::key::Key;
use super::node::{Mapping, Node};
use super::part::Part;
use super::scope::Scope;
use super::steps::step_failure;
use super::walker::{Walked, Walker, child};
use super::{Change, LoopEnd, LoopReport, State, WorkflowEvent};
use crate::agent::nesting::Pace;
use crate::lock;

const MAP: &str = "map";

impl<S: State, D: ?Sized + 'static> Walker<'_, S, D> {
    /// Every branch runs to its own end, so that one failure costs no other's work.
    pub async fn parallel(
        &self,
        branches: &[Node<S, D>],
        path: &str,
        scope: &mut Scope<S>,
    ) -> Walked {
        let mut forks: Vec<_> = branches.iter().map(|_| scope.fork()).collect();
        let walks = branches.iter().zip(&mut forks).enumerate();
        let ends = join_all(
            walks.map(|(index, (branch, fork))| self.walk(branch, child(path, index), fork)),
        )
        .await;
        let (mut exits, mut first_stop) = (false, None);
        // Their states go first, since one that shares this scope's would force a copy of it.
        let forks: Vec<_> = forks.into_iter().map(|fork| (fork.changes, fork.loops)).collect();
        for ((changes, loops), end) in forks.into_iter().zip(ends) {
            for change in changes {
                scope.apply(change, self.setters).map_err(|error| Stop { step: None, error })?;
            }
            scope.loops.extend(loops);
            match end {
                Ok(signal) => exits |= signal,
                Err(stop) => stop.note(&mut first_stop),
            }
        }
        first_stop.map_or(Ok(exits), Err)
    }

    pub async fn repeat(
        &self,
        name: &str,
        max: u32,
        body: &Node<S, D>,
        path: String,
        scope: &mut Scope<S>,
    ) -> Walked {
        let was_in_loop = std::mem::replace(&mut scope.in_loop, true);
        let (mut passes, mut end) = (0, LoopEnd::Exhausted);
        while passes < max && end == LoopEnd::Exhausted {
            passes += 1;
            if self.walk(body, format!("{path}#{passes}"), scope).await? {
                end = LoopEnd::Exited;
            }
        }
        scope.in_loop = was_in_loop;
        let report = LoopReport { name: name.to_owned(), path, passes, end };
        self.walk.emit(|| WorkflowEvent::LoopEnded(report.clone())).await;
        scope.loops.push(report);
        Ok(false)
    }

    pub async fn map(
        &self,
        mapping: &Mapping<S>,
        body: &Node<S, D>,
        path: &str,
        scope: &mut Scope<S>,
    ) -> Walked {
        let stop = |error| Stop::at(MAP, error);
        let items = (mapping.items)(&scope.state).map_err(step_failure).map_err(stop)?;
        // For an engine, an item that has not ended is still under way, and keeps its place.
        let is_stepwise = self.walk.pace != Pace::Freely;
        let free_places = &AtomicUsize::new(mapping.limit);
        // Items take turns on a few copies of the state. One each would grow with the square of the
        // list.
        let spare_states = Mutex::new(Vec::new());
        let (outer, spare) = (&scope.state, &spare_states);
        let run_item = |(index, item): (usize, Typed)| {
            let work = async move {
                let mut fork = Scope::apart(lock(spare).pop().unwrap_or_else(|| Arc::clone(outer)));
                fork.apply(Change::of([(mapping.item.name, Held::unrecorded(item))]), self.setters)
                    .map_err(stop)?;
                let walked = self.walk(body, format!("{path}[{index}]"), &mut fork).await;
                let result = walked.and_then(|_| {
                    (mapping.result)(&fork.state).map_err(step_failure).map_err(stop)
                });
                let (state, loops) = fork.rewind();
                lock(spare).push(state);
                Ok((result?, loops))
            };
            work.map(move |end: Result<_, Stop>| {
                match &end {
                    Err(stop) if !stop.is_pause() => free_places.store(0, Ordering::Relaxed),
                    Err(_) if is_stepwise => drop(free_places.fetch_sub(1, Ordering::Relaxed)),
                    _ => {}
                }
                (index, end)
            })
            .boxed()
        };
        // After a failure the items under way finish, and no new one starts.
        let waiting = items
            .into_iter()
            .enumerate()
            .take_while(|_| free_places.load(Ordering::Relaxed) > 0)
            .map(run_item);
        let at_once = if is_stepwise { 1 } else { mapping.limit };
        let mut ends =
            stream::iter(waiting).buffer_unordered(at_once).collect::<Vec<_>>().boxed().await;
        ends.sort_by_key(|(index, _)| *index);

        let (mut results, mut first_stop) = (Vec::new(), None);
        for (_, end) in ends {
            match end {
                Ok((result, loops)) => {
                    results.push(result);
                    scope.loops.extend(loops);
                }
                Err(stop) => stop.note(&mut first_stop),
            }
        }
        first_stop.map_or(Ok(()), Err)?;
        let results = (mapping.collect)(&scope.state, results);
        self.write(MAP, &mapping.into, results, path, scope).await
    }

    pub async fn part(&self, part: &Part<S, D>, path: &str, scope: &mut Scope<S>) -> Walked {
        let inside = (part.run)(self.walk, self.deps.clone(), &scope.state, child(path, 0));
        let (value, loops) = inside.await?;
        scope.loops.extend(loops);
        self.write("on", &part.key, value, path, scope).await
    }

    async fn write(
        &self,
        author: &str,
        key: &Key<S>,
        value: Typed,
        path: &str,
        scope: &mut Scope<S>,
    ) -> Walked {
        let work = async {
            let change = Change::of([(key.name, key.hold(value))]);
            Ok(Some(StepResult { change, ..StepResult::default() }))
        };
        self.once(author, path, scope, work).await
    }
}
