//! Progress bars on standard error, drawn only when that is a terminal.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

pub(crate) fn bytes(label: &str, total: u64) -> ProgressBar {
    bar(label, total, "{msg} {wide_bar} {decimal_bytes}/{decimal_total_bytes}, {eta} left")
}

pub(crate) fn steps(label: &str, total: usize) -> ProgressBar {
    bar(label, total as u64, "{msg} {wide_bar} {percent}%")
}

fn bar(label: &str, total: u64, template: &'static str) -> ProgressBar {
    ProgressBar::new(total)
        .with_style(ProgressStyle::with_template(template).expect("the template is valid"))
        .with_message(label.to_owned())
        .with_finish(ProgressFinish::AndClear)
}
