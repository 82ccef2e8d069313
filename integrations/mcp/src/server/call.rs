//! Runs a tool for a client, through its approval and its questions.

use rmcp::ErrorData;
use rmcp::model::{
    ClientCapabilities, ElicitRequest, ElicitResult, ElicitationAction, ElicitationCapability,
    InputRequest, InputRequiredResult, InputResponses, ProtocolVersion, SealOptions,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use typed_agent::run::Question;
use typed_agent::{Tool, ToolError, ToolOutput};

use super::form::Form;
use super::handler::{Context, Handler};
use super::progress::Progress;
use crate::{ANSWER_TIMEOUT, extension, id, numbers};

pub(super) const NOT_APPROVED: &str =
    "The call needs an approval that this server did not give, so it was not made.";
const NOT_ANSWERED: &str = "The call was not finished, since its question got no answer";
const STALE_STATE: &str = "The call was not finished: its `requestState` is not for this call, or the server has started again since it asked.";
/// A client that answers by itself could otherwise keep a request open for ever.
const MOST_QUESTIONS: usize = 100;

pub(super) struct Call<'a, D> {
    /// `tool`, `prompt` or `resource`.
    pub kind: &'static str,
    pub tool: &'a Tool<D>,
    pub arguments: String,
    pub state: Option<String>,
    pub replies: Option<InputResponses>,
}

pub(super) enum Outcome {
    Ended(Result<ToolOutput, ToolError>),
    Asked(InputRequiredResult),
}

/// What the client keeps of a call between its requests. It holds no approval, since a client can
/// send it any number of times.
#[derive(Serialize, Deserialize)]
struct State {
    id: String,
    answers: Vec<(String, Value)>,
    /// The text of the question that the client was last sent.
    asked: Option<String>,
}

impl<D: Send + Sync + 'static> Handler<D> {
    pub async fn run(
        &self,
        mut call: Call<'_, D>,
        context: &Context,
    ) -> Result<Outcome, ErrorData> {
        let name = call.tool.spec().name();
        let subject = id::digest(&[call.kind, name, &call.arguments]);
        let mut state = self.state(&call, &subject, context)?;
        let (mut progress, mut is_approved) = (Progress::new(), false);
        for _ in 0..=MOST_QUESTIONS {
            let mut ctx = self.server.context().for_call(&state.id, progress.listener());
            for (question, answer) in &state.answers {
                ctx = ctx.answered(question, answer.clone());
            }
            let ctx = if is_approved { ctx.approved() } else { ctx };
            let result = progress.during(context, call.tool.run(ctx, &call.arguments)).await;
            let error = result.as_ref().err();
            if error.is_some_and(ToolError::awaits_approval)
                && !is_approved
                && self.approves(name, &call.arguments).await
            {
                is_approved = true;
                continue;
            }
            let Some(question) = error.and_then(ToolError::question) else {
                return Ok(Outcome::Ended(result));
            };
            state.answers.extend(question.notes.clone());
            let heard = if has_sessions(context) {
                ask_now(question.clone(), context).await
            } else {
                // An answer counts only for the words that the person saw.
                let is_same = state.asked.as_ref().is_none_or(|asked| *asked == question.text);
                read_reply(question.clone(), call.replies.take().filter(|_| is_same))
            };
            match heard {
                Heard::Answer(answer) => state.answers.push((question.text.clone(), answer)),
                Heard::Refusal(why) => return Ok(unanswered(why)),
                Heard::Nothing(question) => {
                    return self.ask_later(&question, state, &subject, context);
                }
            }
        }
        Ok(unanswered(&format!("it passed the limit of {MOST_QUESTIONS} questions")))
    }

    fn state(
        &self,
        call: &Call<'_, D>,
        subject: &str,
        context: &Context,
    ) -> Result<State, ErrorData> {
        if let Some(sealed) = &call.state {
            let state = self.seal.open_json_with(sealed, subject.as_bytes());
            return state.map_err(|_| ErrorData::invalid_params(STALE_STATE, None));
        }
        let key = context.meta.get(extension::IDEMPOTENCY_KEY).and_then(Value::as_str);
        let id = key.map_or_else(id::unique, |key| id::digest(&[call.tool.spec().name(), key]));
        Ok(State { id, answers: Vec::new(), asked: None })
    }

    async fn approves(&self, name: &str, arguments: &str) -> bool {
        match (&self.server.approver, numbers::read_unrounded(arguments)) {
            (Some(approve), Ok(arguments)) => approve(name.to_owned(), arguments).await,
            _ => false,
        }
    }

    /// Ends the request with the question. The client sends another with the answer.
    fn ask_later(
        &self,
        question: &Question,
        state: State,
        subject: &str,
        context: &Context,
    ) -> Result<Outcome, ErrorData> {
        if !can_ask(context) {
            let mut required = ClientCapabilities::default();
            required.elicitation = Some(ElicitationCapability::new());
            return Err(ErrorData::missing_required_client_capability(required));
        }
        let state = State { asked: Some(question.text.clone()), ..state };
        let options = SealOptions::new().associated_data(subject.as_bytes());
        let sealed = self.seal.seal_json_with(&state, &options);
        let sealed = sealed
            .map_err(|error| ErrorData::internal_error(self.report("Asking", &error), None))?;
        let form = Form::new(question);
        let request = InputRequest::Elicitation(ElicitRequest::new(form.request()));
        Ok(Outcome::Asked(InputRequiredResult::new(
            Some([(form.key(), request)].into()),
            Some(sealed),
        )))
    }

    /// The protocol's error for a prompt or a resource, which have no error results.
    pub fn protocol_error(&self, what: &str, error: ToolError) -> ErrorData {
        let refusal = error.awaits_approval().then_some(NOT_APPROVED);
        match error.failure_message().or(error.retry_message()).or(refusal) {
            Some(message) => ErrorData::invalid_params(message.to_owned(), None),
            None => ErrorData::internal_error(self.report(what, &*error), None),
        }
    }
}

