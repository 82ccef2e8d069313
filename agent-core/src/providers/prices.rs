//! What a reply costs at its provider's list price, from genai-prices.

use genai_prices::{Calculator, PriceRequest, UsageKey};
use reqwest::Url;

use super::billing::Billing;
use super::catalog::{Name, Provider, Quirks};
use crate::Usage;

/// Service tiers that cost more than the standard one, by up to several times.
const DEARER_TIERS: [&str; 2] = ["priority", "fast"];

/// One seller's prices.
pub(super) struct PriceList {
    seller: &'static str,
    /// Anybody may serve an open model in OpenAI's protocol. A closed one is passed on to its maker.
    is_for_closed_models: bool,
}

impl PriceList {
    /// `None` for a server that is the user's own. It reads the data, so that no request has to.
    pub fn of(
        provider: &Provider,
        prefix: &str,
        base: &Url,
        quirks: &Quirks,
        is_at_home: bool,
    ) -> Option<Self> {
        // A provider of the user's own may be in the list under its prefix.
        let own_seller = if provider.prefix.is_empty() { prefix } else { provider.seller? };
        let find = |id, url| Calculator::bundled().find_provider(id, url).ok().flatten();
        if let Some(at_address) = find(None, Some(base.as_str())).filter(|_| !is_at_home) {
            return Some(Self { seller: at_address.id(), is_for_closed_models: false });
        }
        let seller = find(Some(own_seller), None)?.id();
        let is_for_closed_models = quirks.is_open && ["openai", "anthropic"].contains(&seller);
        Some(Self { seller, is_for_closed_models })
    }

    /// `asked` is the model's name in the request.
    pub fn cost(&self, asked: &str, usage: Usage, billing: &Billing) -> Option<f64> {
        // Its price depends on the route and on plugins, which the list cannot know.
        if self.seller == "openrouter" && billing.charged.is_some() {
            return billing.charged;
        }
        let asked = listed_name(asked);
        let served = billing.deployed_model.as_deref().or(billing.model.as_deref());
        let served = served.map_or(asked, listed_name);
        if self.is_for_closed_models && !(Name { model: served, is_at_home: false }).is_hosted() {
            return None;
        }
        let of = |model| self.cost_of(model, usage, billing);
        // A snapshot that is newer than the list has its family's price. Another model has not.
        let is_snapshot = served.strip_prefix(asked).is_some_and(|date| {
            date.chars().all(|character| character.is_ascii_digit() || "-@".contains(character))
        });
        of(served).or_else(|| of(asked).filter(|_| is_snapshot))
    }

    fn cost_of(&self, model: &str, usage: Usage, billing: &Billing) -> Option<f64> {
        let total = |usage, tier: Option<&str>| {
            let counts = counts(usage, billing);
            let mut request = PriceRequest::new(model, &counts).with_provider_id(self.seller);
            if let Some(tier) = tier {
                request = request.with_price_context("service_tier", tier);
            }
            Some(Calculator::bundled().calculate(&request).ok()?.total_price)
        };
        let tier = billing.service_tier.as_deref();
        let cost = total(usage, tier)?;
        // The list takes a search that it has no price for as free, and such a tier as standard.
        let lacks_searches =
            usage.web_searches > 0 && total(Usage { web_searches: 0, ..usage }, tier)? == cost;
        let lacks_tier =
            tier.is_some_and(|tier| DEARER_TIERS.contains(&tier)) && total(usage, None)? == cost;
        (!lacks_searches && !lacks_tier).then_some(cost)
    }
}

/// Without Google's `models/`, or the start of an ARN.
fn listed_name(model: &str) -> &str {
    let in_arn = model.split_once(":foundation-model/");
    in_arn.map_or(model, |(_, name)| name).trim_start_matches("models/")
}

fn counts(usage: Usage, billing: &Billing) -> genai_prices::Usage {
    let counts = [
        (UsageKey::INPUT_TOKENS, usage.input_tokens),
        (UsageKey::CACHE_READ_TOKENS, usage.cached_tokens),
        (UsageKey::CACHE_WRITE_TOKENS, usage.cache_write_tokens),
        (UsageKey::CACHE_WRITE_1H_TOKENS, billing.hour_cache_tokens),
        (UsageKey::INPUT_AUDIO_TOKENS, billing.audio_tokens),
        (UsageKey::CACHE_AUDIO_READ_TOKENS, billing.cached_audio_tokens),
        (UsageKey::OUTPUT_TOKENS, usage.output_tokens),
        (UsageKey::OUTPUT_REASONING_TOKENS, usage.reasoning_tokens),
        (UsageKey::OUTPUT_AUDIO_TOKENS, billing.output_audio_tokens),
        (UsageKey::OUTPUT_IMAGE_TOKENS, billing.output_image_tokens),
        (UsageKey::WEB_SEARCHES, usage.web_searches.into()),
    ];
    counts.map(|(key, count)| (key, count as f64)).into()
}
