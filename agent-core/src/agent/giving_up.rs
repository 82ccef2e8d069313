//! What the outer model reads of an inner run that cannot go on. It needs to know what was done, so
//! as not to ask for it again.

use crate::{Error, ErrorKind, Message, RunState};

const GAVE_UP: &str = "The agent gave up.";
const STOPPED_AT: &str = "The workflow stopped at";
const EFFECTS: &str = " What took effect: ";
const NO_EFFECTS: &str = "nothing";

/// The report on a run that cannot go on as it stands.
pub(super) fn at_dead_end(state: &RunState) -> Option<String> {
    Some(report(GAVE_UP, &effects(state), &state.dead_end()?.to_string()))
}

/// The report on the run that an error has ended, unless that error is the outer run's too.
pub(crate) fn given_up(error: &Error) -> Option<String> {
    let state = error.state()?;
    at_dead_end(state).or_else(|| {
        let limit = state.limit_spent_inside().filter(|_| error.kind() == ErrorKind::LimitExceeded);
        Some(report(GAVE_UP, &effects(state), &limit?.to_string()))
    })
}

pub(crate) fn stopped_at(step: &str, effects: &[String], reason: &str) -> String {
    report(&format!("{STOPPED_AT} `{step}`."), effects, reason)
}

fn report(opening: &str, effects: &[String], reason: &str) -> String {
    let effects = if effects.is_empty() { NO_EFFECTS.to_owned() } else { effects.join(", ") };
    format!("{opening}{EFFECTS}{effects}.\n{reason}")
}

/// The names of a run's calls that took effect, at any depth.
pub(crate) fn effects(state: &RunState) -> Vec<String> {
    let history = state.to_history();
    let ended = history.iter().flat_map(Message::results).filter_map(|result| {
        if result.is_error { effects_in_report(&result.content) } else { Some(&*result.name) }
    });
    let mut names: Vec<_> = ended.map(str::to_owned).collect();
    for (call, inside) in state.unfinished_calls() {
        names.extend(inside.iter().flat_map(|inside| inside.runs.values()).flat_map(effects));
        names.push(format!("perhaps a part of {}", call.name));
    }
    names
}

/// An agent or a workflow further in has given up too.
fn effects_in_report(text: &str) -> Option<&str> {
    let is_report = |line: &&str| line.starts_with(GAVE_UP) || line.starts_with(STOPPED_AT);
    let (_, names) = text.lines().next().filter(is_report)?.split_once(EFFECTS)?;
    names.strip_suffix('.').filter(|names| *names != NO_EFFECTS)
}
