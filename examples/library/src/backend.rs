//! Where the stock is kept.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// How many there are of each product.
pub type Counts = BTreeMap<String, u32>;

/// A store of counts, such as a database.
pub trait Backend {
    /// Why the store could not be reached. It ends a run, and the model never sees it.
    type Error: std::error::Error + Send + Sync + 'static;

    /// Reads every count.
    fn counts(&self) -> impl Future<Output = Result<Counts, Self::Error>> + Send;

    /// Lowers a count, and says whether there were that many.
    fn take(
        &self,
        product: &str,
        quantity: u32,
    ) -> impl Future<Output = Result<bool, Self::Error>> + Send;
}

/// The deps of everything in this crate.
#[derive(Debug)]
pub struct Stock<B> {
    /// Where the counts are.
    pub backend: B,
    /// What is counted, such as `tins`.
    pub unit: String,
}

/// A backend for tests and examples.
#[derive(Debug)]
pub struct InMemory(Mutex<Counts>);

impl InMemory {
    /// Shelves with these products on them.
    pub fn new<'a>(counts: impl IntoIterator<Item = (&'a str, u32)>) -> Self {
        Self(Mutex::new(
            counts.into_iter().map(|(product, count)| (product.to_owned(), count)).collect(),
        ))
    }

    fn shelves(&self) -> MutexGuard<'_, Counts> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[expect(clippy::unused_async_trait_impl, reason = "a real backend would wait for its database")]
impl Backend for InMemory {
    type Error = Infallible;

    async fn counts(&self) -> Result<Counts, Infallible> {
        Ok(self.shelves().clone())
    }

    async fn take(&self, product: &str, quantity: u32) -> Result<bool, Infallible> {
        let mut shelves = self.shelves();
        let count = shelves.get_mut(product).filter(|count| **count >= quantity);
        Ok(count.map(|count| *count -= quantity).is_some())
    }
}
