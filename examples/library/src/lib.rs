//! Stock-keeping tools for any agent whose deps provide a [`Stock`].
//!
//! The `shop` example uses them with deps of its own.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use typed_agent::{ModelRetry, RunContext, agent, tool, toolset};

/// How many of each product are on the shelves.
#[derive(Debug)]
pub struct Stock(Mutex<BTreeMap<String, u32>>);

impl Stock {
    /// Shelves with these products on them.
    pub fn new<'a>(counts: impl IntoIterator<Item = (&'a str, u32)>) -> Self {
        Self(Mutex::new(counts.into_iter().map(|(product, count)| (product.to_owned(), count)).collect()))
    }

    fn shelves(&self) -> MutexGuard<'_, BTreeMap<String, u32>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Lists every product, and how many of it are in stock.
#[tool]
#[must_use]
pub fn list_stock(ctx: &RunContext<Stock>) -> BTreeMap<String, u32> {
    ctx.deps.shelves().clone()
}

/// Tools that set products aside. The set has state of its own: the largest reservation it allows.
#[derive(Debug)]
pub struct Reservations {
    /// The most items of one reservation.
    pub largest: u32,
}

#[toolset]
impl Reservations {
    /// Sets items of a product aside for the customer.
    #[tool(sequential)]
    fn reserve(
        &self,
        ctx: &RunContext<Stock>,
        /// The product, as `list_stock` spells it.
        product: &str,
        #[schemars(range(min = 1))] quantity: u32,
    ) -> Result<String, ModelRetry> {
        let mut shelves = ctx.deps.shelves();
        let count = shelves.get_mut(product).ok_or_else(|| ModelRetry::new("No such product; call list_stock."))?;
        let most = self.largest.min(*count);
        if quantity > most {
            return Err(ModelRetry::new(format!("At most {most} can be reserved.")));
        }
        *count -= quantity;
        Ok(format!("Reserved {quantity} of {product}."))
    }
}

/// Answers questions about the stock. It declares no model, which its user chooses.
#[agent(
    deps = Stock,
    tools = [list_stock],
    required_tools = [list_stock],
    instructions = "You answer questions about what is in stock.",
)]
#[derive(Debug)]
pub struct Storekeeper;
