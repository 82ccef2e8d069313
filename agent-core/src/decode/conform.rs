//! Checks a loosely parsed value against the schema, and writes it as clean JSON.

mod object;
mod union;

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use serde_json::Value;

use super::alias::{Aliases, Frame, PathStep};
use super::constraint::{Measured, Rule};
use super::number::{Decimal, Number};
use super::parse::{Json, MAX_DEPTH, parse_whole};
use super::tree::{Kind, Node, NodeId, SchemaTree};
use super::validator::canonical;
use super::{Accept, Invalid, MOST_PROBLEMS_SHOWN, Problem};
use crate::text::{excerpt, quote};

pub(super) struct Conformer<'a> {
    tree: &'a SchemaTree,
    aliases: Aliases<'a>,
    path: Vec<Frame>,
    out: String,
    /// The first problems. `faults` counts them all.
    problems: Vec<Problem>,
    faults: usize,
    conversions: usize,
    dropped_keys: usize,
    /// Nested untagged unions can take exponential time; this keeps the work linear in the text.
    fuel: usize,
    unions_entered: usize,
    /// The unions around this place in which more than one variant is being tried.
    open_choices: usize,
    /// What each union made of a nested value, by the value's address, while a choice is open.
    settled: HashMap<(NodeId, usize), Trial>,
}

/// The outcome of trying a value against one node.
#[derive(Clone, Default)]
struct Trial {
    out: String,
    problems: Vec<Problem>,
    faults: usize,
    conversions: usize,
    dropped_keys: usize,
}

impl<'a> Conformer<'a> {
    pub fn new(tree: &'a SchemaTree, text_length: usize, accept: Accept<'a>) -> Self {
        Self {
            tree,
            aliases: Aliases::new(tree, accept),
            path: Vec::new(),
            out: String::new(),
            problems: Vec::new(),
            faults: 0,
            conversions: 0,
            dropped_keys: 0,
            fuel: 100_000 + 16 * text_length,
            unions_entered: 0,
            open_choices: 0,
            settled: HashMap::new(),
        }
    }

    pub fn conform(&mut self, value: &Json<'_>) -> Result<String, Invalid> {
        self.settled.clear();
        let trial = self.trial(self.tree.root, value);
        match trial.faults {
            0 => Ok(trial.out),
            _ if self.fuel == 0 => {
                Err(Invalid::whole("the value fits too many variants to be read"))
            }
            _ => Err(Invalid(trial.problems)),
        }
    }

    fn trial(&mut self, id: NodeId, value: &Json<'_>) -> Trial {
        self.apart(|this| this.value(id, value))
    }

    /// What `work` writes and finds, kept apart from the rest.
    fn apart(&mut self, work: impl FnOnce(&mut Self)) -> Trial {
        let mut trial = Trial::default();
        self.swap(&mut trial);
        work(self);
        self.swap(&mut trial);
        trial
    }

    fn swap(&mut self, trial: &mut Trial) {
        std::mem::swap(&mut self.out, &mut trial.out);
        std::mem::swap(&mut self.problems, &mut trial.problems);
        std::mem::swap(&mut self.faults, &mut trial.faults);
        std::mem::swap(&mut self.conversions, &mut trial.conversions);
        std::mem::swap(&mut self.dropped_keys, &mut trial.dropped_keys);
    }

    fn adopt(&mut self, trial: Trial) {
        self.out += &trial.out;
        let room = (MOST_PROBLEMS_SHOWN + 1).saturating_sub(self.problems.len());
        self.problems.extend(trial.problems.into_iter().take(room));
        self.faults += trial.faults;
        self.conversions += trial.conversions;
        self.dropped_keys += trial.dropped_keys;
    }

    fn fault(&mut self, message: impl FnOnce() -> String) {
        self.faults += 1;
        if self.problems.len() > MOST_PROBLEMS_SHOWN {
            return;
        }
        let mut path = String::new();
        for Frame { node, step } in &self.path {
            let dot = if path.is_empty() { "" } else { "." };
            let _ = match step {
                PathStep::Item(index) => write!(path, "[{index}]"),
                PathStep::Field(index) => {
                    write!(path, "{dot}{}", self.tree[*node].fields[*index].name)
                }
                PathStep::Key(key) => write!(path, "{dot}{}", excerpt(key, 60)),
            };
        }
        self.problems.push(Problem { path, message: message() });
    }

    fn mismatch(&mut self, expected: &str, value: &Json<'_>) {
        self.fault(|| {
            let got = match value {
                Json::Array(items) => format!("a list of {} items", items.len()),
                Json::Object(_) => "an object".to_owned(),
                Json::String(text) => quote(&excerpt(text, 60)),
                scalar => excerpt(&scalar.to_string(), 60).into_owned(),
            };
            format!("expected {expected}, got {got}")
        });
    }

    fn inside<T>(&mut self, node: NodeId, step: PathStep, work: impl FnOnce(&mut Self) -> T) -> T {
        self.path.push(Frame { node, step });
        let result = work(self);
        self.path.pop();
        result
    }

