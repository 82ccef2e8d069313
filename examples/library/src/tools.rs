//! A tool and a toolset, for any agent whose deps provide a [`Stock`].

use typed_agent::{ModelRetry, RunContext, ToolError, tool, toolset};

use crate::{Backend, Counts, Stock};

/// Lists every product, and how many of it are in stock.
///
/// # Errors
///
/// Fails if the [`Backend`] does.
#[tool]
pub async fn list_stock<B: Backend>(ctx: &RunContext<Stock<B>>) -> Result<Counts, B::Error> {
    ctx.deps.backend.counts().await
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
    ///
    /// # Errors
    ///
    /// Gives a [`ModelRetry`] for more than are allowed or in stock, and fails if the [`Backend`]
    /// does.
    #[tool(sequential)]
    pub async fn reserve<B: Backend>(
        &self,
        ctx: &RunContext<Stock<B>>,
        /// The product, as `list_stock` spells it.
        product: &str,
        /// How many to set aside.
        #[schemars(range(min = 1))]
        quantity: u32,
    ) -> Result<String, ToolError> {
        if quantity > self.largest {
            return Err(
                ModelRetry::new(format!("At most {} can be reserved.", self.largest)).into()
            );
        }
        if !ctx.deps.backend.take(product, quantity).await? {
            return Err(ModelRetry::new("There are not that many; call list_stock.").into());
        }
        Ok(format!("Reserved {quantity} of {product}."))
    }
}
