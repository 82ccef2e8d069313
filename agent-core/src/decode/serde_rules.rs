//! What serde does with an untagged enum: it takes the first variant that it can read.
//!
//! It knows nothing of a schema's ranges, lengths and patterns, and passes over keys that a struct
//! does not have.

use std::collections::HashMap;

use serde_json::Value;

use super::constraint::{Constraint, Measured, Rule};
use super::format::Format;
use super::number::{Decimal, Number};
use super::parse::Json;
use super::tree::{Kind, Node, NodeId, Others, SchemaTree};

const DEEPEST_COMPARISON: usize = 6;
/// Blanks on both sides of a decoy, which nobody writes.
pub(super) const DECOY_MARK: &str = "\r\t\r\t\r";

/// Whether serde would read `value` as this node.
pub(super) fn takes(tree: &SchemaTree, id: NodeId, value: &Json<'_>) -> bool {
    Reader { tree, known: HashMap::new() }.takes(id, value)
}

/// An entry that `rival` fails on and that `chosen` passes over.
pub(super) fn decoy(tree: &SchemaTree, rival: NodeId, chosen: NodeId) -> Option<(String, Value)> {
    let chosen = Some(&tree[chosen]).filter(|chosen| chosen.others == Others::Ignored)?;
    let mut own = tree[rival]
        .fields
        .iter()
        .filter(|field| chosen.field(&field.name).is_none() && !field.may_be_flattened);
    own.find_map(|field| Some((field.name.clone(), tree[field.node].misfit(tree)?)))
}

pub(super) fn insert_decoy(object: &mut String, (key, value): (String, Value)) {
    let comma = if object == "{}" { "" } else { "," };
    object.insert_str(
        1,
        &format!("{DECOY_MARK}{}:{value}{comma}{DECOY_MARK}", crate::text::quote(&key)),
    );
}

/// Clean JSON as a person or a store should get it.
pub(crate) fn without_decoys(json: &str) -> String {
    json.split(DECOY_MARK).step_by(2).collect()
}

/// Refuses a type with a variant that serde would always read as an earlier one.
pub(super) fn check_variants(tree: &SchemaTree) -> Result<(), String> {
    for union in tree.nodes() {
        for (place, &later) in union.variants.iter().enumerate() {
            // Between plain values with the same rules, such as `f64` and `i64`, nothing is lost.
            let matters =
                |id: NodeId| has_unknown_rule(tree, id) || differs_unseen(tree, id, later);
            let hides = |&id: &NodeId| {
                matters(id) && decoy(tree, id, later).is_none() && covers(tree, id, later, 0)
            };
            if let Some(earlier) = union.variants[..place].iter().position(hides) {
                let (earlier, later) = (earlier + 1, place + 1);
                return Err(format!(
                    "serde would read variant {later} of an untagged enum as its variant {earlier}, since it ignores \
                     unknown fields and the schema's limits; give the enum a tag, as in `#[serde(tag = \"type\")]`, \
                     or put the variant with more fields first"
                ));
            }
        }
    }
    Ok(())
}

/// Whether two structs mean different things. Twins with text in them may differ by a type that
/// checks it, as an id's does.
fn differs_unseen(tree: &SchemaTree, earlier: NodeId, later: NodeId) -> bool {
    let fields = &tree[earlier].fields;
    let has_more =
        tree[later].fields.iter().any(|field| tree[earlier].field(&field.name).is_none());
    let has_rule = fields.iter().any(|field| has_unknown_rule(tree, field.node));
    let has_text = fields.iter().any(|field| tree[field.node].kinds == [Kind::String]);
    !fields.is_empty() && (has_more || has_rule || !has_text)
}

fn has_unknown_rule(tree: &SchemaTree, id: NodeId) -> bool {
    let node = &tree[id];
    let has_own = |node: &Node| known_rules(node).count() < node.constraints.len();
    let is_list_with_rule = node.kinds == [Kind::Array] && node.items != id && {
        let items = &tree[node.items];
        !items.fields.is_empty() || has_own(items)
    };
    has_own(node) || is_list_with_rule
}

