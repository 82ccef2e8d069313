//! Unions: the one variant that a value is, or why there is none.
//!
//! Take an untagged enum of `Square { side: u32 }` and `Oblong { side: u32, other: Option<u32> }`.
//! For `{"side": 2, "other": 3}` the square would drop a key that is
//! data to the oblong, so the oblong is chosen. But serde takes the first variant that it can read,
//! and would give a square. So the choice is checked against serde's rules last, and here the value
//! is refused. Where an earlier variant has a field that the chosen one ignores, serde can be
//! steered instead: a decoy, a value of the wrong kind for that field, makes it pass on.

use serde_json::Value;

use super::{Conformer, Trial, is_same_name};
use crate::decode::hidden_errors;
use crate::decode::number::Number;
use crate::decode::parse::{Json, parse_whole};
use crate::decode::serde_rules::{self, decoy};
use crate::decode::tree::{ANY, Field, Kind, Node, NodeId, Others, SchemaTree};
use crate::schema::Origin;

/// Up to this many unions inside each other, serde's search for the variants is quick.
const SHALLOW: usize = 6;

impl Conformer<'_> {
    pub(super) fn union(&mut self, id: NodeId, value: &Json<'_>) {
        if self.open_choices == 0 || !matches!(value, Json::Array(_) | Json::Object(_)) {
            return self.choose(id, value);
        }
        // Every variant of an outer union comes by here. Without this, the time would double with
        // each level.
        let key = (id, std::ptr::from_ref(value).addr());
        if !self.settled.contains_key(&key) {
            let trial = self.apart(|this| this.choose(id, value));
            self.settled.insert(key, trial);
        }
        self.adopt(self.settled[&key].clone());
    }

    pub(super) fn is_deep_in_unions(&self) -> bool {
        self.tree.origin == Origin::Derived && self.unions_entered > SHALLOW
    }

    /// Tries one variant, and makes sure that serde will read the result as that variant.
    fn variant(&mut self, union: &Node, id: NodeId, value: &Json<'_>) -> Trial {
        let tree = self.tree;
        let earlier = union.variants.iter().copied().take_while(|earlier| *earlier != id);
        let is_rival = |earlier: &NodeId| {
            let node = &tree[*earlier];
            let takes_list = node.is_struct() && matches!(value, Json::Array(_));
            takes_list || (node.kinds != [Kind::Null] && has_tags(tree, *earlier, value))
        };
        let rivals: Vec<_> =
            earlier.filter(|_| tree.origin == Origin::Derived).filter(is_rival).collect();
        let decoy =
            |rival: &NodeId| decoy(tree, *rival, id).filter(|_| matches!(value, Json::Object(_)));
        let mut trial = self.trial(id, value);
        if trial.faults == 0
            && tree.origin == Origin::Derived
            && may_fall_through(tree, union, id, value)
        {
            hidden_errors::mark(&mut trial.out);
        }
        if trial.faults > 0 || rivals.is_empty() {
            return trial;
        }
        for rival in rivals {
            // serde's own time doubles with each level, unless it gives up a wrong variant at once.
            // And a key that is no field of the rival may still be an alias of one.
            let may_have_alias =
                value.entries().iter().any(|(key, _)| tree[rival].field(key).is_none());
            let may_take = self.is_deep_in_unions() || may_have_alias;
            if let Some(decoy) = decoy(&rival).filter(|_| may_take) {
                serde_rules::insert_decoy(&mut trial.out, decoy);
                continue;
            }
            if !parse_whole(&trial.out)
                .is_some_and(|written| serde_rules::takes(tree, rival, &written))
            {
                continue;
            }
            if tree[id].is_exact
                && let Some(digits) = as_number_past(tree, rival, &trial.out)
            {
                trial.out = digits;
                continue;
            }
            match decoy(&rival) {
                Some(decoy) => serde_rules::insert_decoy(&mut trial.out, decoy),
                None => {
                    return self.apart(|this| {
                        this.fault(|| {
                            format!("could be read as more than one of: {}", union.expected)
                        })
                    });
                }
            }
        }
        trial
    }

    fn choose(&mut self, id: NodeId, value: &Json<'_>) {
        let tree = self.tree;
        let node = &tree[id];
        let mut variants: Vec<_> =
            node.variants.iter().copied().filter(|id| may_fit(&tree[*id], value)).collect();
        // A variant of floats would round an integer that another holds exactly.
        if matches!(value, Json::Number(digits) if Number::parse(digits).is_some_and(|number| !number.survives_as_float()))
            && variants.iter().any(|id| tree[*id].admits(Kind::Integer))
        {
            variants.retain(|id| tree[*id].admits(Kind::Integer));
        }
        if let Json::Object(_) = value {
            // Tags and required keys usually leave one variant, whose problems are the useful ones.
            let is_declared =
                |key: &str| node.variants.iter().any(|id| tree[*id].field(key).is_some());
            // A variant must not win by dropping what is data to another.
            let keeps_data = |id: NodeId| {
                let drops_others = tree[id].others == Others::Ignored || is_unit_variant(tree, id);
                let drops = |key: &str| drops_others && tree[id].field(key).is_none();
                !value
                    .entries()
                    .iter()
                    .any(|(key, value)| *value != Json::Null && drops(key) && is_declared(key))
            };
            let is_named = |id: NodeId| {
                tree[id].fields.iter().any(|field| tag_of(tree, field).is_some())
                    && has_tags(tree, id, value)
            };
            if variants.iter().any(|id| is_named(*id) && !keeps_data(*id)) {
                variants.retain(|id| is_named(*id));
            }
            if !variants.is_empty() && !variants.iter().any(|id| keeps_data(*id)) {
                return self
                    .fault(|| format!("has the fields of more than one of: {}", node.expected));
            }
            let marks: [&dyn Fn(NodeId) -> bool; 3] =
                [&keeps_data, &|id| has_tags(tree, id, value), &|id| {
                    has_required_keys(tree, id, value)
                }];
            for has_mark in marks {
                if variants.iter().any(|id| has_mark(*id)) {
                    variants.retain(|id| has_mark(*id));
                }
            }
        }
        if let [only] = variants[..] {
            let trial = self.variant(node, only, value);
            return self.adopt(trial);
        }
        let mut trials = Vec::new();
        for id in variants {
            self.open_choices += 1;
            let trial = self.variant(node, id, value);
            self.open_choices -= 1;
            if (trial.faults, trial.conversions, trial.dropped_keys) == (0, 0, 0) {
                return self.adopt(trial);
            }
            trials.push(trial);
        }
        let rank = |trial: &Trial| (trial.faults, trial.dropped_keys, trial.conversions > 0);
        trials.sort_by_key(rank);
        let is_tied = |best: &Trial| {
            trials[1..].iter().any(|other| rank(other) == rank(best) && other.out != best.out)
        };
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

/// As text, a decimal would go to an earlier `String`. As a number it must survive an `f64`.
fn as_number_past(tree: &SchemaTree, rival: NodeId, quoted: &str) -> Option<String> {
    let digits = quoted.trim_matches('"');
    let survives = digits.parse::<f64>().is_ok_and(|number| number.to_string() == digits);
    (survives && !serde_rules::takes(tree, rival, &Json::Number(digits))).then(|| digits.to_owned())
}

/// Whether a later variant would take the value without some of its keys, should serde refuse this
/// one.
fn may_fall_through(tree: &SchemaTree, union: &Node, id: NodeId, value: &Json<'_>) -> bool {
    let mut later = union.variants.iter().copied().skip_while(|other| *other != id).skip(1);
    later.any(|other| {
        let drops_key = value.entries().iter().any(|(key, _)| tree[other].field(key).is_none());
        tree[other].others == Others::Ignored
            && drops_key
            && has_tags(tree, other, value)
            && tree[other].has_required_in(value)
    })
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

fn tag_of<'a>(tree: &'a SchemaTree, field: &Field) -> Option<&'a str> {
    match tree[field.node].values.as_deref() {
        Some([Value::String(tag)]) if field.required => Some(tag),
        _ => None,
    }
}

fn is_unit_variant(tree: &SchemaTree, id: NodeId) -> bool {
    let is_tag_alone = matches!(&tree[id].fields[..], [only] if tag_of(tree, only).is_some());
    is_tag_alone && tree.origin == Origin::Derived && tree[id].others == Others::Kept(ANY)
}

fn has_tags(tree: &SchemaTree, id: NodeId, value: &Json<'_>) -> bool {
    tree[id].fields.iter().all(|field| {
        let given = value.get(&field.name).and_then(Json::as_str);
        tag_of(tree, field).is_none_or(|tag| given.is_some_and(|text| is_same_name(tag, text)))
    })
}

fn has_required_keys(tree: &SchemaTree, id: NodeId, value: &Json<'_>) -> bool {
    // With a key that is unknown to this variant, the missing one may be here under an alias.
    let node = &tree[id];
    let is_open = node.others != Others::Denied;
    node.has_required_in(value)
        || (is_open && value.entries().iter().any(|(key, _)| node.field(key).is_none()))
}
