//! The `format`s that are checked. Any other is an annotation, as JSON Schema says.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::LazyLock;

use fancy_regex::Regex;

use super::constraint::Measured;
use super::number::Number;

#[derive(Clone, Copy, Debug)]
pub(super) enum Format {
    Text { name: &'static str, example: &'static str, check: fn(&str) -> bool },
    Integer { least: i128, most: i128 },
    Single,
}

macro_rules! matches_pattern {
    ($text:expr, $pattern:literal) => {{
        static PATTERN: LazyLock<Regex> =
            LazyLock::new(|| Regex::new($pattern).expect("the pattern is valid"));
        PATTERN.is_match($text).unwrap_or(false)
    }};
}

type Row = (&'static str, &'static str, fn(&str) -> bool);
const TEXT_FORMATS: [Row; 13] = [
    ("date", "2024-01-31", is_date),
    ("time", "09:30:00Z", is_time),
    ("date-time", "2024-01-31T09:30:00Z", |text| is_date_and(text, is_time)),
    ("partial-time", "09:30:00", is_local_time),
    ("partial-date-time", "2024-01-31T09:30:00", |text| is_date_and(text, is_local_time)),
    ("duration", "P1DT2H", is_duration),
    ("email", "name@example.com", is_email),
    ("hostname", "example.com", is_hostname),
    ("uri", "https://example.com/", |text| {
        !text.contains(char::is_whitespace) && reqwest::Url::parse(text).is_ok()
    }),
    ("uuid", "123e4567-e89b-42d3-a456-426614174000", |text| {
        matches_pattern!(text, "^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$")
    }),
    ("ip", "192.0.2.1", |text| text.parse::<IpAddr>().is_ok()),
    ("ipv4", "192.0.2.1", |text| text.parse::<Ipv4Addr>().is_ok()),
    ("ipv6", "2001:db8::1", |text| text.parse::<Ipv6Addr>().is_ok()),
];

impl Format {
    pub fn named(name: &str) -> Option<Self> {
        let integer = |least: i128, most: i128| Some(Self::Integer { least, most });
        match name {
            "int32" => integer(i32::MIN.into(), i32::MAX.into()),
            "int64" | "int" => integer(i64::MIN.into(), i64::MAX.into()),
            "uint32" => integer(i128::MIN, u32::MAX.into()),
            "uint64" | "uint" => integer(i128::MIN, u64::MAX.into()),
            "float" => Some(Self::Single),
            _ => {
                let (name, example, check) = TEXT_FORMATS.into_iter().find(|row| row.0 == name)?;
                Some(Self::Text { name, example, check })
            }
        }
    }

    pub fn expected(&self) -> String {
        match self {
            Self::Text { name, example, .. } => format!("in {name} format, like \"{example}\""),
            Self::Integer { least: i128::MIN, most } => format!("at most {most}"),
            Self::Integer { least, most } => format!("from {least} to {most}"),
            Self::Single => "within the range of a 32-bit float".into(),
        }
    }

    pub fn allows(&self, value: Measured<'_>) -> bool {
        match (self, value) {
            (Self::Text { check, .. }, Measured::Text(text)) => check(text),
            (Self::Integer { least, most }, Measured::Number(number)) => {
                number.compare(Number::Integer(*least)).is_ge()
                    && number.compare(Number::Integer(*most)).is_le()
            }
            (Self::Single, Measured::Number(number)) => (number.float() as f32).is_finite(),
            _ => true,
        }
    }
}

fn is_date(text: &str) -> bool {
    if !matches_pattern!(text, "^[0-9]{4}-(0[1-9]|1[0-2])-[0-9]{2}$") {
        return false;
    }
    let [year, month, day] =
        [0..4, 5..7, 8..10].map(|digits| text[digits].parse::<u32>().unwrap_or(0));
    let is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    let last = match month {
        2 => 28 + u32::from(is_leap),
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    };
    (1..=last).contains(&day)
}

fn is_local_time(text: &str) -> bool {
    matches_pattern!(text, r"^([01][0-9]|2[0-3]):[0-5][0-9](:([0-5][0-9]|60)(\.[0-9]+)?)?$")
}

fn is_time(text: &str) -> bool {
    let (local, offset) = text.split_at(text.find(['Z', 'z', '+', '-']).unwrap_or(0));
    is_local_time(local) && matches_pattern!(offset, "^([Zz]|[+-]([01][0-9]|2[0-3]):[0-5][0-9])$")
}

fn is_date_and(text: &str, is_time: fn(&str) -> bool) -> bool {
    text.split_once(['T', 't', ' ']).is_some_and(|(date, time)| is_date(date) && is_time(time))
}

fn is_duration(text: &str) -> bool {
    !text.ends_with(['P', 'T'])
        && matches_pattern!(
            text,
            r"^-?P([0-9]+Y)?([0-9]+M)?([0-9]+W)?([0-9]+D)?(T([0-9]+H)?([0-9]+M)?([0-9]+(\.[0-9]+)?S)?)?$"
        )
}

fn is_hostname(text: &str) -> bool {
    let is_label = |label: &str| {
        (1..=63).contains(&label.len())
            && label.trim_matches('-') == label
            && label.chars().all(|c| c.is_alphanumeric() || c == '-')
    };
    text.len() <= 253 && text.split('.').all(is_label)
}

fn is_email(text: &str) -> bool {
    let is_atom = |atom: &str| {
        !atom.is_empty()
            && atom.chars().all(|c| c.is_alphanumeric() || "!#$%&'*+/=?^_`{|}~-".contains(c))
    };
    text.split_once('@')
        .is_some_and(|(local, host)| local.split('.').all(is_atom) && is_hostname(host))
}

/// What tells one key of a map from another. No schema shows that they are UUIDs, which have no case.
pub(super) fn map_key(key: &str) -> std::borrow::Cow<'_, str> {
    let is_uuid =
        key.len() == 36 && key.bytes().all(|byte| byte == b'-' || byte.is_ascii_hexdigit());
    if is_uuid { key.to_ascii_lowercase().into() } else { key.into() }
}
