//! Numbers as written, converted only where the result is exact.

use std::cmp::Ordering;

/// A number that keeps integers exact.
#[derive(Clone, Copy, Debug)]
pub(super) enum Number {
    Integer(i128),
    Float(f64),
}

impl Number {
    pub fn of(number: &serde_json::Number) -> Self {
        number
            .as_i128()
            .map_or_else(|| Self::Float(number.as_f64().unwrap_or_default()), Self::Integer)
    }

    /// `None` if it overflows an `f64`.
    pub fn parse(json: &str) -> Option<Self> {
        let float = || json.parse().ok().filter(|float: &f64| float.is_finite()).map(Self::Float);
        json.parse().ok().map(Self::Integer).or_else(float)
    }

    pub fn float(self) -> f64 {
        match self {
            Self::Integer(integer) => integer as f64,
            Self::Float(float) => float,
        }
    }

    pub fn survives_as_float(self) -> bool {
        !matches!(self, Self::Integer(integer) if integer != self.float() as i128)
    }

    pub fn compare(self, other: Self) -> Ordering {
        match (self, other) {
            (Self::Integer(a), Self::Integer(b)) => a.cmp(&b),
            _ => self.float().partial_cmp(&other.float()).unwrap_or(Ordering::Equal),
        }
    }
}

/// The digits of a decimal number, and where they stand.
pub(super) struct Decimal<'a> {
    negative: bool,
    whole: &'a str,
    fraction: &'a str,
    exponent: Option<i32>,
}

impl<'a> Decimal<'a> {
    /// Reads JSON's numbers, and also `+5`, `.5`, `5.` and `05`.
    pub fn parse(text: &'a str) -> Option<Self> {
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let (mantissa, exponent) = match unsigned.split_once(['e', 'E']) {
            Some((mantissa, exponent)) => (mantissa, Some(exponent.parse().ok()?)),
            None => (unsigned, None),
        };
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let digits = || whole.bytes().chain(fraction.bytes());
        let is_number = digits().next().is_some() && digits().all(|digit| digit.is_ascii_digit());
        is_number.then_some(Self { negative: text.starts_with('-'), whole, fraction, exponent })
    }

    pub fn has_leading_zero(&self) -> bool {
        self.whole.len() > 1 && self.whole.starts_with('0')
    }

    /// `1.000` in a string is one or a thousand, depending on the writer's country.
    pub fn may_group_thousands(&self) -> bool {
        (1..=3).contains(&self.whole.len())
            && self.whole != "0"
            && self.fraction.len() == 3
            && self.exponent.is_none()
    }

    pub fn to_json(&self) -> String {
        let whole = self.whole.trim_start_matches('0');
        let mut json = String::from(if self.negative { "-" } else { "" });
        json += if whole.is_empty() { "0" } else { whole };
        if !self.fraction.is_empty() {
            json.extend([".", self.fraction]);
        }
        json.extend(self.exponent.map(|exponent| format!("e{exponent}")));
        json
    }

    /// The JSON of the integer that this is exactly, if it has at most 39 digits.
    pub fn to_integer(&self) -> Option<String> {
        let all = [self.whole, self.fraction].concat();
        let significant = all.trim_start_matches('0');
        let digits = significant.trim_end_matches('0');
        if digits.is_empty() {
            return Some("0".into());
        }
        let dropped = significant.len() - digits.len();
        let zeros =
            i64::from(self.exponent.unwrap_or(0)) + dropped as i64 - self.fraction.len() as i64;
        let zeros = usize::try_from(zeros).ok().filter(|zeros| digits.len() + zeros <= 39)?;
        Some([if self.negative { "-" } else { "" }, digits, &"0".repeat(zeros)].concat())
    }
}
