//! Reads cases from CSV, as spreadsheets save it.

use std::collections::HashSet;
use std::path::Path;

use serde::de::DeserializeOwned;

use super::cell::{Cell, Fields};
use super::{Row, decode};
use crate::EvalError;

const DELIMITERS: [u8; 4] = *b",;\t|";
const PARTS: [&str; 3] = ["name", "input", "expected"];
/// Read after the file's last row. A quote that is never closed swallows it, with every row
/// between.
const END_MARK: &str = "\0end";

/// The cells of a row, with its number in a spreadsheet.
type Record = (usize, Vec<String>);

pub(super) fn read<I, E>(path: &Path, text: &str) -> Result<Vec<Row<I, E>>, EvalError>
where
    I: DeserializeOwned,
    E: DeserializeOwned,
{
    let mut records = from_header_on(text).ok_or_else(|| {
        EvalError::file(
            path,
            "no row names the columns; one must be `input`, or `input.FIELD` for a struct",
        )
    })?;
    if let Some((number, _)) = records.pop().filter(|(_, cells)| *cells != [END_MARK]) {
        return Err(EvalError::row(path, number, "a quote opens here and is never closed"));
    }
    let (number, titles) = records.remove(0);
    let header = Header::new(&titles).map_err(|reason| EvalError::row(path, number, reason))?;

    // Tables that were pasted together repeat their header.
    records.retain(|(_, cells)| *cells != titles && cells.iter().any(|cell| !cell.is_empty()));
    let row = |(number, cells): &Record| {
        header.row(*number, cells).map_err(|why| EvalError::row(path, *number, why))
    };
    records.iter().map(row).collect()
}

/// The header and the rows below it. The right delimiter is the one that reveals an `input` column
/// first.
fn from_header_on(text: &str) -> Option<Vec<Record>> {
    let text = format!("{}\n{END_MARK}", text.replace("\r\n", "\n").replace('\r', "\n"));
    let candidates = DELIMITERS.into_iter().filter_map(|delimiter| {
        let mut records = records(&text, delimiter);
        let is_input = |title: &String| Column::new(title).part == "input";
        let header = records.iter().position(|(_, cells)| cells.iter().any(is_input))?;
        Some(records.split_off(header))
    });
    candidates.min_by_key(|records| (records[0].0, std::cmp::Reverse(records[0].1.len())))
}

fn records(text: &str, delimiter: u8) -> Vec<Record> {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true);
    let mut number = 0;
    // A flexible reader of valid text in memory has no way to fail.
    let records = builder.from_reader(text.as_bytes()).into_records().flatten();
    let numbered = records.map(|record| {
        // The reader skips empty lines, which a spreadsheet counts.
        let start = record.position().map_or(0, |position| position.byte() as usize);
        number += 1 + text.bytes().skip(start).take_while(|byte| *byte == b'\n').count();
        (number, record.iter().map(|cell| cell.trim().to_owned()).collect())
    });
    numbered.collect()
}

/// A title such as `expected.city`.
#[derive(PartialEq, Eq, Hash)]
struct Column<'a> {
    part: String,
    field: Option<&'a str>,
}

impl<'a> Column<'a> {
    fn new(title: &'a str) -> Self {
        let (part, field) =
            title.split_once('.').map_or((title, None), |(part, field)| (part, Some(field)));
        Self { part: part.to_lowercase(), field }
    }
}

struct Header<'a>(Vec<Column<'a>>);

impl<'a> Header<'a> {
    fn new(titles: &'a [String]) -> Result<Self, String> {
        let width = titles.iter().rposition(|title| !title.is_empty()).map_or(0, |last| last + 1);
        let columns: Vec<_> = titles[..width].iter().map(|title| Column::new(title)).collect();
        for part in PARTS {
            let fields: Vec<_> = columns
                .iter()
                .filter(|column| column.part == part)
                .map(|column| column.field)
                .collect();
            let is_repeated = HashSet::<_>::from_iter(&fields).len() < fields.len();
            if is_repeated || (fields.contains(&None) && fields.len() > 1) {
                return Err(format!("two columns give the same part of `{part}`"));
            }
        }
        Ok(Self(columns))
    }

    fn row<I: DeserializeOwned, E: DeserializeOwned>(
        &self,
        number: usize,
        cells: &[String],
    ) -> Result<Row<I, E>, String> {
        let width = self.0.len();
        if cells.len() < width || cells[width..].iter().any(|cell| !cell.is_empty()) {
            let count = cells.len();
            return Err(format!(
                "it has {count} cells under {width} titles; quote a cell that holds the delimiter"
            ));
        }
        let name = self.part("name", cells)?;
        Ok(Row {
            number,
            name,
            input: self.part("input", cells)?,
            expected: self.part("expected", cells)?,
        })
    }

    fn part<T: DeserializeOwned>(&self, part: &str, cells: &[String]) -> Result<T, String> {
        let mut fields = Vec::new();
        for (column, cell) in self.0.iter().zip(cells).filter(|(column, _)| column.part == part) {
            match column.field {
                Some(field) => fields.push((field, Cell(cell))),
                None if part == "input" && cell.is_empty() => {
                    return Err("its `input` is empty".into());
                }
                None => return decode(part, Some(Cell(cell))),
            }
        }
        decode(part, (!fields.is_empty()).then_some(Fields(fields)))
    }
}
