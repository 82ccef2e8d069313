//! Cases, and reading them from files.

mod cell;
mod json_lines;
mod table;

use std::collections::HashMap;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};

use crate::EvalError;

/// One input to try, and what the checks should expect of it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Case<I, E = ()> {
    /// Unique within an eval. Reports are compared by it.
    pub name: String,
    /// What the agent's run is made from.
    pub input: I,
    /// The right output, or anything else that the checks need.
    pub expected: E,
}

impl<I, E> Case<I, E> {
    /// A case. Give `()` as `expected` if no check needs one.
    pub fn new(name: impl Into<String>, input: I, expected: E) -> Self {
        Self { name: name.into(), input, expected }
    }
}

impl<I: DeserializeOwned, E: DeserializeOwned> Case<I, E> {
    /// Reads the cases of a `.jsonl`, `.ndjson`, `.csv` or `.tsv` file.
    ///
    /// A row has `input`, `expected` and optionally `name`. In a table, a struct is a cell of JSON,
    /// or a column for each field, such as `expected.city`.
    pub fn read(path: impl AsRef<Path>) -> Result<Vec<Self>, EvalError> {
        let path = path.as_ref();
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        let read_rows = match extension.to_str() {
            Some("jsonl" | "ndjson") => json_lines::read,
            Some("csv" | "tsv") => table::read,
            _ => {
                return Err(EvalError::file(
                    path,
                    "cases are read from .jsonl, .ndjson, .csv and .tsv files",
                ));
            }
        };
        let rows = read_rows(path, &read_text(path)?)?;
        if rows.is_empty() {
            return Err(EvalError::file(path, "it has no cases"));
        }

        let mut rows_by_name = HashMap::new();
        let mut cases = Vec::new();
        for Row { number, name, input, expected } in rows {
            let name = name
                .filter(|name| !name.is_empty())
                .unwrap_or_else(|| format!("case {}", cases.len() + 1));
            if let Some(first) = rows_by_name.insert(name.clone(), number) {
                return Err(EvalError::row(
                    path,
                    number,
                    format!("row {first} is also named `{name}`"),
                ));
            }
            cases.push(Self { name, input, expected });
        }
        Ok(cases)
    }
}

/// A case as a file gives it.
struct Row<I, E> {
    number: usize,
    name: Option<String>,
    input: I,
    expected: E,
}

fn read_text(path: &Path) -> Result<String, EvalError> {
    let bytes = std::fs::read(path).map_err(|error| EvalError::file(path, error))?;
    // This follows a byte order mark, so it also reads UTF-16.
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(&bytes);
    if is_damaged {
        let line =
            text.lines().take_while(|line| !line.contains(char::REPLACEMENT_CHARACTER)).count() + 1;
        return Err(EvalError::file(
            path,
            format!("line {line} is not UTF-8; save the file as UTF-8"),
        ));
    }
    Ok(text.into_owned())
}

/// Decodes the `input` or the `expected` of a row. An error names the field that is wrong.
fn decode<'de, T: Deserialize<'de>>(
    part: &str,
    source: Option<impl Deserializer<'de>>,
) -> Result<T, String> {
    let Some(source) = source else {
        // Only a type such as `()` can do without a value.
        return T::deserialize(serde_json::Value::Null).map_err(|_| format!("it has no `{part}`"));
    };
    serde_path_to_error::deserialize(source).map_err(|error| match error.path().iter().next() {
        Some(_) => format!("`{part}.{}`: {}", error.path(), error.inner()),
        None => format!("`{part}`: {}", error.inner()),
    })
}
