//! What a run has spent, and how much it may.

use std::ops::AddAssign;
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};

use crate::lock;

/// What a run has spent, including the agents that its tools ran.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Usage {
    /// Replies from the model. Attempts that failed in the network do not count.
    pub requests: u32,
    /// Calls of tools, the output tool aside.
    pub tool_calls: u32,
    /// Prompt tokens, cached ones included.
    pub input_tokens: u64,
    /// Generated tokens, reasoning included.
    pub output_tokens: u64,
    /// The part of `input_tokens` that was read from the provider's cache.
    pub cached_tokens: u64,
    /// The part of `input_tokens` that was written to the provider's cache.
    pub cache_write_tokens: u64,
    /// The part of `output_tokens` that was reasoning.
    pub reasoning_tokens: u64,
    /// Searches of the web that the provider ran, and charges for.
    #[serde(skip_serializing_if = "is_default")]
    pub web_searches: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) bill: Bill,
}

/// The money, and how much of the usage it pays for. Usage that was stored without one is unpriced.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Bill {
    /// Whole numbers add up to the same sum in any order.
    pub nanodollars: u64,
    priced_tokens: u64,
    /// Replies that came with no count of their tokens, and so have no price.
    #[serde(skip_serializing_if = "is_default")]
    uncounted_replies: u32,
}

const NANODOLLARS_IN_A_DOLLAR: f64 = 1e9;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

pub(crate) fn is_amount(dollars: f64) -> bool {
    dollars.is_finite() && dollars >= 0.0
}

fn to_nanodollars(dollars: f64) -> u64 {
    (dollars * NANODOLLARS_IN_A_DOLLAR).round() as u64
}

pub(crate) fn to_dollars(nanodollars: u64) -> f64 {
    nanodollars as f64 / NANODOLLARS_IN_A_DOLLAR
}

impl Usage {
    /// The usage of one reply.
    pub fn tokens(input_tokens: u64, output_tokens: u64) -> Self {
        Self { input_tokens, output_tokens, ..Self::default() }
    }

    /// Input and output tokens together.
    pub fn total_tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }

    /// What it cost in US dollars, or `None` if the price of any reply is unknown.
    ///
    /// Prices come from the `prices` feature, or from a [`Priced`](crate::model::Priced) layer.
    pub fn cost(&self) -> Option<f64> {
        let is_billed = self.requests == 0 || !is_default(&self.bill);
        (is_billed && self.is_priced()).then(|| self.known_cost())
    }

    /// The US dollars of the replies whose price is known. The whole cost is at least this.
    pub fn known_cost(&self) -> f64 {
        to_dollars(self.bill.nanodollars)
    }

    /// Sets what one reply cost in US dollars, once its tokens are set. An amount that is negative
    /// or not finite makes the cost unknown.
    #[must_use]
    pub fn with_cost(self, dollars: f64) -> Self {
        let nanodollars = to_nanodollars(dollars);
        let bill = Bill { nanodollars, priced_tokens: self.total_tokens(), uncounted_replies: 0 };
        Self { bill: if is_amount(dollars) { bill } else { Bill::default() }, ..self }
    }

    pub(crate) fn is_priced(&self) -> bool {
        self.bill.uncounted_replies == 0 && self.bill.priced_tokens == self.total_tokens()
    }

    /// Keeps a reply whose server counted no tokens from passing as free.
    pub(crate) fn note_if_uncounted(&mut self) {
        if self.total_tokens() == 0 && self.bill.nanodollars == 0 {
            self.bill.uncounted_replies = 1;
        }
    }

    pub(crate) fn since(self, earlier: Self) -> Self {
        Self {
            requests: self.requests.saturating_sub(earlier.requests),
            tool_calls: self.tool_calls.saturating_sub(earlier.tool_calls),
            input_tokens: self.input_tokens.saturating_sub(earlier.input_tokens),
            output_tokens: self.output_tokens.saturating_sub(earlier.output_tokens),
            cached_tokens: self.cached_tokens.saturating_sub(earlier.cached_tokens),
            cache_write_tokens: self.cache_write_tokens.saturating_sub(earlier.cache_write_tokens),
            reasoning_tokens: self.reasoning_tokens.saturating_sub(earlier.reasoning_tokens),
            web_searches: self.web_searches.saturating_sub(earlier.web_searches),
            bill: self.bill.since(earlier.bill),
        }
    }

    pub(crate) fn is_zero(&self) -> bool {
        *self == Self::default()
    }
}

