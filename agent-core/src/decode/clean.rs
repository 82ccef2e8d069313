//! The fast path: one pass that builds nothing, and says whether serde can take the text as it is.
//!
//! serde alone would ignore unknown keys and constraints. On any doubt this says no, and the
//! repair path, which also explains, has the last word.

use std::collections::HashSet;
use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

use super::constraint::{Measured, Rule};
use super::format::map_key;
use super::number::Number;
use super::tree::{Kind, Node, Others, SchemaTree};

pub(super) fn is_clean(tree: &SchemaTree, text: &str) -> bool {
    let mut deserializer = serde_json::Deserializer::from_str(text);
    Check { tree, node: &tree[tree.root] }.deserialize(&mut deserializer).is_ok()
        && deserializer.end().is_ok()
}

#[derive(Clone, Copy)]
struct Check<'a> {
    tree: &'a SchemaTree,
    node: &'a Node,
}

fn require<E: Error>(holds: bool) -> Result<(), E> {
    if holds { Ok(()) } else { Err(E::custom("not clean")) }
}

impl<'a> Check<'a> {
    /// The one node that takes this kind. A union with two is for the repair path.
    fn node_for<E: Error>(self, kinds: &[Kind]) -> Result<&'a Node, E> {
        let admits = |node: &&Node| kinds.iter().any(|kind| node.admits(*kind));
        let mut node = self.node;
        if !node.variants.is_empty() {
            let mut fitting = node.variants.iter().map(|id| &self.tree[*id]).filter(admits);
            node = fitting.next().unwrap_or(node);
            require(fitting.next().is_none() && node.variants.is_empty())?;
        }
        require(admits(&node) && (node.values.is_none() || kinds == [Kind::String])).map(|()| node)
    }

    fn integer<E: Error>(self, integer: i128) -> Result<(), E> {
        measure(
            self.node_for(&[Kind::Integer, Kind::Number])?,
            Measured::Number(Number::Integer(integer)),
        )
    }
}

fn measure<E: Error>(node: &Node, value: Measured<'_>) -> Result<(), E> {
    require(node.constraints.iter().all(|constraint| constraint.allows(value)))
}

impl<'de> DeserializeSeed<'de> for Check<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Check<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E: Error>(self) -> Result<(), E> {
        self.node_for(&[Kind::Null]).map(drop)
    }

    fn visit_bool<E: Error>(self, _: bool) -> Result<(), E> {
        self.node_for(&[Kind::Boolean]).map(drop)
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<(), E> {
        self.integer(number.into())
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<(), E> {
        self.integer(number.into())
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<(), E> {
        let node = self.node_for(&[Kind::Number])?;
        require(!node.is_exact)?;
        measure(node, Measured::Number(Number::Float(number)))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<(), E> {
        let node = self.node_for(&[Kind::String])?;
        require(
            node.values.as_ref().is_none_or(|values| values.iter().any(|value| value == text)),
        )?;
        measure(node, Measured::Text(text))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let node = self.node_for(&[Kind::Array])?;
        // serde would give the list to a struct among the variants.
        require(!self.node.variants.iter().any(|id| self.tree[*id].is_struct()))?;
        require(
            node.contains.is_none()
                && !node.constraints.iter().any(|c| matches!(c.rule, Rule::Unique)),
        )?;
        let mut count = 0;
        while items
            .next_element_seed(Check { node: &self.tree[node.item(count)], ..self })?
            .is_some()
        {
            count += 1;
        }
        measure(node, Measured::Items(count))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        let node = self.node_for(&[Kind::Object])?;
        require(node.fields.len() <= 128 && node.patterned.is_empty() && node.key_names.is_none())?;
        let (mut seen, mut others) = (0u128, None::<HashSet<_>>);
        while let Some(key) = entries.next_key::<&str>()? {
            let (child, is_new) = match (node.field(key), node.others) {
                (Some(index), _) => {
                    let before = seen;
                    seen |= 1 << index;
                    (node.fields[index].node, seen != before)
                }
                (None, Others::Kept(child)) if node.fields.is_empty() => {
                    (child, others.get_or_insert_default().insert(map_key(key)))
                }
                (None, _) => return require(false),
            };
            require(is_new)?;
            entries.next_value_seed(Check { node: &self.tree[child], ..self })?;
        }
        require(!node.fields.iter().any(|field| field.may_be_flattened))?;
        require(
            node.fields
                .iter()
                .enumerate()
                .all(|(index, field)| !field.required || seen >> index & 1 == 1),
        )?;
        measure(
            node,
            Measured::Keys(seen.count_ones() as usize + others.map_or(0, |keys| keys.len())),
        )
    }
}