enum Heard {
    Answer(Value),
    Refusal(&'static str),
    /// The question stands, perhaps with what was wrong with the last answer.
    Nothing(Question),
}

fn unanswered(why: &str) -> Outcome {
    Outcome::Ended(Err(ToolError::failed(format!("{NOT_ANSWERED}: {why}."))))
}

fn has_sessions(context: &Context) -> bool {
    context.protocol_version().is_none_or(|version| version < ProtocolVersion::V_2026_07_28)
}

fn can_ask(context: &Context) -> bool {
    let elicitation = context.client_capabilities().and_then(|client| client.elicitation);
    elicitation.is_some_and(|elicitation| elicitation.supports_form())
}

fn read_reply(question: Question, replies: Option<InputResponses>) -> Heard {
    let reply = replies.and_then(|mut replies| replies.remove(&Form::new(&question).key()));
    match reply.and_then(|reply| serde_json::from_value(reply).ok()) {
        Some(reply) => hear(question, reply),
        None => Heard::Nothing(question),
    }
}

/// Before protocol 2026-07-28, a question is a request of the server's inside the open call.
async fn ask_now(mut question: Question, context: &Context) -> Heard {
    const MOST_TRIES: usize = 5;
    if !can_ask(context) {
        return Heard::Refusal("this client cannot ask its user");
    }
    for _ in 0..MOST_TRIES {
        let request = Form::new(&question).request();
        let reply =
            context.peer.create_elicitation_with_timeout(request, Some(ANSWER_TIMEOUT)).await;
        let Ok(reply) = reply else {
            return Heard::Refusal("the client failed to ask, or took over an hour");
        };
        match hear(question, reply) {
            Heard::Nothing(again) => question = again,
            heard => return heard,
        }
    }
    Heard::Refusal("five answers in a row did not fit it")
}

fn hear(mut question: Question, reply: ElicitResult) -> Heard {
    if reply.action != ElicitationAction::Accept {
        return Heard::Refusal("the user declined");
    }
    match question.check(&Form::new(&question).answer(reply)) {
        Ok(answer) => Heard::Answer(answer),
        Err(problem) => {
            question.problem = Some(problem);
            Heard::Nothing(question)
        }
    }
}
