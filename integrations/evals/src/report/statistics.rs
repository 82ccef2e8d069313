//! Confidence intervals, and the test that tells a difference from noise.

/// The normal quantile for 95% confidence.
const Z: f64 = 1.959_964;

/// A measured share, or a difference of two, with its 95% confidence interval.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Estimate {
    /// What was measured.
    pub value: f64,
    /// The interval's lower end.
    pub low: f64,
    /// The interval's upper end.
    pub high: f64,
}

impl Estimate {
    pub(super) fn percent(&self) -> String {
        format!("{:.1}%", self.value * 100.0)
    }

    pub(super) fn interval(&self) -> String {
        format!("{:.0}% to {:.0}%", self.low * 100.0, self.high * 100.0)
    }
}

/// Wilson's score interval, which holds for few cases and for shares near 0 or 1.
pub(super) fn proportion(value: f64, cases: usize) -> Estimate {
    let cases = cases.max(1) as f64;
    let pull = Z * Z / cases;
    let centre = (value + pull / 2.0) / (1.0 + pull);
    let margin = Z * ((value * (1.0 - value) + pull / 4.0) / cases).sqrt() / (1.0 + pull);
    Estimate { value, low: (centre - margin).max(0.0), high: (centre + margin).min(1.0) }
}

/// The mean of each case's change, from -1 to 1, with Bonett and Price's interval for paired
/// shares.
pub(super) fn mean_change(changes: &[f64]) -> Estimate {
    let sum: f64 = changes.iter().sum();
    // One more case in each direction keeps the interval honest when few cases changed.
    let count = changes.len() as f64 + 2.0;
    let squares = changes.iter().map(|change| change * change).sum::<f64>() + 2.0;
    let centre = sum / count;
    let margin = Z * ((squares / count - centre * centre) / count).sqrt();
    Estimate {
        value: sum / changes.len() as f64,
        low: (centre - margin).max(-1.0),
        high: (centre + margin).min(1.0),
    }
}

/// The chance of a total change at least this large, if each change were as likely to have gone the
/// other way.
///
/// With one run a case, this is McNemar's exact test.
pub(super) fn p_value(changes: &[i64]) -> f64 {
    let sizes =
        changes.iter().map(|change| change.unsigned_abs() as usize).filter(|size| *size > 0);
    let total: usize = sizes.clone().sum();
    let observed = changes.iter().sum::<i64>().unsigned_abs() as usize;
    // `chances[n]` is the chance that the changes in the rarer direction add up to `n`.
    let mut chances = vec![0.0; (total - observed) / 2 + 1];
    chances[0] = 1.0;
    for size in sizes {
        for sum in (0..chances.len()).rev() {
            let with_this_one = sum.checked_sub(size).map_or(0.0, |rest| chances[rest]);
            chances[sum] = (chances[sum] + with_this_one) / 2.0;
        }
    }
    (2.0 * chances.iter().sum::<f64>()).min(1.0)
}
