//! Reports as pages. They have no script and load nothing, and `maud` escapes every value.

use std::time::Duration;

use maud::{DOCTYPE, Html, html};

use super::transcript;
use crate::{Comparison, Estimate, Report};

const HISTOGRAM_BARS: usize = 20;

pub(super) fn report_page(report: &Report) -> String {
    page(&report.name, report_section(report))
}

pub(super) fn comparison_page(comparison: &Comparison<'_>) -> String {
    let reports = [comparison.baseline, comparison.candidate];
    let title = format!("{} against {}", comparison.candidate.name, comparison.baseline.name);
    let body = html! {
        p.conclusion { (comparison.conclusion()) }
        p { (comparison.summary()) }
        (rate_chart("Report", reports.map(|report| (&*report.name, report.pass_rate()))))
        @if !comparison.changes.is_empty() {
            h3 { "Cases that changed" }
            table {
                tr { th { "Case" } @for report in reports { th { (report.name) } } th { "Change" } }
                @for change in &comparison.changes {
                    tr {
                        td { (change.baseline.name) }
                        td { (change.baseline.score()) }
                        td { (change.candidate.score()) }
                        td class=(change.direction()) { (change.direction()) }
                    }
                }
            }
        }
        @for report in reports {
            h2 { (report.name) }
            (report_section(report))
        }
    };
    page(&title, body)
}

fn page(title: &str, body: Html) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { (title) }
                style { (Html::from_already_escaped(include_str!("page.css").into())) }
            }
            body { h1 { (title) } (body) }
        }
    };
    page.into_string()
}

fn report_section(report: &Report) -> Html {
    let (passing, failing): (Vec<_>, Vec<_>) =
        report.cases.iter().partition(|case| case.passes() == case.runs.len());
    html! {
        p { (report.summary()) }
        (rate_chart("Check", report.rates()))
        h3 { "Runs by latency" }
        (latency_chart(&report.latencies()))
        @if !failing.is_empty() {
            h3 { "Failing cases" }
            @for case in failing { (transcript::failing_case(case)) }
        }
        @if !passing.is_empty() {
            h3 { "Passing cases" }
            ul.passing { @for case in passing { li { (case.name) } } }
        }
    }
}

/// A bar for each rate, with a whisker for its interval.
fn rate_chart<'a>(title: &str, rates: impl IntoIterator<Item = (&'a str, Estimate)>) -> Html {
    let span =
        |from: f64, to: f64| format!("left:{:.1}%;width:{:.1}%", from * 100.0, (to - from) * 100.0);
    html! {
        table.rates {
            tr { th { (title) } th colspan="2" { "Passed" } th { "95% interval" } }
            @for (name, rate) in rates {
                tr {
                    td { (name) }
                    td.figure { (rate.percent()) }
                    td.chart {
                        .track { .bar style=(span(0.0, rate.value)) {} .whisker style=(span(rate.low, rate.high)) {} }
                    }
                    td.figure { (rate.interval()) }
                }
            }
        }
    }
}

fn latency_chart(latencies: &[Duration]) -> Html {
    let longest = latencies.last().copied().unwrap_or_default().max(Duration::from_micros(1));
    let step = longest / HISTOGRAM_BARS as u32;
    let mut counts = [0; HISTOGRAM_BARS];
    for latency in latencies {
        counts[(latency.div_duration_f64(step) as usize).min(HISTOGRAM_BARS - 1)] += 1;
    }
    let tallest = counts.into_iter().fold(1, usize::max);
    html! {
        .histogram {
            @for (index, count) in (0..).zip(counts) {
                div style={ "height:" (count * 100 / tallest) "%" } title=(format!("from {:.2?}", step * index)) {
                    @if count > 0 { span { (count) } }
                }
            }
        }
        .axis { span { "0" } span { (format!("{:.2?}", longest / 2)) } span { (format!("{longest:.2?}")) } }
    }
}
