//! Finds serde's aliases and flattened `Option`s, which no schema mentions, by asking the type.
//!
//! A key is an alias of a field if the type takes it in the field's place, and refuses the two
//! together. The question is put with a tiny sample value, so its cost does not grow with the
//! reply.

use std::collections::HashMap;

use serde_json::Value;

use super::Accept;
use super::sample::sample;
use super::tree::{Kind, NodeId, Others, SchemaTree};

const MOST_QUESTIONS: usize = 256;
const LONGEST_NAME: usize = 128;

/// One level of the way from the root to a value.
pub(super) struct Frame {
    pub node: NodeId,
    pub step: PathStep,
}

pub(super) enum PathStep {
    Field(usize),
    Key(String),
    Item(usize),
}

pub(super) struct Aliases<'a> {
    tree: &'a SchemaTree,
    accept: Accept<'a>,
    answers: HashMap<(NodeId, String), Option<usize>>,
}

impl<'a> Aliases<'a> {
    pub fn new(tree: &'a SchemaTree, accept: Accept<'a>) -> Self {
        Self { tree, accept, answers: HashMap::new() }
    }

    /// The index of the field that `key` is another name of.
    pub fn field(&mut self, path: &[Frame], id: NodeId, key: &str) -> Option<usize> {
        let tree = self.tree;
        let fields = &tree[id].fields;
        if fields.is_empty() {
            return None;
        }
        self.remembered(id, key, |this| {
            let base = sample(tree, id).filter(Value::is_object)?;
            fields.iter().position(|field| {
                let mut object = base.clone();
                // A type may refuse a made-up value, but an `Option` takes null.
                let is_nullable = tree.choices(field.node).any(|node| node.admits(Kind::Null));
                let value = sample(tree, field.node).filter(|_| !is_nullable).unwrap_or_default();
                object[&field.name] = value.clone();
                let own_name_alone = object.clone();
                object[key] = value;
                let Err(error) = this.ask(path, object.clone()) else { return false };
                if error.to_string().starts_with(&format!("duplicate field `{}`", field.name)) {
                    return true;
                }
                // An untagged enum hides the reason. A map's values can fail for other reasons.
                object.as_object_mut().map(|object| object.shift_remove(&field.name));
                !matches!(tree[id].others, Others::Kept(_))
                    && this.ask(path, own_name_alone).is_ok()
                    && this.ask(path, object).is_ok()
            })
        })
    }

    /// Whether the enum at `path` knows `name`, and does not just take any text.
    pub fn is_variant(&mut self, path: &[Frame], id: NodeId, name: &str) -> bool {
        let is_known = |this: &mut Self| {
            this.ask(path, name.into()).is_ok() && this.ask(path, "\0".into()).is_err()
        };
        self.remembered(id, name, |this| is_known(this).then_some(0)).is_some()
    }

    /// Whether the field is part of a flattened `Option`, which serde makes `None` on any error.
    pub fn is_flattened(&mut self, path: &[Frame], id: NodeId, index: usize) -> bool {
        let tree = self.tree;
        let field = &tree[id].fields[index];
        let swallows_errors = |this: &mut Self| {
            let object = first_in(sample(tree, id)?, &field.name, tree[field.node].misfit(tree)?);
            // The type may refuse another field's sample, but only after it has let the misfit
            // pass.
            let is_noticed = |error: serde_json::Error| {
                ["invalid type", "invalid length", "data did not match"]
                    .iter()
                    .any(|start| error.to_string().starts_with(start))
            };
            (this.ask(path, true.into()).is_err() && !this.ask(path, object).is_err_and(is_noticed))
                .then_some(0)
        };
        self.remembered(id, &format!("\0{index}"), swallows_errors).is_some()
    }

    fn remembered(
        &mut self,
        id: NodeId,
        name: &str,
        find: impl FnOnce(&mut Self) -> Option<usize>,
    ) -> Option<usize> {
        if name.len() > LONGEST_NAME || self.tree.origin == crate::schema::Origin::Written {
            return None;
        }
        let question = (id, name.to_owned());
        if !self.answers.contains_key(&question) && self.answers.len() < MOST_QUESTIONS {
            let answer = find(self);
            self.answers.insert(question.clone(), answer);
        }
        self.answers.get(&question).copied().flatten()
    }

    /// Deserialises a sample of the whole type with `value` at `path`.
    fn ask(&mut self, path: &[Frame], mut value: Value) -> Result<(), serde_json::Error> {
        for Frame { node: id, step } in path.iter().rev() {
            let node = &self.tree[*id];
            let outer = sample(self.tree, *id).unwrap_or_default();
            let name = match step {
                PathStep::Field(index) => &node.fields[*index].name,
                PathStep::Key(key) => key,
                PathStep::Item(index) => {
                    let mut items = outer.as_array().cloned().unwrap_or_default();
                    match items.get_mut(if *index < node.tuple.len() {
                        *index
                    } else {
                        node.tuple.len()
                    }) {
                        Some(item) => *item = value,
                        None => items.push(value),
                    }
                    value = items.into();
                    continue;
                }
            };
            value = first_in(outer, name, value);
        }
        (self.accept)(&value.to_string())
    }
}

/// `object` with this entry first, so that serde reads it before any sample that it may refuse.
fn first_in(object: Value, key: &str, value: Value) -> Value {
    let others = if let Value::Object(entries) = object { entries } else { Default::default() };
    std::iter::once((key.to_owned(), value))
        .chain(others.into_iter().filter(|(other, _)| other != key))
        .collect()
}
