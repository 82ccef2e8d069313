//! Finds the numbers in valid JSON text that a `serde_json::Value` would change.

use std::ops::Range;

use serde_json::{Number, Value};

/// Whether a `Value` would write any number differently, if only `23.40` as `23.4`.
pub(crate) fn any_rewritten(json: &str) -> bool {
    positions(json).into_iter().any(|at| as_value_writes(&json[at.clone()]) != json[at])
}

/// The first number that a `Value` would round.
pub(crate) fn first_rounded(json: &str) -> Option<&str> {
    positions(json).into_iter().map(|at| &json[at]).find(|number| is_rounded(number))
}

/// Reads the text, with a string in place of each number that would be rounded.
pub(crate) fn read_unrounded(json: &str) -> serde_json::Result<Value> {
    let (mut quoted, mut copied) = (String::new(), 0);
    for at in positions(json).into_iter().filter(|at| is_rounded(&json[at.clone()])) {
        quoted.extend([&json[copied..at.start], "\"", &json[at.clone()], "\""]);
        copied = at.end;
    }
    serde_json::from_str(&(quoted + &json[copied..]))
}

fn as_value_writes(number: &str) -> String {
    number.parse::<Number>().map(|number| number.to_string()).unwrap_or_default()
}

fn is_rounded(number: &str) -> bool {
    significant_digits(number) != significant_digits(&as_value_writes(number))
}

fn significant_digits(number: &str) -> String {
    let digits: String = number
        .chars()
        .take_while(|c| !matches!(c, 'e' | 'E'))
        .filter(char::is_ascii_digit)
        .collect();
    digits.trim_matches('0').to_owned()
}

fn positions(json: &str) -> Vec<Range<usize>> {
    let mut positions = Vec::new();
    let mut bytes = json.bytes().enumerate().peekable();
    let mut is_in_string = false;
    while let Some((start, byte)) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => is_in_string = !is_in_string,
            b'-' | b'0'..=b'9' if !is_in_string => {
                let mut end = start + 1;
                while bytes.next_if(|(_, byte)| b"0123456789.eE+-".contains(byte)).is_some() {
                    end += 1;
                }
                positions.push(start..end);
            }
            _ => {}
        }
    }
    positions
}
