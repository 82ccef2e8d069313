//! One open `tools/call` request, which before protocol 2026-07-28 stays open through a question.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use rmcp::model::{
    CallToolRequest, CallToolRequestParams, CallToolResult, CancelledNotificationParam,
    ElicitResult, InputResponses, ProgressNotificationParam, RequestId, ServerResult,
};
use rmcp::service::PeerRequestOptions;
use rmcp::{Peer, RoleClient, ServiceError};
use tokio::runtime::Handle;
use tokio::sync::{mpsc, oneshot};
use tokio_util::task::AbortOnDropHandle;
use typed_agent::RunContext;

use super::endpoint::Service;
use super::inbox::{Inbox, Mail};
use super::lock;
use super::question::{Continuation, Round};
use crate::ANSWER_TIMEOUT;

pub(super) enum Step {
    Ended(CallToolResult),
    /// The server refused the arguments.
    Rejected(String),
    Asked(Round),
}

pub(super) struct Exchange {
    mail: mpsc::Receiver<Mail>,
    response: AbortOnDropHandle<Result<ServerResult, ServiceError>>,
    progress: f64,
}

/// Takes the call out of the inbox, and cancels it unless it has ended.
struct Guard {
    id: RequestId,
    inbox: Inbox,
    unfinished: Option<Peer<RoleClient>>,
}

impl Drop for Guard {
    fn drop(&mut self) {
        self.inbox.close(&self.id);
        if let (Some(peer), Ok(runtime)) = (self.unfinished.take(), Handle::try_current()) {
            let cancelled = CancelledNotificationParam::new(Some(self.id.clone()), None);
            runtime.spawn(async move { peer.notify_cancelled(cancelled).await });
        }
    }
}

impl Exchange {
    pub async fn start(
        service: &Service,
        request: CallToolRequestParams,
    ) -> Result<Self, ServiceError> {
        let (peer, inbox) = (service.peer().clone(), service.service().clone());
        // In a task, so that a run which waits for its reader holds up no other call's mail.
        let starting = async move {
            let _sending = inbox.sending.clone().read_owned().await;
            let request = CallToolRequest::new(request).into();
            let sent = peer.send_request_with_option(request, PeerRequestOptions::no_options());
            let sent = sent.await?;
            let mail = inbox.open(sent.id.clone(), sent.progress_token.clone());
            let guard = Guard { id: sent.id.clone(), inbox, unfinished: Some(peer) };
            let response = AbortOnDropHandle::new(tokio::spawn(async move {
                let mut guard = guard;
                let response = sent.await_response().await;
                guard.unfinished.take();
                response
            }));
            Ok(Self { mail, response, progress: f64::NEG_INFINITY })
        };
        super::detached(starting).await.unwrap_or(Err(ServiceError::TransportClosed))
    }

    /// Passes progress on, until the request ends or the server asks something.
    pub async fn next(
        mut self,
        ctx: &RunContext,
        parked: &Arc<Parked>,
    ) -> Result<Step, ServiceError> {
        loop {
            tokio::select! {
                biased;
                Some(mail) = self.mail.recv() => match mail {
                    Mail::Progress(report) => self.report(ctx, report),
                    Mail::Question(question, reply) => {
                        let continuation = Continuation::Parked(parked.park(self, reply));
                        let questions = [(String::new(), question)].into();
                        return Ok(Step::Asked(Round { questions, continuation }));
                    }
                },
                response = &mut self.response => {
                    return step(response.unwrap_or(Err(ServiceError::TransportClosed))?);
                }
            }
        }
    }

    fn report(&mut self, ctx: &RunContext, report: ProgressNotificationParam) {
        let ProgressNotificationParam { progress, total, message, .. } = report;
        // rmcp delivers each report in a task of its own, so a later one can come first.
        if progress < self.progress {
            return;
        }
        self.progress = progress;
        ctx.progress(match (message, total) {
            (Some(message), Some(total)) => format!("{message} ({progress}/{total})"),
            (Some(message), None) => message,
            (None, Some(total)) => format!("{progress}/{total}"),
            (None, None) => progress.to_string(),
        });
    }
}

fn step(result: ServerResult) -> Result<Step, ServiceError> {
    let is_bare = |json: &serde_json::Value| {
        json.as_object().is_some_and(|fields| fields.keys().all(|key| key == "_meta"))
    };
    match result {
        ServerResult::CallToolResult(result) => Ok(Step::Ended(result)),
        ServerResult::InputRequiredResult(result) => Round::new(result).map(Step::Asked),
        // What rmcp takes a result for if it has no `content`.
        ServerResult::EmptyResult(_) | ServerResult::TaskAckResult(_) => {
            Ok(Step::Ended(CallToolResult::default()))
        }
        ServerResult::CustomResult(result) if is_bare(&result.0) => {
            Ok(Step::Ended(CallToolResult::default()))
        }
        _ => Err(ServiceError::UnexpectedResponse),
    }
}

/// The requests that stay open while their runs are paused.
#[derive(Default)]
pub(super) struct Parked(Mutex<HashMap<String, Waiter>>);

struct Waiter {
    exchange: Exchange,
    reply: oneshot::Sender<ElicitResult>,
    _expiry: AbortOnDropHandle<()>,
}

impl Parked {
    fn park(self: &Arc<Self>, exchange: Exchange, reply: oneshot::Sender<ElicitResult>) -> String {
        // Unique among processes too, since the pause may be resumed in another.
        let id = crate::id::unique();
        let (parked, expired) = (Arc::downgrade(self), id.clone());
        // A call that is denied or forgotten never comes back for it.
        let _expiry = AbortOnDropHandle::new(tokio::spawn(async move {
            tokio::time::sleep(ANSWER_TIMEOUT).await;
            parked.upgrade().map(|parked| lock(&parked.0).remove(&expired));
        }));
        lock(&self.0).insert(id.clone(), Waiter { exchange, reply, _expiry });
        id
    }

    /// `None` if the request is no longer open.
    pub fn answer(&self, id: &str, mut answers: InputResponses) -> Option<Exchange> {
        let Waiter { exchange, reply, .. } = lock(&self.0).remove(id)?;
        // If the server has stopped waiting, its result says so.
        _ = reply.send(serde_json::from_value(answers.pop_first()?.1).ok()?);
        Some(exchange)
    }
}
