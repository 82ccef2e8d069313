//! Streams a constrained reply as the call or the text that it stands for.

use std::sync::Mutex;
use std::task::{Context, Poll};

use super::menu::{ARGUMENTS, Ending, FUNCTION, Menu, TEXT};
use crate::lock;
use crate::model::{Delta, Sink};
use crate::output::OUTPUT_TOOL;
use crate::preview::{Grow, Scanner, Step};

pub(super) struct Relay<'a> {
    sink: &'a dyn Sink,
    menu: &'a Menu,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    reply: String,
    scanner: Scanner,
    call: Call,
    /// How much of the reply has been passed on, once its arguments have begun.
    sent: Option<usize>,
}

#[derive(Default)]
struct Call {
    name: String,
    arguments: Arguments,
}

#[derive(Default)]
struct Arguments {
    unsent_text: String,
}

impl Grow for Call {
    fn child(&mut self, step: Step<'_>) -> Option<&mut dyn Grow> {
        match step {
            Step::Key(FUNCTION) => Some(&mut self.name),
            Step::Key(ARGUMENTS) => Some(&mut self.arguments),
            _ => None,
        }
    }
}

impl Grow for Arguments {
    fn child(&mut self, step: Step<'_>) -> Option<&mut dyn Grow> {
        matches!(step, Step::Key(TEXT)).then_some(&mut self.unsent_text)
    }
}

impl<'a> Relay<'a> {
    pub fn new(sink: &'a dyn Sink, menu: &'a Menu) -> Self {
        Self { sink, menu, progress: Mutex::default() }
    }

    /// Passes on the closing brackets that were held back, but for the call's own.
    pub fn finish(&self) {
        let Progress { reply, call, sent, .. } = &*lock(&self.progress);
        if let Some(rest) = sent.and_then(|sent| reply[sent..].trim_end().strip_suffix('}')) {
            self.forward(&call.name, rest.trim_end());
        }
    }

    fn forward(&self, name: &str, json: &str) {
        match self.menu.ending {
            Ending::Text if name == OUTPUT_TOOL => {}
            Ending::Json if name == OUTPUT_TOOL => self.sink.send(Delta::Text(json)),
            _ => self.sink.send(Delta::Arguments { call: 0, name, json }),
        }
    }

    fn more(&self, more: &str) {
        let Progress { reply, scanner, call, sent } = &mut *lock(&self.progress);
        let before = reply.len();
        *reply += more;
        scanner.read(reply, call);
        let text = std::mem::take(&mut call.arguments.unsent_text);
        if self.menu.ending == Ending::Text && call.name == OUTPUT_TOOL {
            self.sink.send(Delta::Text(&text));
        }
        if sent.is_none() && !call.name.is_empty() {
            // No name holds a brace, so the second one opens the arguments.
            let first = reply.find('{').unwrap_or_default();
            *sent = more.match_indices('{').map(|(at, _)| before + at).find(|at| *at > first);
        }
        let certain = more.trim_end_matches(|c: char| c == '}' || c.is_whitespace());
        if let Some(sent) = sent.as_mut().filter(|_| !certain.is_empty()) {
            self.forward(&call.name, &reply[*sent..before + certain.len()]);
            *sent = before + certain.len();
        }
    }
}

impl Sink for Relay<'_> {
    fn send(&self, delta: Delta<'_>) {
        match (delta, self.menu.only_output()) {
            (Delta::Text(json), Some(output)) if self.menu.ending == Ending::Call => self.forward(output.name(), json),
            (Delta::Text(more), None) => self.more(more),
            (Delta::Restart, _) => {
                *lock(&self.progress) = Progress::default();
                self.sink.send(delta);
            }
            _ => self.sink.send(delta),
        }
    }

    fn poll_ready(&self, context: &mut Context<'_>) -> Poll<()> {
        self.sink.poll_ready(context)
    }
}
