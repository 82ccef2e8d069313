//! Checks of the tools that ran.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use typed_agent::ToolCall;

use crate::{Case, Eval, Verdict};

/// A call of a tool: one that ran, or one that a check expects.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Call {
    /// The tool's name.
    pub name: String,
    /// The arguments as the model wrote them. An expected call lists only those that matter.
    #[serde(default = "no_arguments")]
    pub arguments: Value,
}

fn no_arguments() -> Value {
    json!({})
}

impl Call {
    /// Expects a call of this tool, with any arguments.
    pub fn to(name: impl Into<String>) -> Self {
        Self { name: name.into(), arguments: no_arguments() }
    }

    /// Expects this argument as well. `None` expects it to be absent.
    #[must_use]
    pub fn with(mut self, argument: &str, value: impl Serialize) -> Self {
        self.arguments[argument] = json!(value);
        self
    }

    pub(crate) fn of(call: &ToolCall) -> Self {
        let arguments = match call.arguments.trim() {
            "" | "null" => no_arguments(),
            text => serde_json::from_str(text).unwrap_or_else(|_| text.into()),
        };
        Self { name: call.name.clone(), arguments }
    }

    fn is_met_by(&self, ran: &Self) -> bool {
        self.name == ran.name
            && (self.arguments == no_arguments() || fits(&self.arguments, &ran.arguments))
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.name, self.arguments)
    }
}

/// Whether a tool that was sent `written` got what is `expected`.
fn fits(expected: &Value, written: &Value) -> bool {
    match (expected, written) {
        (Value::Object(fields), Value::Object(_)) => {
            fields.iter().all(|(key, value)| fits(value, &written[key]))
        }
        (Value::Array(expected), Value::Array(written)) => {
            expected.len() == written.len() && expected.iter().zip(written).all(|(a, b)| fits(a, b))
        }
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => {
            a.as_f64() == b.as_f64()
        }
        (Value::String(_) | Value::Null, _) => expected == written,
        // The agent reads `"5"` as 5 for a tool that takes a number.
        (_, Value::String(text)) => {
            serde_json::from_str(text).is_ok_and(|inner| fits(expected, &inner))
        }
        _ => expected == written,
    }
}

impl<I, O, E> Eval<I, O, E> {
    /// These calls ran, in any order, and no others.
    pub fn calls(
        self,
        expected: impl Fn(&Case<I, E>) -> Vec<Call> + Send + Sync + 'static,
    ) -> Self {
        self.check_trace("calls", move |case, trace| {
            compare(&expected(case), &trace.calls, match_in_any_order)
        })
    }

    /// These calls ran, in this order, and no others.
    pub fn calls_in_order(
        self,
        expected: impl Fn(&Case<I, E>) -> Vec<Call> + Send + Sync + 'static,
    ) -> Self {
        self.check_trace("calls in order", move |case, trace| {
            compare(&expected(case), &trace.calls, match_in_order)
        })
    }

    /// This tool did not run.
    pub fn never_calls(self, tool: impl Into<String>) -> Self {
        let tool = tool.into();
        self.check_trace(&format!("never {tool}"), move |_, trace| {
            let call = trace.calls.iter().find(|call| call.name == tool);
            call.map_or_else(Verdict::pass, |call| Verdict::fail(format!("ran {call}")))
        })
    }
}

fn compare(expected: &[Call], ran: &[Call], matches: fn(&[Call], &[Call]) -> bool) -> Verdict {
    let list = |calls: &[Call]| calls.iter().map(Call::to_string).collect::<Vec<_>>().join(", ");
    let passed = expected.len() == ran.len() && matches(expected, ran);
    Verdict::pass_if(passed, || format!("expected [{}], ran [{}]", list(expected), list(ran)))
}

fn match_in_order(expected: &[Call], ran: &[Call]) -> bool {
    expected.iter().zip(ran).all(|(expected, ran)| expected.is_met_by(ran))
}

fn match_in_any_order(expected: &[Call], ran: &[Call]) -> bool {
    let mut claims = vec![None; ran.len()];
    expected.iter().all(|call| claim(call, ran, &mut claims, &mut vec![false; ran.len()]))
}

/// Finds `expected` a call of its own. A looser expectation gives up the one that it holds, if it
/// can have another.
fn claim<'a>(
    expected: &'a Call,
    ran: &[Call],
    claims: &mut [Option<&'a Call>],
    tried: &mut [bool],
) -> bool {
    for (index, call) in ran.iter().enumerate() {
        if tried[index] || !expected.is_met_by(call) {
            continue;
        }
        tried[index] = true;
        if claims[index].is_none_or(|holder| claim(holder, ran, claims, tried)) {
            claims[index] = Some(expected);
            return true;
        }
    }
    false
}
