//! A model's replies at a price of the user's own.

use crate::model::{Profile, Request, Response};
use crate::usage::is_amount;
use crate::{AnyModel, Error, Model, Usage};

/// What a model charges, in US dollars.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Price {
    input: f64,
    output: f64,
    cache_read: f64,
    cache_write: f64,
    web_search: Option<f64>,
}

impl Price {
    /// For a million input tokens, and for a million output tokens. The cache's tokens cost as much
    /// as other input, unless they are given prices of their own.
    pub fn per_million(input: f64, output: f64) -> Self {
        Self { input, output, cache_read: input, cache_write: input, web_search: None }
    }

    /// For a million tokens that are read from the cache.
    pub fn cache_read(self, per_million: f64) -> Self {
        Self { cache_read: per_million, ..self }
    }

    /// For a million tokens that are written to the cache.
    pub fn cache_write(self, per_million: f64) -> Self {
        Self { cache_write: per_million, ..self }
    }

    /// For one search of the web. Without it, the cost of a reply that searched is unknown.
    pub fn web_search(self, each: f64) -> Self {
        Self { web_search: Some(each), ..self }
    }

    fn is_valid(&self) -> bool {
        let per_token = [self.input, self.output, self.cache_read, self.cache_write];
        per_token.into_iter().chain(self.web_search).all(is_amount)
    }

    fn cost_of(&self, usage: Usage) -> Option<f64> {
        let in_cache = usage.cached_tokens.saturating_add(usage.cache_write_tokens);
        let tokens = [
            (usage.input_tokens.checked_sub(in_cache)?, self.input),
            (usage.cached_tokens, self.cache_read),
            (usage.cache_write_tokens, self.cache_write),
            (usage.output_tokens, self.output),
        ];
        let for_tokens: f64 = tokens.iter().map(|(count, price)| *count as f64 * price / 1e6).sum();
        let for_searches = match usage.web_searches {
            0 => 0.0,
            searches => f64::from(searches) * self.web_search?,
        };
        Some(for_tokens + for_searches)
    }
}

/// Gives a model's replies a [cost](Usage::cost) at your price, in place of any list price.
///
/// ```
/// use typed_agent::model::{Price, Priced};
///
/// let model = Priced::new("vllm:qwen3", Price::per_million(0.2, 0.6).cache_read(0.02))?;
/// # Ok::<(), typed_agent::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Priced {
    model: AnyModel,
    price: Price,
}

impl Priced {
    /// Fails if an amount is negative or not finite, or if the model is a string that names no
    /// usable model.
    pub fn new(model: impl Into<AnyModel>, price: Price) -> Result<Self, Error> {
        if !price.is_valid() {
            return Err(Error::config(format!("each amount must be zero or more: {price:?}")));
        }
        let model = model.into();
        model.profile().map(|_| Self { model, price })
    }
}

impl Model for Priced {
    fn name(&self) -> &str {
        self.model.name()
    }

    fn profile(&self) -> Profile {
        self.model.profile().unwrap_or_default()
    }

    async fn request(&self, request: Request<'_>) -> Result<Response, Error> {
        let response = self.model.request(request).await?;
        let unpriced = Usage { bill: Default::default(), ..response.usage };
        let usage = self.price.cost_of(unpriced).map_or(unpriced, |cost| unpriced.with_cost(cost));
        Ok(response.with_usage(usage))
    }
}
