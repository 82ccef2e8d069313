//! A small value that fits a schema.

use std::cmp::Ordering;

use serde_json::{Map, Value, json};

use super::constraint::{Measured, Rule};
use super::format::Format;
use super::number::Number;
use super::tree::{Kind, Node, NodeId, SchemaTree};

const LONGEST: usize = 4096;

/// `None` for a type of which every value is infinite.
pub(super) fn sample(tree: &SchemaTree, id: NodeId) -> Option<Value> {
    sample_avoiding(tree, id, &mut Vec::new())
}

fn sample_avoiding(tree: &SchemaTree, id: NodeId, open: &mut Vec<NodeId>) -> Option<Value> {
    if open.contains(&id) {
        return None;
    }
    open.push(id);
    let value = build(&tree[id], &mut |child| sample_avoiding(tree, child, open));
    open.pop();
    value
}

fn build(node: &Node, child: &mut dyn FnMut(NodeId) -> Option<Value>) -> Option<Value> {
    if let Some(value) =
        node.example.as_ref().or(node.values.as_ref().and_then(|values| values.first()))
    {
        return Some(value.clone());
    }
    if !node.variants.is_empty() {
        return node.variants.iter().find_map(|id| child(*id));
    }
    let least = node.constraints.iter().filter_map(|constraint| match constraint.rule {
        Rule::Characters(least, _) | Rule::Items(least, _) => Some(least.min(LONGEST)),
        _ => None,
    });
    let least = least.max().unwrap_or(0);
    Some(match node.kinds.first() {
        None | Some(Kind::Null) => Value::Null,
        Some(Kind::Boolean) => false.into(),
        Some(Kind::Integer | Kind::Number) => number(node),
        Some(Kind::String) => {
            let example = node.constraints.iter().find_map(|constraint| match constraint.rule {
                Rule::Format(Format::Text { example, .. }) => Some(example.to_owned()),
                _ => None,
            });
            example.unwrap_or_else(|| "a".repeat(least.max(1))).into()
        }
        Some(Kind::Array) => (0..least.max(node.tuple.len()))
            .map(|index| child(node.item(index)))
            .collect::<Option<_>>()?,
        Some(Kind::Object) => {
            let required = node.fields.iter().filter(|field| field.required);
            required
                .map(|field| Some((field.name.clone(), child(field.node)?)))
                .collect::<Option<Map<_, _>>>()?
                .into()
        }
    })
}

fn number(node: &Node) -> Value {
    let mut guesses = vec![1.0, 0.0];
    for constraint in &node.constraints {
        match constraint.rule {
            Rule::Bound(bound, side, _) => {
                let inward = if side == Ordering::Greater { 1.0 } else { -1.0 };
                guesses.extend([0.0, 1.0, 0.5, 0.001].map(|step| bound.float() + inward * step));
            }
            Rule::MultipleOf(step) => guesses.push(step.float()),
            _ => {}
        }
    }
    let fits = |guess: &f64| {
        (guess.fract() == 0.0 || node.admits(Kind::Number))
            && node
                .constraints
                .iter()
                .all(|constraint| constraint.allows(Measured::Number(Number::Float(*guess))))
    };
    let guess = guesses.into_iter().find(fits).unwrap_or_default();
    if guess.fract() == 0.0 { json!(guess as i64) } else { json!(guess) }
}
