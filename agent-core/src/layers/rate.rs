//! A cap on the requests and the tokens of any one minute.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::time::Instant;

use crate::model::{Profile, Request, Response};
use crate::{AnyModel, Error, Message, Model, Part, Usage, lock};

const WINDOW: Duration = Duration::from_secs(60);
/// A waiting request looks again this soon, since replies may have used less than was guessed.
const LONGEST_NAP: Duration = Duration::from_millis(250);
const BYTES_IN_A_TOKEN: u64 = 4;

tokio::task_local! {
    /// The limits on every request of the task's runs, those of sub-agents too.
    static OF_TASK: Vec<RateLimit>;
    /// The limits that the request under way has passed, each with the tokens that it booked.
    static PASSED: Vec<(RateLimit, u64)>;
}

/// A cap on the requests and the tokens of any one minute, shared by its clones.
///
/// A request that is sent again counts again, and waits its turn like any other. Its tokens are
/// guessed from its size and from earlier replies, until its own reply gives the count.
///
/// ```
/// let limit = typed_agent::model::RateLimit::per_minute().requests(500).tokens(200_000);
/// let model = limit.apply("ollama:qwen2.5")?;
/// # Ok::<(), typed_agent::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct RateLimit {
    requests: usize,
    tokens: u64,
    window: Arc<Mutex<Window>>,
}

#[derive(Debug, Default)]
struct Window {
    /// When each request was sent, and its tokens. The oldest comes first.
    sent: VecDeque<(Instant, u64)>,
    /// How many requests have left the window.
    forgotten: usize,
    tokens: u64,
    /// The most tokens by which a recent reply exceeded the guess from its request's size.
    usual_excess: u64,
    has_had_outcome: bool,
    /// How many requests have asked for room.
    tickets: u64,
    /// The ticket of a request that has waited a minute, and when it last looked. Later ones let it
    /// go first, or small ones could keep a large one out for ever.
    overdue: Option<(u64, Instant)>,
}

/// Notes that a request has ended, also if it is dropped.
struct UnderWay<'a>(&'a Mutex<Window>);

impl Drop for UnderWay<'_> {
    fn drop(&mut self) {
        lock(self.0).has_had_outcome = true;
    }
}

impl RateLimit {
    /// No limit yet.
    pub fn per_minute() -> Self {
        Self { requests: usize::MAX, tokens: u64::MAX, window: Arc::default() }
    }

    /// The most requests, and at least one.
    #[must_use]
    pub fn requests(self, requests: usize) -> Self {
        Self { requests, ..self }
    }

    /// The most input and output tokens together. A larger request gets a minute to itself.
    #[must_use]
    pub fn tokens(self, tokens: u64) -> Self {
        Self { tokens, ..self }
    }

    /// The model under this limit. Fails if it is a string that names no usable model.
    pub fn apply(&self, model: impl Into<AnyModel>) -> Result<AnyModel, Error> {
        let model = model.into();
        Ok(Limited { profile: model.profile()?, model, limit: self.clone() }.into())
    }

    /// Puts every request of the runs inside `work` under these limits.
    pub(crate) async fn over<T>(limits: Vec<Self>, work: impl Future<Output = T>) -> T {
        OF_TASK.scope(limits, work).await
    }

    pub(crate) fn of_task() -> Vec<Self> {
        OF_TASK.try_with(Vec::clone).unwrap_or_default()
    }

    /// Sends a request once each of the limits has room for it.
    pub(crate) async fn request(
        limits: &[Self],
        model: &AnyModel,
        request: Request<'_>,
    ) -> Result<Response, Error> {
        let mut passed = PASSED.try_with(Vec::clone).unwrap_or_default();
        let guess = size(&request).div_ceil(BYTES_IN_A_TOKEN);
        let mut bookings = Vec::new();
        for limit in limits {
            if !passed.iter().any(|(other, _)| Arc::ptr_eq(&other.window, &limit.window)) {
                bookings.push((limit.book(guess).await, UnderWay(&limit.window)));
                passed.push((limit.clone(), guess));
            }
        }
        let response = PASSED.scope(passed, model.request(request)).await;
        let usage = response.as_ref().map(|response| response.usage).unwrap_or_default();
        for (number, UnderWay(window)) in &bookings {
            lock(window).correct(*number, guess, usage);
        }
        response
    }

