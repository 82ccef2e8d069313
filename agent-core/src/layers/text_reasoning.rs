//! Reasoning that a server left in a model's text.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll};

use crate::decode::reasoning::{REASONING_TAGS, without_leading_blanks};
use crate::message::text_of;
use crate::model::{Delta, Profile, Request, Response, Sink};
use crate::{AnyModel, Error, Message, Model, Part, lock};

/// Plain words, which users also ask for in an answer.
const COMMON_TAGS: [&str; 3] = ["<thinking>", "<reasoning>", "<thought>"];
/// What some families put before and after the answer itself.
const ANSWER_OPENINGS: [&str; 4] = [
    "<|start|>assistant<|channel|>final<|message|>",
    "<|channel|>final<|message|>",
    "<|START_RESPONSE|>",
    "<|begin_of_solution|>",
];
const ANSWER_CLOSINGS: [&str; 3] = ["<|return|>", "<|END_RESPONSE|>", "<|end_of_solution|>"];

/// Sets apart the reasoning that an open model wrote between tags, where its server left it in the
/// answer.
///
/// Servers of open models have this layer already. Wrap a model of your own in it if it writes such
/// tags.
///
/// ```
/// use typed_agent::model::{Response, TextReasoning};
/// use typed_agent::{Agent, testing::ScriptedModel};
///
/// let model = TextReasoning::new(ScriptedModel::new([Response::text("<think>Six sevens.</think>42")]))?;
/// let agent: Agent = Agent::builder().model(model).build()?;
/// assert_eq!(agent.run("6 × 7?").blocking()?.output, "42");
/// # Ok::<(), typed_agent::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct TextReasoning(AnyModel);

impl TextReasoning {
    /// Fails if the model is a string that names no usable model.
    pub fn new(model: impl Into<AnyModel>) -> Result<Self, Error> {
        let model = model.into();
        model.profile().map(|_| Self(model))
    }
}

impl Model for TextReasoning {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn profile(&self) -> Profile {
        self.0.profile().unwrap_or_default()
    }

    async fn request(&self, request: Request<'_>) -> Result<Response, Error> {
        let filter = request.sink().map(|sink| Filter::new(sink, request));
        let mut response = self
            .0
            .request(filter.as_ref().map_or(request, |filter| request.with_sink(filter)))
            .await?;
        let is_shown_wrongly = split(&mut response, &request);
        if let Some(filter) = filter {
            filter.finish(&response, is_shown_wrongly);
        }
        Ok(response)
    }
}

/// Moves reasoning into a part of its own. Returns whether that took more than a stream could know
/// in time.
fn split(response: &mut Response, request: &Request<'_>) -> bool {
    let text = text_of(&response.parts);
    if !['<', '[', '◁'].iter().any(|start| text.contains(*start)) {
        return false;
    }
    let (mut reasoning, mut answer) = (String::new(), String::new());
    let mut splitter = Splitter::default();
    let mut collect = |delta: Delta<'_>| match delta {
        Delta::Thinking(more) => reasoning += more,
        Delta::Text(more) => answer += more,
        _ => {}
    };
    splitter.push(&text, request, &mut collect);
    splitter.flush(&mut collect);
    let streamed = answer.len();
    // A model reasons once. If that has been set apart already, a closing tag is a part of the
    // answer.
    let has_reasoned =
        splitter.has_seen_block || response.parts.iter().any(|part| part.as_thinking() > Some(""));
    if let Some((before, after)) = unopened_block(&answer, request).filter(|_| !has_reasoned) {
        (reasoning, answer) = (before.to_owned(), after.to_owned());
    }
    if let Some(bare) =
        ANSWER_CLOSINGS.iter().find_map(|closing| answer.trim_end().strip_suffix(closing))
    {
        answer.truncate(bare.len());
    }
    let is_late = answer.len() != streamed;
    if answer != text {
        let place =
            response.parts.iter().position(|part| part.as_text().is_some()).unwrap_or_default();
        let thinking = (!reasoning.is_empty()).then(|| Part::thinking(reasoning));
        response.parts.retain(|part| part.as_text().is_none());
        response.parts.splice(
            place..place,
            thinking.into_iter().chain((!answer.is_empty()).then(|| Part::text(answer))),
        );
    }
    is_late
}

/// Some templates open the block in the prompt. This gives the reasoning and the answer around its
/// closing tag.
fn unopened_block<'a>(text: &'a str, request: &Request<'_>) -> Option<(&'a str, &'a str)> {
    // In JSON or in a call the tag may be data, and the decoder knows where strings are.
    let is_data = text.trim_start().starts_with(['{', '[', '`', '<']);
    REASONING_TAGS.iter().filter(|_| !is_data).find_map(|(open, close)| {
        let (before, after) =
            text.split_once(close).filter(|(before, _)| !before.contains(open))?;
        let is_alone = before.ends_with('\n')
            && after.starts_with('\n')
            && before.matches("```").count() % 2 == 0;
        let is_a_word = before.ends_with(['`', '"', '\'', '(', '[', '*', '“', '‘'])
            || before.matches("```").count() % 2 == 1
            || (before.ends_with(' ') && !after.starts_with('\n'));
        let ends_reasoning =
            is_alone || !(is_a_word || after.trim().is_empty() || is_mentioned(close, request));
        (ends_reasoning && !is_copied(before, close, request)).then(|| (before, after.trim_start()))
    })
}

