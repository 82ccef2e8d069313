//! Objects: missing, repeated, aliased and unknown keys.

use std::collections::HashMap;

use super::Conformer;
use crate::decode::alias::PathStep;
use crate::decode::constraint::Measured;
use crate::decode::format::map_key;
use crate::decode::hidden_errors;
use crate::decode::parse::Json;
use crate::decode::tree::{Node, NodeId, Others};
use crate::text::quote;

impl Conformer<'_> {
    /// Writes fields in the schema's order, so that equal values give equal text.
    pub(super) fn object(&mut self, id: NodeId, object: &Json<'_>) {
        let tree = self.tree;
        let node = &tree[id];
        let mut given: Vec<Option<&Json<'_>>> = vec![None; node.fields.len()];
        let (mut kept, mut first_seen, mut unknown) = (Vec::new(), HashMap::new(), Vec::new());
        for (key, value) in object.entries() {
            let field = node.field(key).or_else(|| self.aliases.field(&self.path, id, key));
            let patterned = node.patterned.iter().find(|(pattern, _)| pattern.is_match(key));
            match (field, patterned.map_or(node.others, |(_, child)| Others::Kept(*child))) {
                (Some(index), _) => {
                    if let Some(earlier) = given[index].replace(value) {
                        self.repeated(
                            id,
                            PathStep::Field(index),
                            node.fields[index].node,
                            [earlier, value],
                        );
                    }
                }
                (None, Others::Kept(child)) => match first_seen.insert(map_key(key), value) {
                    Some(first) => {
                        self.repeated(id, PathStep::Key(key.to_string()), child, [first, value])
                    }
                    None => kept.push((key, child, value)),
                },
                (None, _) => unknown.push(key),
            }
        }

        self.flattened_option(id, &given);

        self.out.push('{');
        let mut count = 0;
        // Plain values go first, so that serde gives up a wrong variant before it reads what is
        // nested in it.
        let mut fields: Vec<_> = node.fields.iter().zip(&given).enumerate().collect();
        if self.is_deep_in_unions() {
            fields.sort_by_key(|(_, (_, value))| {
                matches!(value, Some(Json::Array(_) | Json::Object(_)))
            });
        }
        for (index, (field, value)) in fields {
            self.inside(id, PathStep::Field(index), |this| match value {
                // Models write null for a defaulted field that they mean to leave out.
                Some(Json::Null)
                    if !field.required && !tree.choices(field.node).any(Node::takes_null) =>
                {
                    this.conversions += 1;
                }
                Some(value) => this.entry(&mut count, &field.name, field.node, value),
                None if field.required => this.fault(|| {
                    format!("this field is required; expected {}", tree[field.node].expected)
                }),
                None => {}
            });
        }
        for (key, child, value) in kept {
            self.inside(id, PathStep::Key(key.to_string()), |this| {
                if let Some(names) = node.key_names {
                    let trial = this.trial(names, &Json::String(key.clone()));
                    this.adopt(super::Trial { out: String::new(), ..trial });
                }
                this.entry(&mut count, key, child, value);
            });
        }
        self.out.push('}');
        let mut suspects = (0..given.len())
            .filter(|index| node.fields[*index].may_be_flattened && given[*index].is_some());
        if suspects.any(|index| self.aliases.is_flattened(&self.path, id, index)) {
            hidden_errors::mark(&mut self.out);
        }
        self.measure(node, Measured::Keys(count), object);

        // Beside an unset field, an unknown key may be that field misspelt.
        if node.others == Others::Ignored && given.iter().all(Option::is_some) {
            self.dropped_keys += unknown.len();
            return;
        }
        for key in unknown {
            self.inside(id, PathStep::Key(key.to_string()), |this| {
                this.fault(|| {
                    let fields = node.fields.iter().map(|field| field.name.clone());
                    let patterns =
                        node.patterned.iter().map(|(pattern, _)| format!("/{}/", pattern.as_str()));
                    format!(
                        "unknown field; the fields are: {}",
                        fields.chain(patterns).collect::<Vec<_>>().join(", ")
                    )
                });
            });
        }
    }

    /// A flattened `Option` with only some of its fields would become `None`, and lose the others.
    fn flattened_option(&mut self, id: NodeId, given: &[Option<&Json<'_>>]) {
        let fields = &self.tree[id].fields;
        let is_given = |index: usize| given[index].is_some_and(|value| *value != Json::Null);
        for missing in
            (0..fields.len()).filter(|index| fields[*index].may_be_flattened && !is_given(*index))
        {
            let mut optional =
                (0..fields.len()).filter(|index| !fields[*index].required && is_given(*index));
            if self.aliases.is_flattened(&self.path, id, missing)
                && let Some(partner) =
                    optional.find(|index| self.aliases.is_flattened(&self.path, id, *index))
            {
                let message =
                    || format!("this field is required together with `{}`", fields[partner].name);
                self.inside(id, PathStep::Field(missing), |this| this.fault(message));
            }
        }
    }

    fn entry(&mut self, count: &mut usize, key: &str, child: NodeId, value: &Json<'_>) {
        self.out.extend([if *count == 0 { "" } else { "," }, &quote(key), ":"]);
        *count += 1;
        self.value(child, value);
    }

    fn repeated(&mut self, id: NodeId, step: PathStep, child: NodeId, values: [&Json<'_>; 2]) {
        if values[0] == values[1] {
            return;
        }
        self.inside(id, step, |this| {
            let [first, second] = values.map(|value| this.trial(child, value));
            if first.faults + second.faults > 0 || first.out != second.out {
                this.fault(|| "given twice, with different values".to_owned());
            }
        });
    }
}
