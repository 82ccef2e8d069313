//! The numbers in a text, however people write them.

use super::is_among;
use super::sources::words;

/// From one unit to another: percent and cents, metric prefixes, and times.
const FACTORS: [f64; 9] = [100.0, 1e3, 1e6, 1e9, 7.0, 12.0, 24.0, 60.0, 3600.0];
const SMALL: [&str; 20] = [
    "zero",
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "eleven",
    "twelve",
    "thirteen",
    "fourteen",
    "fifteen",
    "sixteen",
    "seventeen",
    "eighteen",
    "nineteen",
];
const TENS: [&str; 8] =
    ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"];
const SCALES: [(&str, f64); 5] =
    [("dozen", 12.0), ("hundred", 100.0), ("thousand", 1e3), ("million", 1e6), ("billion", 1e9)];
const ORDINALS: [&str; 12] = [
    "first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth",
    "eleventh", "twelfth",
];
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
/// Words that put the hour before them on a clock of 24 hours.
const AFTER_NOON: [&str; 5] = ["pm", "afternoon", "evening", "night", "tonight"];
/// What may stand between them and the hour, besides a day's name.
const INSIDE_A_TIME: &str = "o clock in the at on this that next tomorrow to and or until till";
/// Words that imply a number.
const IMPLIED: [(&str, f64); 21] = [
    ("no", 0.0),
    ("none", 0.0),
    ("off", 0.0),
    ("rest", 0.0),
    ("free", 0.0),
    ("midnight", 0.0),
    ("single", 1.0),
    ("once", 1.0),
    ("annually", 1.0),
    ("yearly", 1.0),
    ("twice", 2.0),
    ("double", 2.0),
    ("both", 2.0),
    ("couple", 2.0),
    ("pair", 2.0),
    ("quarterly", 4.0),
    ("week", 7.0),
    ("noon", 12.0),
    ("monthly", 12.0),
    ("month", 30.0),
    ("hour", 60.0),
];

#[derive(Default)]
pub(super) struct Numbers {
    /// What was written as a quantity, and so may be given in another unit.
    quantities: Vec<f64>,
    /// Parts of ids and dates, and numbers that a word implies.
    others: Vec<f64>,
    /// Digits between the letters of a code, such as the 7 of `QX7T`.
    fragments: Vec<f64>,
    /// How many quantities were written in digits. Each may have several readings.
    written: usize,
}

impl Numbers {
    pub fn add(&mut self, text: &str) {
        self.add_digits(text);
        self.add_words(text);
    }

    /// The number that a word such as `1.5` or "six" is, if it has one reading.
    pub fn only_one_in(word: &str) -> Option<f64> {
        let mut numbers = Self::default();
        numbers.add_words(word);
        let digits = word.parse().ok().filter(|_| word.starts_with(char::is_numeric));
        digits.or(numbers.quantities.pop())
    }

    /// Only the user's words imply a number. "You help a shop" orders one of nothing.
    pub fn add_implied(&mut self, text: &str) {
        let implied = |word| IMPLIED.iter().find(|(known, _)| *known == word);
        self.others.extend(words(text).filter_map(implied).map(|(_, number)| number));
        // "Half an hour" is 30 minutes, and "an hour and a half" 90.
        for word in words(text) {
            match &*word {
                "half" => self.quantities.extend([0.5, 1.5]),
                "quarter" => self.quantities.extend([0.25, 0.75]),
                _ => {}
            }
        }
    }

    /// Whether `number` may be a count of a few things, or come from arithmetic on these.
    pub fn may_lead_to(&self, number: f64) -> bool {
        number > 1.0 && (number < 10.0 || self.written > 1)
    }

    /// Whether `number` is one of these, or a quantity in another unit. Signs are not compared.
    pub fn gives(&self, number: f64) -> bool {
        let is_it = |known: f64| (known - number.abs()).abs() <= known * 1e-12;
        let in_any_unit = |known: &f64| {
            FACTORS.iter().any(|factor| is_it(known * factor) || is_it(known / factor))
        };
        let mut all = self.quantities.iter().chain(&self.others).chain(&self.fragments);
        all.any(|known| is_it(*known)) || self.quantities.iter().any(in_any_unit)
    }

