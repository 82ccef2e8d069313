//! The turns of a chat.

use std::io;

use serde::Serialize;

use super::input::{Input, Line, interruption};
use super::screen::Screen;
use super::{Chat, ChatResult};
use crate::run::{Decision, PendingCall, Waiting};
use crate::{Error, ErrorKind, Event, Message, Run, RunResult, RunState, Usage};

const HELP: &str = "Ctrl-C cancels a turn, /clear forgets the conversation, /usage shows what it has spent, and Ctrl-D or /exit leaves.";

pub(super) struct Session<D, O> {
    chat: Chat<D, O>,
    usage: Usage,
    input: Input,
    screen: Screen,
}

impl<D: Send + Sync + 'static, O: Serialize + Send + 'static> Session<D, O> {
    pub fn new(chat: Chat<D, O>) -> io::Result<Self> {
        Ok(Self { chat, usage: Usage::default(), input: Input::new()?, screen: Screen::default() })
    }

    pub async fn run(mut self) -> io::Result<ChatResult> {
        let agent = &self.chat.agent;
        self.screen.notice(&format!("{} on {}. {HELP}", agent.name(), agent.model().name()))?;
        loop {
            match self.input.read("> ").await? {
                Line::Ended => break,
                Line::Interrupted => self.screen.notice(HELP)?,
                Line::Text(text) => match &*text {
                    "" => {}
                    "/exit" => break,
                    "/usage" => self.screen.usage(self.usage)?,
                    "/clear" => self.chat.history.clear(),
                    prompt => {
                        self.input.remember(prompt)?;
                        self.turn(prompt).await?;
                    }
                },
            }
        }
        self.screen.usage(self.usage)?;
        Ok(ChatResult { messages: self.chat.history, usage: self.usage })
    }

    async fn turn(&mut self, prompt: &str) -> io::Result<()> {
        let Chat { agent, deps, history } = &self.chat;
        let mut run = agent.run_with(prompt, deps.clone()).history(history.clone());
        loop {
            let error = match self.watch(run).await? {
                Ok(result) => {
                    self.keep(result.messages, result.usage);
                    return Ok(());
                }
                Err(error) => error,
            };
            let Some(mut state) =
                error.state().filter(|_| error.kind() == ErrorKind::Paused).cloned()
            else {
                return self.stop(&error);
            };
            if !self.decide_all(&mut state).await? {
                self.keep(state.to_history(), state.usage());
                return self.screen.notice("Cancelled.");
            }
            run = self.chat.agent.resume(state, self.chat.deps.clone());
        }
    }

    async fn watch(&mut self, run: Run<D, O>) -> io::Result<Result<RunResult<O>, Error>> {
        let mut events = run.cancel_on(interruption()).stream();
        loop {
            let event = match events.next().await.expect("a run ends with its result or an error") {
                Ok(event) => event,
                Err(error) => return Ok(Err(error)),
            };
            self.screen.event(&event)?;
            if let Event::Done(result) = event {
                return Ok(Ok(result));
            }
        }
    }

    fn stop(&mut self, error: &Error) -> io::Result<()> {
        if error.kind() == ErrorKind::Cancelled {
            self.keep(error.messages().to_vec(), error.usage());
            return self.screen.interrupted();
        }
        // A prompt that got no reply is forgotten: it may be the cause, and would then fail every
        // later turn.
        let has_reply = error.messages().len() > self.chat.history.len() + 1;
        let messages = if has_reply { error.messages() } else { &self.chat.history };
        self.keep(messages.to_vec(), error.usage());
        self.screen.notice(&format!("Error: {error}"))
    }

    fn keep(&mut self, messages: Vec<Message>, usage: Usage) {
        self.chat.history = messages;
        self.usage += usage;
    }

    /// Whether the user decided on every pending call, and did not cancel the turn.
    async fn decide_all(&mut self, state: &mut RunState) -> io::Result<bool> {
        for PendingCall { call, waiting, question, .. } in state.pending() {
            let (need, prompt) = match waiting {
                Waiting::Result => ("needs a result from you", "Result: "),
                Waiting::Input => ("has a question", "Answer: "),
                Waiting::Approval | Waiting::Interrupted => {
                    ("needs approval", "Allow it? [y/N, or say why not] ")
                }
            };
            self.screen.pending(&call, need)?;
            if let Some(question) = question {
                self.screen.notice(&question.text)?;
            }
            loop {
                let Line::Text(answer) = self.input.read(prompt).await? else { return Ok(false) };
                match state.decide(&call.id, decision(waiting, answer)) {
                    Ok(()) => break,
                    Err(unfit) => self.screen.notice(&unfit.to_string())?,
                }
            }
        }
        Ok(true)
    }
}

fn decision(waiting: Waiting, answer: String) -> Decision {
    match &*answer.to_lowercase() {
        _ if matches!(waiting, Waiting::Result | Waiting::Input) => Decision::Supply(answer),
        "y" | "yes" => Decision::Approve,
        "" | "n" | "no" => Decision::Deny("the user did not allow it.".into()),
        _ => Decision::Deny(answer),
    }
}
