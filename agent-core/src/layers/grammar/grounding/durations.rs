//! A length of time in the unit that a parameter takes. Asked to mute someone for 2 days, a small
//! model writes `hours: 2`.

use super::super::Turn;
use super::is_among;
use super::numbers::Numbers;
use super::sources::{Sources, words};
use crate::ToolCall;
use crate::decode::parse_whole;
use crate::schema::properties;
use crate::text::snake_case;

/// The spellings of each unit, and its seconds.
const UNITS: [(&str, f64); 5] = [
    ("seconds secs second sec", 1.0),
    ("minutes mins minute min", 60.0),
    ("hours hrs hour hr", 3600.0),
    ("days day", 86_400.0),
    ("weeks week", 604_800.0),
];
/// Units that show a further length of time, though none is converted from them.
const OTHER_UNITS: &str = "d h m month months w year years";

/// The user's only length of time, such as `48 hours`, if the call has left it in the user's unit
/// or has got it wrong.
pub(in super::super) fn converted_duration(call: &ToolCall, turn: &Turn<'_>) -> Option<String> {
    let fields = properties(turn.function(&call.name)?.schema());
    let (name, unit, seconds) = only(fields.filter_map(|(name, _)| {
        // `day` and `min_price` take no length of time.
        let unit = words(&snake_case(name)).last().filter(|word| word.ends_with('s'))?;
        seconds_in(&unit).map(|seconds| (name, unit, seconds))
    }))?;
    let value: f64 = parse_whole(&call.arguments)?.get(name)?.to_plain().parse().ok()?;
    let (amount, said_seconds) = only_duration(&turn.prompt())?;
    // A day of work is no 24 hours, nor a week of it 7 days.
    let about = snake_case(&format!("{} {name} {}", call.name, turn.prompt()));
    let is_work = words(&about).any(|word| is_among("business leave shift work working", &word));
    let right = amount * said_seconds / seconds;
    let is_off = value != right && (value == amount || !Sources::of(turn)?.has_number(value));
    (is_off && !is_work && right.fract() == 0.0 && seconds < said_seconds)
        .then(|| format!("{right} {unit}"))
}

fn only<T>(mut all: impl Iterator<Item = T>) -> Option<T> {
    all.next().filter(|_| all.next().is_none())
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
    only(words(&text).filter(|word| seconds_in(word).is_some() || is_among(OTHER_UNITS, word)))?;
    let (place, seconds) =
        (0..).zip(&pieces).find_map(|(place, word)| Some((place, seconds_in(word)?)))?;
    let (before, amount) = match &pieces[..place] {
        [before @ .., "quarter", "of", "a" | "an"] => (before, 0.25),
        [before @ .., "half", "a" | "an"] => (before, 0.5),
        [before @ .., last] => (before, Numbers::only_one_in(last)?),
        [] => return None,
    };
    let is_number = |word: &&str| Numbers::only_one_in(word).is_some();
    let after = &pieces[place + 1..];
    let has_more = before.last().is_some_and(is_number)
        || after.first().is_some_and(is_number)
        || matches!(after, ["and", next, ..] if *next == "a" || is_number(next));
    (!has_more).then_some((amount, seconds))
}
