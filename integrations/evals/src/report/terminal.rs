//! Reports as text.

use std::fmt;

use comfy_table::{Table, presets};
use typed_agent::printable;

use crate::{Comparison, Estimate, Report};

const NAME_WIDTH: usize = 32;
const REASON_WIDTH: usize = 72;

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}: {}\n", printable(&self.name), self.summary())?;
        write!(f, "{}", rate_table("Check", self.rates()))?;
        let mut failing = table(["Failing case", "Passed", "First failure"]);
        for case in &self.cases {
            if let Some(reason) = case.runs.iter().find_map(|run| run.failures().next()) {
                failing.add_row([
                    one_line(&case.name, NAME_WIDTH),
                    case.score(),
                    one_line(&reason, REASON_WIDTH),
                ]);
            }
        }
        if failing.is_empty() { Ok(()) } else { write!(f, "\n\n{failing}") }
    }
}

impl fmt::Display for Comparison<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reports = [self.baseline, self.candidate];
        writeln!(
            f,
            "{}\n",
            rate_table("Report", reports.map(|report| (&*report.name, report.pass_rate())))
        )?;
        if !self.changes.is_empty() {
            let mut changed = table(["Case", &self.baseline.name, &self.candidate.name, "Change"]);
            for change in &self.changes {
                let name = one_line(&change.baseline.name, NAME_WIDTH);
                changed.add_row([
                    name,
                    change.baseline.score(),
                    change.candidate.score(),
                    change.direction().into(),
                ]);
            }
            writeln!(f, "{changed}\n")?;
        }
        write!(f, "{}\n{}", self.summary(), printable(&self.conclusion()))
    }
}

fn rate_table<'a>(title: &str, rates: impl IntoIterator<Item = (&'a str, Estimate)>) -> Table {
    let mut table = table([title, "Passed", "95% interval"]);
    for (name, rate) in rates {
        table.add_row([one_line(name, NAME_WIDTH), rate.percent(), rate.interval()]);
    }
    table
}

fn table<const COLUMNS: usize>(titles: [&str; COLUMNS]) -> Table {
    let mut table = Table::new();
    table
        .load_style(presets::ASCII_MARKDOWN)
        .set_header(titles.map(|title| one_line(title, NAME_WIDTH)));
    table
}

/// Text from a model must neither drive the terminal nor break the table.
fn one_line(text: &str, width: usize) -> String {
    let line = printable(text).split_whitespace().collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(width) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}
