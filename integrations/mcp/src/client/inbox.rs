//! Brings what a server sends during a call, progress and questions, to that call alone.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use rmcp::model::{
    ClientCapabilities, ClientConfig, ElicitRequestParams, ElicitResult, ElicitationAction,
    ElicitationCapability, FormElicitationCapability, Implementation, ProgressNotificationParam,
    ProgressToken, ProtocolVersion, RequestId,
};
use rmcp::service::{InboundStreamOrigin, NotificationContext, RequestContext};
use rmcp::{ClientHandler, ErrorData, RoleClient};
use tokio::sync::{RwLock, mpsc, oneshot};

use super::lock;
use super::question::Question;
use crate::extension;

/// How many reports wait for a call that is not being read. Later ones are dropped.
const MOST_WAITING: usize = 256;

pub(super) enum Mail {
    Progress(ProgressNotificationParam),
    Question(Question, oneshot::Sender<ElicitResult>),
}

#[derive(Clone)]
pub(super) struct Inbox {
    allows_questions: bool,
    calls: Arc<Mutex<HashMap<RequestId, Call>>>,
    /// rmcp gives a call's id only once it is sent. This is shared from then until the call is in
    /// `calls`, so that early mail waits for it.
    pub sending: Arc<RwLock<()>>,
}

struct Call {
    token: ProgressToken,
    mail: mpsc::Sender<Mail>,
    /// Alive while the server waits for an answer in this call.
    question: std::sync::Weak<()>,
}

impl Inbox {
    pub fn new(allows_questions: bool) -> Self {
        Self { allows_questions, calls: Arc::default(), sending: Arc::default() }
    }

    pub fn open(&self, id: RequestId, token: ProgressToken) -> mpsc::Receiver<Mail> {
        let (mail, receiver) = mpsc::channel(MOST_WAITING);
        lock(&self.calls).insert(id, Call { token, mail, question: Default::default() });
        receiver
    }

    pub fn close(&self, id: &RequestId) {
        lock(&self.calls).remove(id);
    }

    /// Over HTTP a question comes on its call's stream. Over stdio nothing names the call, so it
    /// must be the only one at work: a guess could put one person's question to another.
    fn asker(
        &self,
        origin: Option<&InboundStreamOrigin>,
        question: &Arc<()>,
    ) -> Option<mpsc::Sender<Mail>> {
        let mut calls = lock(&self.calls);
        let mut candidates = calls.iter_mut().filter(|(id, call)| match origin {
            Some(InboundStreamOrigin::OutboundRequest(asker)) => asker == *id,
            _ => call.question.strong_count() == 0,
        });
        let (Some((_, call)), None) = (candidates.next(), candidates.next()) else { return None };
        call.question = Arc::downgrade(question);
        Some(call.mail.clone())
    }
}

impl ClientHandler for Inbox {
    fn get_info(&self) -> ClientConfig {
        let mut capabilities = ClientCapabilities::default();
        capabilities.elicitation = self
            .allows_questions
            .then(|| ElicitationCapability::new().with_form(FormElicitationCapability::default()));
        let identity = Implementation::new("typed-agent", env!("CARGO_PKG_VERSION"));
        ClientConfig::new(capabilities, identity)
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    async fn on_progress(
        &self,
        progress: ProgressNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        let find = || {
            let calls = lock(&self.calls);
            let call = calls.values().find(|call| call.token == progress.progress_token);
            call.map(|call| call.mail.clone())
        };
        if find().is_none() {
            drop(self.sending.write().await);
        }
        if let Some(mail) = find() {
            _ = mail.try_send(Mail::Progress(progress));
        }
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        context: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        drop(self.sending.write().await);
        let question = Question::new(request, context.meta.get(extension::ANSWER_SCHEMA));
        let is_open = Arc::new(());
        let asker = self.asker(context.extensions.get(), &is_open);
        let (Some(question), Some(asker)) = (question, asker) else {
            let reason = "The client cannot tell which call this question belongs to.";
            return Err(ErrorData::invalid_request(reason, None));
        };
        let (reply, answer) = oneshot::channel();
        let asking = async {
            asker.send(Mail::Question(question, reply)).await.ok()?;
            answer.await.ok()
        };
        let answer = context.ct.run_until_cancelled(asking).await.flatten();
        Ok(answer.unwrap_or_else(|| ElicitResult::new(ElicitationAction::Cancel)))
    }
}
