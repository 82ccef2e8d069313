//! Checks of time, tokens and money.

use std::time::Duration;

use typed_agent::Usage;

use crate::{Eval, Verdict};

impl<I, O, E> Eval<I, O, E> {
    /// A run takes at most this long. Runs that share a model wait for each other, so mind the
    /// [`concurrency`](Self::concurrency).
    pub fn max_latency(self, limit: Duration) -> Self {
        self.check_trace("latency", move |_, trace| {
            Verdict::pass_if(trace.latency <= limit, || {
                format!("took {:.2?}, more than {limit:?}", trace.latency)
            })
        })
    }

    /// A run spends at most this many input and output tokens together.
    pub fn max_tokens(self, limit: u64) -> Self {
        self.check_trace("tokens", move |_, trace| {
            let tokens = trace.usage.total_tokens();
            Verdict::pass_if(tokens <= limit, || {
                format!("spent {tokens} tokens, more than {limit}")
            })
        })
    }

    /// A run costs at most `limit`, in the currency in which `price` gives the cost of its usage.
    pub fn max_cost(
        self,
        limit: f64,
        price: impl Fn(&Usage) -> f64 + Send + Sync + 'static,
    ) -> Self {
        self.check_trace("cost", move |_, trace| {
            let cost = price(&trace.usage);
            Verdict::pass_if(cost <= limit, || format!("cost {cost:.6}, more than {limit}"))
        })
    }
}
