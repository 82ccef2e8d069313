//! A length of time in the unit that a parameter takes. Asked to mute someone for 2 days, a small
//! model writes `hours: 2`.

use super::super::Turn;
use super::is_among;
use super::numbers::Numbers;
use super::sources::{Sources, words};
use crate::ToolCall;
use crate::decode::parse_whole;
use crate::text::snake_case;

/// The spellings of each unit, and its seconds.
const UNITS: [(&str, f64); 5] = [
    ("seconds secs second sec", 1.0),
    ("minutes mins minute min", 60.0),
    ("hours hrs hour hr", 3600.0),
    ("days day", 86_400.0),
    ("weeks week", 604_800.0),
];

/// The user's only length of time, such as `48 hours`, if the call has left it in the user's unit
/// or has got it wrong.
pub(super) fn converted(call: &ToolCall, turn: &Turn<'_>) -> Option<String> {
    parse_whole(&call.arguments)?.entries().iter().find_map(|(name, value)| {
        let name: Vec<_> = words(&snake_case(name)).collect();
        // `day` and `min_price` take no length of time.
        let unit = name.last().filter(|word| word.ends_with('s'))?;
        let (seconds, value) = (seconds_in(unit)?, value.to_plain().parse::<f64>().ok()?);
        let (amount, said_seconds) = only_duration(&turn.prompt())?;
        let right = amount * said_seconds / seconds;
        let is_off = value == amount || !Sources::of(turn)?.has_number(value);
        (is_off && value != right && right.fract() == 0.0 && seconds < said_seconds)
            .then(|| format!("{right} {unit}"))
    })
}

fn seconds_in(unit: &str) -> Option<f64> {
    UNITS.iter().find(|(spellings, _)| is_among(spellings, unit)).map(|(_, seconds)| *seconds)
}

/// An amount, and the seconds of its unit. `None` if the text has several, or one that is not
/// plain.
fn only_duration(text: &str) -> Option<(f64, f64)> {
    let text = text.to_lowercase();
    let pieces = text.split_whitespace().map(|piece| piece.trim_end_matches(['.', ',', '!', '?']));
    let pieces: Vec<_> = pieces.collect();
    let mut units = (0..).zip(&pieces).filter_map(|(place, word)| Some((place, seconds_in(word)?)));
    let (place, seconds) = units.next().filter(|_| units.next().is_none())?;
    let (before, amount) = match &pieces[..place] {
        [before @ .., "quarter", "of", "a" | "an"] => (before, 0.25),
        [before @ .., "half", "a" | "an"] => (before, 0.5),
        [before @ .., last] => (before, Numbers::only_one_in(last)?),
        [] => return None,
    };
    let has_more_before = before.last().is_some_and(|word| Numbers::only_one_in(word).is_some());
    let has_more_after = pieces[place + 1..].starts_with(&["and", "a"]);
    (!has_more_before && !has_more_after).then_some((amount, seconds))
}
