//! Says how a request differs from the nearest recorded one.

use std::fmt::Write;

use serde_json::Value;

use crate::text::excerpt;

const MOST_SHOWN: usize = 5;
/// In bytes: how much of a value is shown, and how much of that comes before its first change.
const EXCERPT: usize = 160;
const LEAD_IN: usize = 40;

struct Difference {
    path: String,
    recorded: String,
    sent: String,
}

impl Difference {
    fn shared_start(&self) -> usize {
        self.recorded.bytes().zip(self.sent.bytes()).take_while(|(a, b)| a == b).count()
    }

    /// The bytes of both values, apart from the start and the end that they share.
    fn size(&self) -> usize {
        let start = self.shared_start();
        let [recorded, sent] = [&self.recorded, &self.sent].map(|text| &text.as_bytes()[start..]);
        let end = recorded.iter().rev().zip(sent.iter().rev()).take_while(|(a, b)| a == b).count();
        recorded.len() + sent.len() - 2 * end
    }

    fn shown(&self, value: &str) -> String {
        let start = value.floor_char_boundary(self.shared_start().saturating_sub(LEAD_IN));
        format!("{}{}", if start > 0 { "…" } else { "" }, excerpt(&value[start..], EXCERPT))
    }
}

pub(super) fn from_nearest<'a>(recorded: impl Iterator<Item = &'a Value>, sent: &Value) -> String {
    let candidates = recorded.map(|recorded| differences("request", Some(recorded), Some(sent)));
    let Some(nearest) =
        candidates.min_by_key(|found| found.iter().map(Difference::size).sum::<usize>())
    else {
        return "It holds no requests at all.".into();
    };
    let mut text = String::from("The nearest recorded request differs here:");
    for difference in nearest.iter().take(MOST_SHOWN) {
        let [recorded, sent] =
            [&difference.recorded, &difference.sent].map(|value| difference.shown(value));
        let _ = write!(text, "\n{}\n  recorded: {recorded}\n  now:      {sent}", difference.path);
    }
    if nearest.len() > MOST_SHOWN {
        let _ = write!(text, "\nand in {} more places", nearest.len() - MOST_SHOWN);
    }
    text
}

fn differences(path: &str, recorded: Option<&Value>, sent: Option<&Value>) -> Vec<Difference> {
    match (recorded, sent) {
        _ if recorded == sent => Vec::new(),
        (Some(Value::Object(recorded)), Some(Value::Object(sent))) => {
            let fields =
                recorded.keys().chain(sent.keys().filter(|field| !recorded.contains_key(*field)));
            let within = |field| {
                differences(&format!("{path}.{field}"), recorded.get(field), sent.get(field))
            };
            fields.flat_map(within).collect()
        }
        (Some(Value::Array(recorded)), Some(Value::Array(sent))) => {
            let within = |index| {
                differences(&format!("{path}[{index}]"), recorded.get(index), sent.get(index))
            };
            (0..recorded.len().max(sent.len())).flat_map(within).collect()
        }
        _ => {
            let [recorded, sent] =
                [recorded, sent].map(|value| value.map_or("nothing".into(), Value::to_string));
            vec![Difference { path: path.to_owned(), recorded, sent }]
        }
    }
}