    fn value(&mut self, id: NodeId, value: &Json<'_>) {
        let node = &self.tree[id];
        self.fuel = self.fuel.saturating_sub(1);
        let is_nested = matches!(value, Json::Array(_) | Json::Object(_));
        if self.fuel == 0
            || self.unions_entered > 2 * MAX_DEPTH
            || (is_nested && self.path.len() >= MAX_DEPTH)
        {
            return self.fault(|| format!("nested deeper than the limit of {MAX_DEPTH} levels"));
        }
        if !node.variants.is_empty() {
            self.unions_entered += 1;
            self.union(id, value);
            self.unions_entered -= 1;
            return;
        }
        let (start, faults) = (self.out.len(), self.faults);
        match value {
            Json::Null if node.admits(Kind::Null) => self.out += "null",
            Json::Bool(value) if node.admits(Kind::Boolean) => {
                self.out += if *value { "true" } else { "false" }
            }
            Json::Number(digits) => self.number(node, Decimal::parse(digits), value),
            Json::String(text) if node.admits(Kind::String) => return self.string(id, text, value),
            Json::String(text) => self.unquoted(id, text.trim(), value),
            Json::Array(items) if node.admits(Kind::Array) => self.array(id, items, value),
            Json::Object(_) if node.admits(Kind::Object) => self.object(id, value),
            _ => self.mismatch(&node.expected, value),
        }
        if let Some(values) = node.values.as_ref().filter(|_| self.faults == faults) {
            let written = serde_json::from_str::<Value>(&self.out[start..]).unwrap_or_default();
            let has_equal = || {
                let written = canonical(&written);
                values.iter().any(|value| canonical(value) == written)
            };
            let is_allowed_null = written.is_null() && node.kinds.contains(&Kind::Null);
            if !(values.contains(&written) || has_equal() || is_allowed_null) {
                self.mismatch(&node.expected, value);
            }
        }
    }

    fn measure(&mut self, node: &Node, measured: Measured<'_>, value: &Json<'_>) {
        for constraint in node.constraints.iter().filter(|constraint| !constraint.allows(measured))
        {
            let text = if matches!(constraint.rule, Rule::Pattern(_) | Rule::Format(_)) {
                "a value "
            } else {
                ""
            };
            self.mismatch(&format!("{text}{}", constraint.expected), value);
        }
    }

    fn number(&mut self, node: &Node, decimal: Option<Decimal<'_>>, value: &Json<'_>) {
        let json = match decimal {
            Some(decimal) if node.admits(Kind::Number) => Some(decimal.to_json()),
            Some(decimal) if node.admits(Kind::Integer) => decimal.to_integer(),
            _ => None,
        };
        let Some((number, json)) = json.and_then(|json| Some((Number::parse(&json)?, json))) else {
            return self.mismatch(&node.expected, value);
        };
        self.conversions += usize::from(*value != Json::Number(&json));
        self.measure(node, Measured::Number(number), value);
        self.out += &if node.is_exact { quote(&json) } else { json };
    }

    fn string(&mut self, id: NodeId, text: &str, value: &Json<'_>) {
        let (node, mut text) = (&self.tree[id], text);
        if let Some(values) =
            node.values.as_ref().filter(|values| !values.iter().any(|value| value == text))
        {
            self.conversions += 1;
            let mut alike =
                values.iter().filter_map(Value::as_str).filter(|name| is_same_name(name, text));
            match (alike.next(), alike.next()) {
                (Some(name), None) => text = name,
                _ if self.aliases.is_variant(&self.path, id, text) => {}
                _ => return self.mismatch(&node.expected, value),
            }
        }
        self.measure(node, Measured::Text(text), value);
        self.out += &quote(text);
    }

    /// A string where the type wants something else.
    fn unquoted(&mut self, id: NodeId, text: &str, value: &Json<'_>) {
        let node = &self.tree[id];
        self.conversions += 1;
        let truth = ["true", "false"].into_iter().find(|word| word.eq_ignore_ascii_case(text));
        if let Some(word) = truth.filter(|_| node.admits(Kind::Boolean)) {
            self.out += word;
        } else if let Some(decimal) = Decimal::parse(text) {
            let is_ambiguous = !node.admits(Kind::Number) && decimal.may_group_thousands();
            self.number(node, (!is_ambiguous).then_some(decimal), value);
        } else {
            match parse_whole(super::unfenced(text)) {
                Some(inner @ (Json::Array(_) | Json::Object(_))) => {
                    // Its addresses are used again once it is dropped.
                    let outer = std::mem::take(&mut self.settled);
                    self.value(id, &inner);
                    self.settled = outer;
                }
                _ => self.mismatch(&node.expected, value),
            }
        }
    }

    fn array(&mut self, id: NodeId, items: &[Json<'_>], value: &Json<'_>) {
        let node = &self.tree[id];
        self.measure(node, Measured::Items(items.len()), value);
        let is_set =
            node.constraints.iter().any(|constraint| matches!(constraint.rule, Rule::Unique));
        let mut seen = HashSet::new();
        self.out.push('[');
        for (index, item) in items.iter().enumerate() {
            self.out += if index == 0 { "" } else { "," };
            self.inside(id, PathStep::Item(index), |this| {
                let (start, faults) = (this.out.len(), this.faults);
                this.value(node.item(index), item);
                let written = |this: &Self| {
                    canonical(&super::from_checked(&this.out[start..]).unwrap_or_default())
                };
                if is_set && this.faults == faults && !seen.insert(written(this)) {
                    this.mismatch("no item twice", item);
                }
            });
        }
        self.out.push(']');
        if let Some(wanted) = node.contains
            && !items.iter().any(|item| self.trial(wanted, item).faults == 0)
        {
            self.mismatch(&format!("a list that contains {}", self.tree[wanted].expected), value);
        }
    }
}

fn is_same_name(name: &str, text: &str) -> bool {
    name.chars().flat_map(char::to_lowercase).eq(text.trim().chars().flat_map(char::to_lowercase))
}
