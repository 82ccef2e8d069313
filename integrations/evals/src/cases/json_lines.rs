//! Reads cases from JSON Lines.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::{Row, decode};
use crate::EvalError;

pub(super) fn read<I, E>(path: &Path, text: &str) -> Result<Vec<Row<I, E>>, EvalError>
where
    I: DeserializeOwned,
    E: DeserializeOwned,
{
    let lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
    lines
        .map(|(number, line)| {
            row(number, line).map_err(|reason| EvalError::row(path, number, reason))
        })
        .collect()
}

fn row<I: DeserializeOwned, E: DeserializeOwned>(
    number: usize,
    line: &str,
) -> Result<Row<I, E>, String> {
    // Files that were joined end to end have a byte order mark at each seam.
    let line = line.trim_start_matches('\u{feff}');
    let fields: Map<String, Value> = serde_json::from_str(line).map_err(|error| {
        let reason = error.to_string().replace("line 1 ", "");
        format!("each line must be one JSON object: {reason}")
    })?;
    let name = match fields.get("name") {
        Some(Value::Number(name)) => Some(name.to_string()),
        name => decode("name", name)?,
    };
    let input = decode("input", fields.get("input"))?;
    let expected = decode("expected", fields.get("expected"))?;
    Ok(Row { number, name, input, expected })
}
