use std::collections::BTreeSet;

use anyhow::{Context, Result};
use typed_agent::model::Settings;

/// As in Ollama. The penalty is off by default, since it damages the values that a model copies.
const PENALISED_TOKENS: usize = 64;

/// Picks the next token from the network's scores.
pub(crate) struct Sampler {
    temperature: f32,
    top_p: f32,
    repeat_penalty: f32,
    random: fastrand::Rng,
}

impl Sampler {
    pub(crate) fn new(settings: &Settings) -> Self {
        let Settings { temperature, top_p, seed, extra_body, .. } = settings;
        let repeat_penalty = extra_body.get("repeat_penalty").and_then(|penalty| penalty.as_f64());
        Self {
            temperature: temperature.unwrap_or(0.0) as f32,
            top_p: top_p.unwrap_or(1.0) as f32,
            repeat_penalty: repeat_penalty.unwrap_or(1.0) as f32,
            random: seed.map_or_else(fastrand::Rng::new, fastrand::Rng::with_seed),
        }
    }

    /// The token to follow `earlier`.
    pub(crate) fn pick(&mut self, mut logits: Vec<f32>, earlier: &[u32]) -> Result<u32> {
        for token in BTreeSet::from_iter(earlier.iter().rev().take(PENALISED_TOKENS)) {
            let logit = &mut logits[*token as usize];
            *logit = if *logit > 0.0 {
                *logit / self.repeat_penalty
            } else {
                *logit * self.repeat_penalty
            };
        }
        let candidates = (0..).zip(logits.iter().copied()).filter(|(_, logit)| logit.is_finite());
        let best = candidates.clone().max_by(|a, b| a.1.total_cmp(&b.1));
        let (best, highest) =
            best.context("the model gave no usable token; its weights may be damaged")?;
        if self.temperature <= 0.0 {
            return Ok(best);
        }
        let weight = |logit: f32| f64::from(((logit - highest) / self.temperature).exp());
        let mut weighted: Vec<_> =
            candidates.map(|(token, logit)| (token, weight(logit))).collect();
        if self.top_p < 1.0 {
            weighted.sort_unstable_by(|a, b| b.1.total_cmp(&a.1));
            weighted.truncate(index_at_share(&weighted, self.top_p.into()) + 1);
        }
        Ok(weighted[index_at_share(&weighted, self.random.f64())].0)
    }
}

/// The first index at which the running weight passes `share` of the total.
fn index_at_share(weighted: &[(u32, f64)], share: f64) -> usize {
    let mut remaining = share * weighted.iter().map(|(_, weight)| weight).sum::<f64>();
    let index = weighted.iter().position(|(_, weight)| {
        remaining -= weight;
        remaining < 0.0
    });
    index.unwrap_or(weighted.len() - 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn counts(temperature: f64, top_p: f64) -> [usize; 3] {
        let logits = [0.1_f32, 0.6, 0.3].map(f32::ln);
        let mut settings = Settings::default();
        (settings.temperature, settings.top_p, settings.seed) =
            (Some(temperature), Some(top_p), Some(7));
        let mut sampler = Sampler::new(&settings);
        let mut counts = [0; 3];
        for _ in 0..10_000 {
            counts[sampler.pick(logits.to_vec(), &[]).unwrap() as usize] += 1;
        }
        counts.map(|count: usize| (count + 500) / 1000)
    }

    #[test]
    fn tokens_are_drawn_by_temperature_and_top_p() {
        assert_eq!(counts(0.0, 1.0), [0, 10, 0]);
        assert_eq!(counts(1.0, 1.0), [1, 6, 3]);
        assert_eq!(counts(0.5, 1.0), [0, 8, 2]);
        assert_eq!(counts(1.0, 0.8), [0, 7, 3]);
    }

    #[test]
    fn a_recent_token_loses_a_close_choice_only_on_request() {
        let mut settings = Settings::default();
        let pick = |settings: &Settings, logits: [f32; 3], earlier: &[u32]| {
            Sampler::new(settings).pick(logits.to_vec(), earlier).unwrap()
        };
        assert_eq!(pick(&settings, [10.0, 9.5, 0.0], &[0]), 0);
        settings.extra_body.insert("repeat_penalty".into(), 1.1.into());
        assert_eq!(pick(&settings, [10.0, 9.5, 0.0], &[0]), 1);
        assert_eq!(pick(&settings, [-10.0, -10.5, -20.0], &[0]), 1);
        assert_eq!(pick(&settings, [10.0, 9.0, 0.0], &[0, 0, 0]), 0);
        assert_eq!(
            pick(&settings, [10.0, 9.5, 0.0], &[&[0], &[2; PENALISED_TOKENS][..]].concat()),
            0
        );
    }

    #[test]
    fn scores_that_are_not_numbers_are_an_error() {
        assert!(Sampler::new(&Settings::default()).pick(vec![f32::NAN; 2], &[]).is_err());
    }
}