/// Whether the tag stands after the same line in a prompt or a result, as in a file that the model
/// repeats.
fn is_copied(before: &str, tag: &str, request: &Request<'_>) -> bool {
    let line_start = before.trim_end().rfind('\n').map_or(0, |end| end + 1);
    let passage = [&before[line_start..], tag].concat();
    let mut given =
        request.messages().iter().filter(|message| !matches!(message, Message::Assistant { .. }));
    passage.trim() != tag && given.any(|message| message.as_text().contains(&passage))
}

fn is_mentioned(tag: &str, request: &Request<'_>) -> bool {
    let prompt = request.messages().iter().rfind(|message| matches!(message, Message::User { .. }));
    request.instructions().contains(tag)
        || prompt.is_some_and(|prompt| prompt.as_text().contains(tag))
}

/// Tells leading blocks of reasoning from the answer, in text that arrives in pieces.
#[derive(Default)]
struct Splitter {
    /// What may yet turn out to be a tag.
    held: String,
    place: Place,
    has_seen_block: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Place {
    #[default]
    Start,
    Reasoning {
        closing: &'static str,
    },
    Answer,
}

impl Splitter {
    fn push(&mut self, more: &str, request: &Request<'_>, send: &mut dyn FnMut(Delta<'_>)) {
        self.held += more;
        let mut rest = &*self.held;
        loop {
            match self.place {
                Place::Answer => {
                    send(Delta::Text(rest));
                    return self.held.clear();
                }
                Place::Reasoning { closing } => {
                    let Some((reasoning, after)) = rest.split_once(closing) else {
                        let (certain, unsure) = rest.split_at(
                            rest.floor_char_boundary(rest.len().saturating_sub(closing.len())),
                        );
                        send(Delta::Thinking(certain));
                        rest = unsure;
                        break;
                    };
                    send(Delta::Thinking(reasoning));
                    (rest, self.place) = (after, Place::Start);
                }
                Place::Start => {
                    let start = without_leading_blanks(rest);
                    let is_asked_for =
                        |open: &str| COMMON_TAGS.contains(&open) && is_mentioned(open, request);
                    let mut openings =
                        REASONING_TAGS.iter().map(|(open, _)| open).chain(&ANSWER_OPENINGS);
                    if let Some((open, closing)) = REASONING_TAGS
                        .iter()
                        .find(|(open, _)| start.starts_with(open) && !is_asked_for(open))
                    {
                        (rest, self.place) = (&start[open.len()..], Place::Reasoning { closing });
                        self.has_seen_block = true;
                    } else if let Some(answer) =
                        ANSWER_OPENINGS.iter().find_map(|open| start.strip_prefix(open))
                    {
                        (rest, self.place) = (answer, Place::Answer);
                    } else if openings.any(|open| open.starts_with(start)) {
                        break;
                    } else {
                        rest = if self.has_seen_block { start } else { rest };
                        self.place = Place::Answer;
                    }
                }
            }
        }
        let done = self.held.len() - rest.len();
        self.held.drain(..done);
    }

    fn flush(&mut self, send: &mut dyn FnMut(Delta<'_>)) {
        let held = std::mem::take(&mut self.held);
        send(match self.place {
            Place::Reasoning { .. } => Delta::Thinking(&held),
            _ if self.has_seen_block => Delta::Text(without_leading_blanks(&held)),
            _ => Delta::Text(&held),
        });
    }
}

struct Filter<'a> {
    sink: &'a dyn Sink,
    request: Request<'a>,
    splitter: Mutex<Splitter>,
    /// Spares the pieces of the answer the lock.
    is_in_answer: AtomicBool,
}

impl<'a> Filter<'a> {
    fn new(sink: &'a dyn Sink, request: Request<'a>) -> Self {
        Self { sink, request, splitter: Mutex::default(), is_in_answer: false.into() }
    }

    fn finish(&self, response: &Response, is_shown_wrongly: bool) {
        lock(&self.splitter).flush(&mut |delta| self.sink.send(delta));
        if is_shown_wrongly {
            self.sink.send(Delta::Restart);
            self.sink.send_parts(&response.parts);
        }
    }
}

impl Sink for Filter<'_> {
    fn send(&self, delta: Delta<'_>) {
        match delta {
            Delta::Text(more) if !self.is_in_answer.load(Relaxed) => {
                let mut splitter = lock(&self.splitter);
                splitter.push(more, &self.request, &mut |delta| self.sink.send(delta));
                self.is_in_answer.store(splitter.place == Place::Answer, Relaxed);
            }
            Delta::Restart => {
                *lock(&self.splitter) = Splitter::default();
                self.is_in_answer.store(false, Relaxed);
                self.sink.send(delta);
            }
            _ => self.sink.send(delta),
        }
    }

    fn poll_ready(&self, context: &mut Context<'_>) -> Poll<()> {
        self.sink.poll_ready(context)
    }
}
