//! Sends a tool's progress to a client that asked for it.

use rmcp::model::ProgressNotificationParam;
use tokio::sync::mpsc;

use super::handler::Context;

/// How many reports wait for a slow client. Later ones are dropped.
const MOST_WAITING: usize = 256;

pub(super) struct Progress {
    sender: mpsc::Sender<String>,
    reports: mpsc::Receiver<String>,
    sent: u32,
}

impl Progress {
    pub fn new() -> Self {
        let (sender, reports) = mpsc::channel(MOST_WAITING);
        Self { sender, reports, sent: 0 }
    }

    pub fn listener(&self) -> impl Fn(String) + Send + Sync + use<> {
        let sender = self.sender.clone();
        move |report| _ = sender.try_send(report)
    }

    /// Sends what `work` reports, ahead of its result.
    pub async fn during<T>(&mut self, context: &Context, work: impl Future<Output = T>) -> T {
        let Some(token) = context.meta.get_progress_token() else { return work.await };
        let (ended, mut has_ended) = tokio::sync::oneshot::channel::<()>();
        let work = async {
            let _ended = ended;
            work.await
        };
        let forward = async {
            // A thread that has timed out may go on reporting, so the end takes only what waits.
            let mut left = None;
            while left != Some(0) {
                tokio::select! {
                    _ = &mut has_ended, if left.is_none() => left = Some(self.reports.len()),
                    Some(report) = self.reports.recv() => {
                        left = left.map(|left| left - 1);
                        self.sent = self.sent.saturating_add(1);
                        let mut progress = ProgressNotificationParam::new(token.clone(), self.sent.into());
                        progress.message = Some(report);
                        _ = context.peer.notify_progress(progress).await;
                    }
                }
            }
        };
        tokio::join!(work, forward).0
    }
}