    /// Whether `number` stands there as an id would: whole, and in no other unit.
    pub fn gives_id(&self, number: f64) -> bool {
        self.quantities.iter().chain(&self.others).any(|known| *known == number.abs())
    }

    fn add_digits(&mut self, mut text: &str) {
        while let Some(start) = text.find(|c: char| c.is_ascii_digit()) {
            let (before, rest) = text.split_at(start);
            let end = rest
                .find(|c: char| !c.is_ascii_digit() && !",.'".contains(c))
                .unwrap_or(rest.len());
            let written = rest[..end].trim_end_matches([',', '.', '\'']);
            text = &rest[written.len()..];
            let exponent = text.strip_prefix(['e', 'E']).map_or("", |rest| {
                &rest[..rest
                    .find(|c: char| !c.is_ascii_digit() && !"+-".contains(c))
                    .unwrap_or(rest.len())]
            });
            // A comma may group thousands, mark the decimals, or part two numbers.
            let readings = [
                written.replace([',', '\''], ""),
                written.replace('.', "").replace(',', "."),
                format!("{written}e{exponent}"),
                if before.ends_with('.') { format!(".{written}") } else { String::new() },
            ];
            let is_letter = |c: char| c.is_ascii_alphabetic();
            if before.ends_with(is_letter) && text.starts_with(is_letter) {
                self.fragments.extend(written.parse::<f64>());
                continue;
            }
            if !is_in_thousands(written) {
                self.others.extend(written.split(',').filter_map(|part| part.parse::<f64>().ok()));
            }
            let is_in_id = before.trim_end_matches(['-', '_', '#']).ends_with(is_letter);
            self.written += usize::from(!is_in_id);
            let list = if is_in_id { &mut self.others } else { &mut self.quantities };
            list.extend(readings.iter().filter_map(|reading| reading.parse::<f64>().ok()));
        }
    }

    fn add_words(&mut self, text: &str) {
        let place = |list: &[&str], word: &str| {
            list.iter().position(|known| *known == word).map(|place| place as f64)
        };
        // "two hundred and five thousand" has `group` 205 before its last word, and then `total`
        // 205,000.
        let (mut total, mut group) = (0.0, 0.0_f64);
        // The numbers of a time that may be going on: "7:30 this" before "evening".
        let mut time = Vec::new();
        for word in words(text) {
            let month = MONTHS.iter().position(|month| *month == word || month[..3] == word);
            self.others.extend(month.map(|place| place as f64 + 1.0));
            if AFTER_NOON.contains(&&*word) {
                self.others
                    .extend(time.iter().filter(|hour| **hour < 12.0).map(|hour| hour + 12.0));
            }
            let ordinal = place(&ORDINALS, &word).map(|place| place + 1.0);
            let addend = place(&SMALL, &word)
                .or(place(&TENS, &word).map(|place| 20.0 + 10.0 * place))
                .or(ordinal);
            let digits = word.parse().ok().filter(|_| word.starts_with(char::is_numeric));
            match digits.or(addend) {
                Some(number) => time.push(number),
                None if is_among(INSIDE_A_TIME, &word) || word.ends_with("day") => {}
                None => time.clear(),
            }
            match (addend, SCALES.iter().find(|(known, _)| *known == word)) {
                (Some(addend), _) => {
                    self.quantities.push(addend);
                    group += addend;
                }
                (_, Some((_, scale))) if *scale < 1e3 => group = group.max(1.0) * scale,
                (_, Some((_, scale))) => (total, group) = (total + group.max(1.0) * scale, 0.0),
                _ if word == "and" => continue,
                _ => (total, group) = (0.0, 0.0),
            }
            self.quantities.extend(Some(total + group).filter(|sum| *sum > 0.0));
        }
    }
}

/// Whether digits such as `2,400` or `150,000` can only be one number, and no list.
fn is_in_thousands(written: &str) -> bool {
    let whole = written.split('.').next().unwrap_or_default();
    let Some((first, later)) = whole.split_once(',') else { return false };
    later.split(',').all(|group| group.len() == 3)
        && (first.len() < 3 || later.split(',').any(|group| group.starts_with('0')))
}