    /// Waits for room, and returns the request's number.
    async fn book(&self, guess: u64) -> usize {
        let (ticket, since) = (lock(&self.window).take_ticket(), Instant::now());
        loop {
            let wait = {
                let mut window = lock(&self.window);
                window.forget_old();
                let tokens = guess.saturating_add(window.usual_excess);
                let is_full = window.sent.len() >= self.requests
                    || window.tokens.saturating_add(tokens) > self.tokens
                    || (self.tokens < u64::MAX && window.awaits_first_count());
                match window.sent.front().filter(|_| is_full).map(|(oldest, _)| *oldest) {
                    _ if window.is_kept_from(ticket) => LONGEST_NAP,
                    Some(oldest) => {
                        if since.elapsed() >= WINDOW {
                            window.overdue = Some((ticket, Instant::now()));
                        }
                        WINDOW.saturating_sub(oldest.elapsed())
                    }
                    None => {
                        window.overdue.take_if(|(first, _)| *first == ticket);
                        return window.add(tokens);
                    }
                }
            };
            tokio::time::sleep(wait.min(LONGEST_NAP)).await;
        }
    }
}

/// Waits until the request under way may be sent once more.
pub(crate) async fn before_sending_again() {
    for (limit, guess) in PASSED.try_with(Vec::clone).unwrap_or_default() {
        lock(&limit.window).has_had_outcome = true;
        limit.book(guess).await;
    }
}

impl Window {
    fn forget_old(&mut self) {
        while let Some((_, tokens)) = self.sent.pop_front_if(|(at, _)| at.elapsed() >= WINDOW) {
            self.tokens = self.tokens.saturating_sub(tokens);
            self.forgotten += 1;
        }
    }

    /// Until one request has ended, nothing says how long replies are, so it goes alone.
    fn awaits_first_count(&self) -> bool {
        !self.has_had_outcome && self.forgotten == 0
    }

    fn take_ticket(&mut self) -> u64 {
        self.tickets += 1;
        self.tickets
    }

    /// An overdue request that has stopped looking was dropped or waits for its reader, and so
    /// keeps nothing.
    fn is_kept_from(&self, ticket: u64) -> bool {
        self.overdue
            .is_some_and(|(first, looked)| first < ticket && looked.elapsed() < 4 * LONGEST_NAP)
    }

    fn add(&mut self, tokens: u64) -> usize {
        self.tokens = self.tokens.saturating_add(tokens);
        self.sent.push_back((Instant::now(), tokens));
        self.forgotten + self.sent.len() - 1
    }

    /// Replaces what a request booked with what it used, if its server has counted that.
    fn correct(&mut self, number: usize, guess: u64, usage: Usage) {
        let used = usage.total_tokens();
        if used == 0 {
            return;
        }
        // One long reply is forgotten over the next few dozen.
        let fading = self.usual_excess - self.usual_excess / 16;
        self.usual_excess = fading.max(used.saturating_sub(guess));
        let index = number.checked_sub(self.forgotten);
        if let Some((_, booked)) = index.and_then(|index| self.sent.get_mut(index)) {
            self.tokens = self.tokens.saturating_sub(*booked).saturating_add(used);
            *booked = used;
        }
    }
}

/// The bytes of a request's text.
fn size(request: &Request<'_>) -> u64 {
    let of_message = |message: &Message| match message {
        Message::Tool { results } => results.iter().map(|result| result.content.len()).sum(),
        Message::Assistant { parts, .. } => parts.iter().map(of_part).sum(),
        other => other.as_text().len(),
    };
    let tools = request.tools().iter();
    let tools = tools.map(|tool| tool.description().len() + tool.schema().to_string().len());
    let messages = request.messages().iter().map(of_message);
    (request.instructions().len() + messages.chain(tools).sum::<usize>()) as u64
}

fn of_part(part: &Part) -> usize {
    part.as_text().or(part.as_call().map(|call| &*call.arguments)).map_or(0, str::len)
}

struct Limited {
    model: AnyModel,
    profile: Profile,
    limit: RateLimit,
}

impl Model for Limited {
    fn name(&self) -> &str {
        self.model.name()
    }

    fn profile(&self) -> Profile {
        self.profile
    }

    async fn request(&self, request: Request<'_>) -> Result<Response, Error> {
        RateLimit::request(std::slice::from_ref(&self.limit), &self.model, request).await
    }
}
