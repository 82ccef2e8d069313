//! Unions: the one variant that a value is, or why there is none.

use serde_json::Value;

use super::{Conformer, Trial, is_same_name};
use crate::decode::parse::Json;
use crate::decode::shape::{Field, Kind, Node, NodeId, Others, Shape};

impl Conformer<'_> {
    pub(super) fn union(&mut self, node: &Node, value: &Json<'_>) {
        let shape = self.shape;
        let mut variants: Vec<_> = node.variants.iter().copied().filter(|id| may_fit(&shape[*id], value)).collect();
        if let Json::Object(_) = value {
            // Tags and required keys usually leave one variant, whose problems are the useful ones.
            let is_declared = |key: &str| node.variants.iter().any(|id| shape[*id].field(key).is_some());
            // A variant must not win by dropping what is data to another.
            let keeps_data = |id: NodeId| {
                let drops = |key: &str| shape[id].others == Others::Ignored && shape[id].field(key).is_none();
                shape[id].fields.iter().any(|field| tag_of(shape, field).is_some())
                    || !value.entries().iter().any(|(key, _)| drops(key) && is_declared(key))
            };
            let marks: [&dyn Fn(NodeId) -> bool; 3] =
                [&keeps_data, &|id| has_tags(shape, id, value), &|id| has_required_keys(shape, id, value)];
            for has_mark in marks {
                if variants.iter().any(|id| has_mark(*id)) {
                    variants.retain(|id| has_mark(*id));
                }
            }
        }
        if let [only] = variants[..] {
            return self.value(only, value);
        }
        let mut trials = Vec::new();
        for id in variants {
            let trial = self.trial(id, value);
            if (trial.faults, trial.conversions, trial.dropped_keys) == (0, 0, 0) {
                return self.adopt(trial);
            }
            trials.push(trial);
        }
        let rank = |trial: &Trial| (trial.faults, trial.dropped_keys, trial.conversions > 0);
        trials.sort_by_key(rank);
        let is_tied = |best: &Trial| trials[1..].iter().any(|other| rank(other) == rank(best) && other.out != best.out);
        match trials.first() {
            Some(best) if best.faults == 0 && is_tied(best) => {
                self.fault(|| format!("could be read as more than one of: {}", node.expected));
            }
            Some(best) if best.faults == 0 || matches!(value, Json::Object(_) | Json::Array(_)) => {
                self.adopt(trials.swap_remove(0));
            }
            _ => self.mismatch(&node.expected, value),
        }
    }
}

fn may_fit(node: &Node, value: &Json<'_>) -> bool {
    match value {
        Json::Null => node.admits(Kind::Null),
        Json::Bool(_) => node.admits(Kind::Boolean),
        Json::Number(_) => node.admits(Kind::Integer) || node.admits(Kind::Number),
        Json::String(_) => node.kinds != [Kind::Null],
        Json::Array(_) => node.admits(Kind::Array),
        Json::Object(_) => node.admits(Kind::Object),
    }
}

fn tag_of<'a>(shape: &'a Shape, field: &Field) -> Option<&'a str> {
    match shape[field.node].values.as_deref() {
        Some([Value::String(tag)]) if field.required => Some(tag),
        _ => None,
    }
}

fn has_tags(shape: &Shape, id: NodeId, value: &Json<'_>) -> bool {
    shape[id].fields.iter().all(|field| {
        let given = value.get(&field.name).and_then(Json::as_str);
        tag_of(shape, field).is_none_or(|tag| given.is_some_and(|text| is_same_name(tag, text)))
    })
}

fn has_required_keys(shape: &Shape, id: NodeId, value: &Json<'_>) -> bool {
    // With a key that is unknown to this variant, the missing one may be here under an alias.
    let node = &shape[id];
    let is_open = node.others != Others::Denied;
    node.fields.iter().all(|field| !field.required || value.get(&field.name).is_some())
        || (is_open && value.entries().iter().any(|(key, _)| node.field(key).is_none()))
}
