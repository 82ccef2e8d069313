//! The one place where limits are enforced: a run's own, and those of the budgets that it shares.

use super::{Action, RunState};
use crate::usage::to_dollars;
use crate::{Budget, Error, ErrorKind, Limits, Usage, lock};

const DEFAULT_REQUESTS: u32 = 50;

impl RunState {
    /// Fails if the action would pass one of the run's own limits.
    pub(super) fn check_limits(&self, action: &Action) -> Result<(), Error> {
        self.limits.check(self.usage, self.cost_of(action))
    }

    /// The limit of its own of which its calls under way have left nothing, if there is one.
    pub(crate) fn limit_spent_inside(&self) -> Option<Error> {
        self.unfinished_calls().next()?;
        self.limits
            .check(self.usage, Usage { requests: 1, tool_calls: 1, ..Usage::default() })
            .err()
    }

    /// Books an action that is about to start with a shared budget, or fails if that has no room
    /// for it.
    pub(crate) fn reserve(&self, action: &Action, budget: Option<&Budget>) -> Result<(), Error> {
        budget.map_or(Ok(()), |budget| budget.reserve(self.cost_of(action)))
    }

    fn cost_of(&self, action: &Action) -> Usage {
        match action {
            Action::Ask => Usage { requests: 1, ..Usage::default() },
            Action::Call(calls) => {
                let unstarted = calls
                    .iter()
                    .filter(|call| self.slots().get(**call).is_some_and(|slot| !slot.has_started));
                Usage { tool_calls: unstarted.count() as u32, ..Usage::default() }
            }
            Action::Inner(..) | Action::Check | Action::Finish => Usage::default(),
        }
    }
}

impl Limits {
    /// These limits, with an agent's where they set none.
    pub(crate) fn over(self, agent: Self) -> Self {
        Self {
            requests: self.requests.or(agent.requests).or(Some(DEFAULT_REQUESTS)),
            tool_calls: self.tool_calls.or(agent.tool_calls),
            tokens: self.tokens.or(agent.tokens),
            nanodollars: self.nanodollars.or(agent.nanodollars),
        }
    }

    /// Fails if `planned` on top of `spent` passes a limit.
    fn check(&self, mut spent: Usage, planned: Usage) -> Result<(), Error> {
        spent += planned;
        let limits = [
            (spent.requests.into(), self.requests.map(u64::from), "requests", "request_limit"),
            (
                spent.tool_calls.into(),
                self.tool_calls.map(u64::from),
                "tool calls",
                "tool_call_limit",
            ),
            (spent.total_tokens(), self.tokens, "tokens", "token_limit"),
        ];
        for (spent, limit, unit, setting) in limits {
            if let Some(limit) = limit.filter(|limit| spent > *limit) {
                return Err(exceeded(&format!("{limit} {unit}"), setting));
            }
        }
        self.nanodollars.map_or(Ok(()), |limit| check_cost(spent, limit))
    }
}

fn check_cost(spent: Usage, nanodollars: u64) -> Result<(), Error> {
    let limit = || format!("${}", to_dollars(nanodollars));
    if spent.bill.nanodollars > nanodollars {
        return Err(exceeded(&limit(), "cost_limit"));
    }
    if spent.is_priced() {
        return Ok(());
    }
    let message = format!(
        "the limit of {} (`cost_limit`) cannot be kept, since a reply's price or its tokens are \
         unknown; turn on the `prices` feature, or wrap the model in `Priced`",
        limit()
    );
    Err(Error::new(ErrorKind::LimitExceeded, message))
}

fn exceeded(limit: &str, setting: &str) -> Error {
    let message = format!(
        "the run needs more than its limit of {limit}; raise `{setting}`, or the `Limits` that it was given"
    );
    Error::new(ErrorKind::LimitExceeded, message)
}

impl Budget {
    /// Checks and charges in one step, so that concurrent runs cannot overdraw together.
    fn reserve(&self, planned: Usage) -> Result<(), Error> {
        let mut spent = lock(&self.0.spent);
        self.0.limits.check(spent.total, planned)?;
        if let Some(parent) = &self.0.parent {
            parent.reserve(planned)?;
        }
        spent.total += planned;
        spent.unreported += planned;
        Ok(())
    }

    /// Books the tokens of a reply, whose request was reserved.
    pub(crate) fn charge(&self, usage: Usage) {
        let usage = Usage { requests: 0, tool_calls: 0, ..usage };
        let mut spent = lock(&self.0.spent);
        spent.total += usage;
        spent.unreported += usage;
        if let Some(parent) = &self.0.parent {
            parent.charge(usage);
        }
    }

    /// Notes that the run has learnt of this much in another way.
    pub(crate) fn mark_reported(&self, usage: Usage) {
        let mut spent = lock(&self.0.spent);
        spent.unreported = spent.unreported.since(usage);
    }

    /// What was spent since the last call.
    pub(crate) fn take_unreported(&self) -> Usage {
        std::mem::take(&mut lock(&self.0.spent).unreported)
    }
}
