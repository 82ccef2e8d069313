//! A workflow whose backend and result are its user's choice.

use std::marker::PhantomData;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use typed_agent::workflow::State;
use typed_agent::{RunContext, agent, step, workflow};

use crate::{Backend, Counts, Stock};

/// The state of [`Restock`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Review<T> {
    /// A product with fewer than this runs low.
    pub minimum: u32,
    /// The products that run low.
    pub low: Counts,
    /// What to order. It stays `None` if nothing runs low.
    pub advice: Option<T>,
}

impl<T> Review<T> {
    /// The state to start from.
    #[must_use]
    pub fn below(minimum: u32) -> Self {
        Self { minimum, low: Counts::new(), advice: None }
    }
}

/// Finds the products that run low.
///
/// # Errors
///
/// Fails if the [`Backend`] does.
#[step(state = Review<T>, writes = [low])]
pub async fn find_low<B: Backend, T>(
    ctx: &RunContext<Stock<B>>,
    minimum: u32,
) -> Result<Counts, B::Error> {
    let mut counts = ctx.deps.backend.counts().await?;
    counts.retain(|_, count| *count < minimum);
    Ok(counts)
}

/// Says what to order, as a `T`.
#[agent(
    state = Review<T>,
    output = T,
    output_key = advice,
    instructions = "You advise on orders. We keep at least {minimum} of each product, and have only {low}.",
)]
#[derive(Debug)]
pub struct Buyer<T: State + JsonSchema>(PhantomData<T>);

fn runs_low<T>(review: &Review<T>) -> bool {
    !review.low.is_empty()
}

/// Reviews the stock, and asks a model what to order only if something runs low.
#[workflow(state = Review<T>, deps = Stock<B>, steps = [find_low, branch(when = runs_low, then = Buyer)])]
#[derive(Debug)]
pub struct Restock<B: Backend, T: State + JsonSchema>(PhantomData<(B, T)>);
