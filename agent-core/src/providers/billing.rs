//! What a reply's price depends on, besides its `Usage`.

use serde_json::value::RawValue;

#[derive(Default)]
#[cfg_attr(not(feature = "prices"), allow(dead_code))]
pub(super) struct Billing {
    /// The server's name for the model that answered. An alias or a deployment is asked by another.
    pub model: Option<String>,
    /// Azure's name for it, from a header. The body may name only the deployment.
    pub deployed_model: Option<String>,
    /// Such as `flex`, `priority` and `fast`.
    pub service_tier: Option<String>,
    /// The dollars that OpenRouter says it has charged.
    pub charged: Option<f64>,
    /// The part of the cache's writes that is kept for an hour.
    pub hour_cache_tokens: u64,
    /// The part of the input that is sound, and the part of that which was cached.
    pub audio_tokens: u64,
    pub cached_audio_tokens: u64,
    pub output_audio_tokens: u64,
    pub output_image_tokens: u64,
}

impl Billing {
    /// Takes the names that a reply or an event gives, if prices will be looked up.
    pub fn served_by(&mut self, model: Option<&RawValue>, service_tier: Option<&RawValue>) {
        if !cfg!(feature = "prices") {
            return;
        }
        for (known, given) in [(&mut self.model, model), (&mut self.service_tier, service_tier)] {
            let name = given.and_then(|json| serde_json::from_str::<String>(json.get()).ok());
            if let Some(name) = name.filter(|name| !name.is_empty()) {
                *known = Some(name);
            }
        }
    }
}
