//! The file that lets an interrupted eval go on: one line of JSON for each finished run.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File, TryLockError};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{EvalError, Report, RunReport};

const UNSAFE_IN_FILE_NAMES: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

pub(crate) struct ProgressFile {
    path: PathBuf,
    file: File,
}

#[derive(Serialize, Deserialize)]
struct Line<Run> {
    case: String,
    repeat: usize,
    conditions: Value,
    run: Run,
}

/// A saved run counts only while these are the same.
fn conditions(report: &Report, case: usize) -> Value {
    let case = &report.cases[case];
    json!({"eval": report.name, "checks": report.checks, "input": case.input, "expected": case.expected})
}

impl ProgressFile {
    pub fn open(folder: &Path, eval_name: &str) -> Result<Self, EvalError> {
        fs::create_dir_all(folder).map_err(|error| EvalError::file(folder, error))?;
        let path = folder
            .join(format!("{}.progress", utf8_percent_encode(eval_name, UNSAFE_IN_FILE_NAMES)));
        let opened = File::options().read(true).append(true).create(true).open(&path);
        let file = opened.map_err(|error| EvalError::file(&path, error))?;
        match file.try_lock() {
            Ok(()) => Ok(Self { path, file }),
            Err(TryLockError::WouldBlock) => {
                Err(EvalError::file(&path, "an eval of this name is running already"))
            }
            Err(error) => Err(EvalError::file(&path, error)),
        }
    }

    /// The saved runs that still count, by the index of their case and their repeat.
    pub fn runs_for(
        &mut self,
        report: &Report,
        repeats: usize,
    ) -> Result<BTreeMap<(usize, usize), RunReport>, EvalError> {
        let mut bytes = Vec::new();
        self.file.read_to_end(&mut bytes).map_err(|error| EvalError::file(&self.path, error))?;
        // A process that was killed may have left half a line.
        bytes.truncate(bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |last| last + 1));

        let indices: HashMap<_, _> = report.cases.iter().map(|case| &case.name).zip(0..).collect();
        let mut runs = BTreeMap::new();
        for (number, line) in (1..).zip(bytes.split_inclusive(|byte| *byte == b'\n')) {
            let line: Line<RunReport> = serde_json::from_slice(line).map_err(|_| {
                EvalError::row(
                    &self.path,
                    number,
                    "this is no saved run; delete the line, or the file to start again",
                )
            })?;
            if let Some(&case) = indices.get(&line.case)
                && line.repeat < repeats
                && line.conditions == conditions(report, case)
            {
                runs.insert((case, line.repeat), line.run);
            }
        }
        self.file
            .set_len(bytes.len() as u64)
            .map_err(|error| EvalError::file(&self.path, error))?;
        Ok(runs)
    }

    pub fn save(
        &mut self,
        report: &Report,
        case: usize,
        repeat: usize,
        run: &RunReport,
    ) -> Result<(), EvalError> {
        let line = Line {
            case: report.cases[case].name.clone(),
            repeat,
            conditions: conditions(report, case),
            run,
        };
        let text = format!("{}\n", json!(line));
        self.file.write_all(text.as_bytes()).map_err(|error| EvalError::file(&self.path, error))
    }

    pub fn delete(self) {
        // A file that stays behind is no reason to withhold the report.
        let _ = fs::remove_file(&self.path);
    }
}