impl AddAssign for Usage {
    // Saturating, since the counts come from servers.
    fn add_assign(&mut self, other: Self) {
        self.requests = self.requests.saturating_add(other.requests);
        self.tool_calls = self.tool_calls.saturating_add(other.tool_calls);
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(other.cached_tokens);
        self.cache_write_tokens = self.cache_write_tokens.saturating_add(other.cache_write_tokens);
        self.reasoning_tokens = self.reasoning_tokens.saturating_add(other.reasoning_tokens);
        self.web_searches = self.web_searches.saturating_add(other.web_searches);
        self.bill += other.bill;
    }
}

impl Bill {
    fn since(self, earlier: Self) -> Self {
        Self {
            nanodollars: self.nanodollars.saturating_sub(earlier.nanodollars),
            priced_tokens: self.priced_tokens.saturating_sub(earlier.priced_tokens),
            uncounted_replies: self.uncounted_replies.saturating_sub(earlier.uncounted_replies),
        }
    }
}

impl AddAssign for Bill {
    fn add_assign(&mut self, other: Self) {
        self.nanodollars = self.nanodollars.saturating_add(other.nanodollars);
        self.priced_tokens = self.priced_tokens.saturating_add(other.priced_tokens);
        self.uncounted_replies = self.uncounted_replies.saturating_add(other.uncounted_replies);
    }
}

/// How much a run may spend. A limit that is not set here stays as the agent has it.
///
/// By default an agent allows 50 requests, and any number of calls and tokens in them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    pub(crate) requests: Option<u32>,
    pub(crate) tool_calls: Option<u32>,
    pub(crate) tokens: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) nanodollars: Option<u64>,
}

impl Limits {
    /// The most requests to the model.
    #[must_use]
    pub fn requests(self, requests: u32) -> Self {
        Self { requests: Some(requests), ..self }
    }

    /// The most tool calls. A batch that would pass the limit is not started.
    #[must_use]
    pub fn tool_calls(self, tool_calls: u32) -> Self {
        Self { tool_calls: Some(tool_calls), ..self }
    }

    /// The most input and output tokens together, checked after each reply.
    #[must_use]
    pub fn tokens(self, tokens: u64) -> Self {
        Self { tokens: Some(tokens), ..self }
    }

    /// The most US dollars, checked after each reply. A reply whose price is unknown ends the run,
    /// since the limit could not be kept. An amount that is negative or NaN allows nothing.
    #[must_use]
    pub fn cost(self, dollars: f64) -> Self {
        Self { nanodollars: Some(to_nanodollars(dollars)), ..self }
    }
}

/// Usage and limits that several runs share, on top of each run's own. Clones are the same budget.
///
/// ```
/// # use typed_agent::{Agent, Budget, ErrorKind, Limits, testing::AutoModel};
/// # let agent: Agent = Agent::builder().model(AutoModel::new()).build()?;
/// let tenant = Budget::new(Limits::default().requests(1));
/// agent.run("One").budget(&tenant).blocking()?;
/// assert_eq!(agent.run("Two").budget(&tenant).blocking().unwrap_err().kind(), ErrorKind::LimitExceeded);
/// # Ok::<(), typed_agent::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Budget(pub(crate) Arc<Account>);

#[derive(Debug)]
pub(crate) struct Account {
    pub limits: Limits,
    pub spent: Mutex<Spent>,
    pub parent: Option<Budget>,
}

#[derive(Debug)]
pub(crate) struct Spent {
    pub total: Usage,
    pub unreported: Usage,
}

impl Budget {
    /// A budget of which nothing is spent. It has only the limits that are set.
    pub fn new(limits: Limits) -> Self {
        Self::nested(limits, Usage::default(), None)
    }

    pub(crate) fn nested(limits: Limits, total: Usage, parent: Option<Self>) -> Self {
        let spent = Mutex::new(Spent { total, unreported: Usage::default() });
        Self(Arc::new(Account { limits, spent, parent }))
    }

    /// What its runs have spent so far.
    pub fn usage(&self) -> Usage {
        lock(&self.0.spent).total
    }
}
