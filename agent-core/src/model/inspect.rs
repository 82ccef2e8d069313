//! Lets a debugger see the requests of the runs inside a future.

use super::Request;

tokio::task_local! {
    static INSPECTED: ();
}

/// Has each stream that `work` polls also report its requests, as
/// [`Event::Request`](crate::Event::Request) and [`Event::RequestBody`](crate::Event::RequestBody).
/// That includes sub-agents and the agents of a workflow, but no task that `work` spawns.
///
/// The events hold the instructions, so they are not for an application's users.
pub fn inspect<F: Future>(work: F) -> impl Future<Output = F::Output> {
    INSPECTED.scope((), work)
}

pub(crate) fn is_inspected() -> bool {
    INSPECTED.try_with(|()| ()).is_ok()
}

type Report = Box<dyn Fn(String) + Send>;

/// Takes the bodies that are sent for a run. It is in the run's memory, which layers pass on.
#[derive(Default)]
pub(crate) struct BodyWatcher(pub Option<Report>);

impl Request<'_> {
    pub(crate) fn report_body(&self, body: &[u8]) {
        let Some(memory) = self.memory().filter(|_| is_inspected()) else { return };
        memory.with(|BodyWatcher(watcher)| {
            if let Some(report) = watcher {
                report(String::from_utf8_lossy(body).into_owned());
            }
        });
    }
}