/// Whether serde reads every value of `later` as `earlier`. In doubt, it does not.
fn covers(tree: &SchemaTree, earlier: NodeId, later: NodeId, depth: usize) -> bool {
    let (wide, narrow) = (&tree[earlier], &tree[later]);
    let inner = |earlier, later| earlier == later || covers(tree, earlier, later, depth + 1);
    if depth > DEEPEST_COMPARISON {
        return false;
    }
    if !narrow.variants.is_empty() {
        return narrow.variants.iter().all(|later| inner(earlier, *later));
    }
    if !wide.variants.is_empty() {
        return wide.variants.iter().any(|earlier| inner(*earlier, later));
    }
    let takes_kind =
        |kind: &Kind| wide.admits(*kind) || (*kind == Kind::Integer && wide.admits(Kind::Number));
    let has_kinds =
        wide.kinds.is_empty() || (!narrow.kinds.is_empty() && narrow.kinds.iter().all(takes_kind));
    let has_values = wide.values.as_ref().is_none_or(|all| {
        narrow.values.as_ref().is_some_and(|some| some.iter().all(|value| all.contains(value)))
    });
    let has_rules = known_rules(wide)
        .all(|rule| narrow.constraints.iter().any(|other| other.expected == rule.expected));
    let has_fields = || {
        wide.fields.iter().all(|field| {
            match narrow.field(&field.name).map(|index| &narrow.fields[index]) {
                Some(other) => (other.required || !field.required) && inner(field.node, other.node),
                None => !field.required && !matches!(narrow.others, Others::Kept(_)),
            }
        })
    };
    let takes_rest = || {
        let mut rest = narrow.fields.iter().filter(|field| wide.field(&field.name).is_none());
        match (wide.others, narrow.others) {
            (Others::Ignored, _) => true,
            (Others::Denied, others) => rest.next().is_none() && !matches!(others, Others::Kept(_)),
            (Others::Kept(values), Others::Kept(others)) if !inner(values, others) => false,
            (Others::Kept(values), _) => rest.all(|field| inner(values, field.node)),
        }
    };
    let has_items = || {
        (0..=wide.tuple.len().max(narrow.tuple.len()))
            .all(|index| inner(wide.item(index), narrow.item(index)))
    };
    has_kinds && has_values && has_rules && has_fields() && takes_rest() && has_items()
}

/// The rules that come from the Rust type itself, such as a `u8`'s range or a tuple's length.
fn known_rules(node: &Node) -> impl Iterator<Item = &Constraint> {
    let length = |is_most: bool| {
        node.constraints.iter().find_map(|constraint| match constraint.rule {
            Rule::Characters(least, most) | Rule::Items(least, most) => {
                (is_most == (most != usize::MAX)).then_some(if is_most { most } else { least })
            }
            _ => None,
        })
    };
    let (least, most) = (length(false), length(true));
    node.constraints.iter().filter(move |constraint| match constraint.rule {
        Rule::Bound(Number::Integer(bound), ..) => {
            node.integer_range.is_some_and(|range| range.contains(&bound))
        }
        Rule::Characters(..) => least == Some(1) && most == Some(1),
        Rule::Items(..) => least == most,
        Rule::Format(Format::Text { name, .. }) => name != "email",
        Rule::Format(Format::Integer { .. } | Format::Single) => true,
        _ => false,
    })
}

struct Reader<'a> {
    tree: &'a SchemaTree,
    /// By node and address, so that nested unions take no exponential time.
    known: HashMap<(NodeId, usize), bool>,
}

impl Reader<'_> {
    fn takes(&mut self, id: NodeId, value: &Json<'_>) -> bool {
        let node = &self.tree[id];
        if node.variants.is_empty() {
            return self.takes_as(node, value);
        }
        let key = (id, std::ptr::from_ref(value).addr());
        if let Some(known) = self.known.get(&key) {
            return *known;
        }
        self.known.insert(key, false);
        let takes = node.variants.iter().any(|id| self.takes(*id, value));
        self.known.insert(key, takes);
        takes
    }

    fn takes_as(&mut self, node: &Node, value: &Json<'_>) -> bool {
        let allows = |measured| known_rules(node).all(|rule| rule.allows(measured));
        let is_listed = |text: &str| {
            node.values.as_ref().is_none_or(|values| values.iter().any(|value| value == text))
        };
        match value {
            Json::Null => node.admits(Kind::Null),
            Json::Bool(_) => node.admits(Kind::Boolean),
            Json::Number(digits) => Number::parse(digits).is_some_and(|number| {
                let is_integer = matches!(number, Number::Integer(_)) && node.admits(Kind::Integer);
                let is_listed = node.values.as_ref().is_none_or(|values| {
                    values.iter().any(|value| value.as_f64() == Some(number.float()))
                });
                (is_integer || node.admits(Kind::Number))
                    && is_listed
                    && allows(Measured::Number(number))
            }),
            Json::String(text) if node.is_exact => Decimal::parse(text).is_some(),
            Json::String(text) => {
                node.admits(Kind::String) && is_listed(text) && allows(Measured::Text(text))
            }
            Json::Array(items) if node.is_struct() => {
                node.fields
                    .get(items.len()..)
                    .is_some_and(|rest| rest.iter().all(|field| field.has_default))
                    && node
                        .fields
                        .iter()
                        .zip(items)
                        .all(|(field, item)| self.takes(field.node, item))
            }
            Json::Array(items) => {
                node.admits(Kind::Array)
                    && allows(Measured::Items(items.len()))
                    && items
                        .iter()
                        .enumerate()
                        .all(|(index, item)| self.takes(node.item(index), item))
            }
            Json::Object(entries) => {
                node.admits(Kind::Object)
                    && node.has_required_in(value)
                    && entries.iter().all(|(key, value)| match (node.field(key), node.others) {
                        (Some(index), _) => self.takes(node.fields[index].node, value),
                        (None, Others::Kept(values)) => self.takes(values, value),
                        (None, Others::Ignored) => true,
                        (None, Others::Denied) => node
                            .patterned
                            .iter()
                            .any(|(keys, values)| keys.is_match(key) && self.takes(*values, value)),
                    })
            }
        }
    }
}
