//! Objects: missing, repeated, aliased and unknown keys.

use std::collections::HashMap;

use super::Conformer;
use crate::decode::alias::Step;
use crate::decode::constraint::Measured;
use crate::decode::parse::Json;
use crate::decode::shape::{Kind, NodeId, Others};
use crate::text::quote;

impl Conformer<'_> {
    /// Writes fields in the schema's order, so that equal values give equal text.
    pub(super) fn object(&mut self, id: NodeId, object: &Json<'_>) {
        let shape = self.shape;
        let node = &shape[id];
        let mut given: Vec<Option<&Json<'_>>> = vec![None; node.fields.len()];
        let (mut kept, mut first_seen, mut unknown) = (Vec::new(), HashMap::new(), Vec::new());
        for (key, value) in object.entries() {
            let field = node.field(key).or_else(|| self.aliases.field(&self.path, id, key));
            let patterned = node.patterned.iter().find(|(pattern, _)| pattern.is_match(key));
            match (field, patterned.map_or(node.others, |(_, child)| Others::Kept(*child))) {
                (Some(index), _) => {
                    if let Some(earlier) = given[index].replace(value) {
                        self.repeated(id, Step::Field(index), node.fields[index].node, [earlier, value]);
                    }
                }
                (None, Others::Kept(child)) => match first_seen.insert(key, value) {
                    Some(first) => self.repeated(id, Step::Key(key.to_string()), child, [first, value]),
                    None => kept.push((key, child, value)),
                },
                (None, _) => unknown.push(key),
            }
        }

        self.out.push('{');
        let mut count = 0;
        for (index, (field, value)) in node.fields.iter().zip(&given).enumerate() {
            self.inside(id, Step::Field(index), |this| match value {
                // Models write null for a defaulted field that they mean to leave out.
                Some(Json::Null)
                    if !field.required && !shape.choices(field.node).any(|node| node.admits(Kind::Null)) =>
                {
                    this.conversions += 1;
                }
                Some(value) => this.entry(&mut count, &field.name, field.node, value),
                None if field.required => {
                    this.fault(|| format!("this field is required; expected {}", shape[field.node].expected))
                }
                None => {}
            });
        }
        for (key, child, value) in kept {
            self.inside(id, Step::Key(key.to_string()), |this| {
                if let Some(names) = node.key_names {
                    let trial = this.trial(names, &Json::String(key.clone()));
                    this.adopt(super::Trial { out: String::new(), ..trial });
                }
                this.entry(&mut count, key, child, value);
            });
        }
        self.out.push('}');
        self.measure(node, Measured::Keys(count), object);

        // Beside an unset field, an unknown key may be that field misspelt.
        if node.others == Others::Ignored && given.iter().all(Option::is_some) {
            self.dropped_keys += unknown.len();
            return;
        }
        for key in unknown {
            self.inside(id, Step::Key(key.to_string()), |this| {
                this.fault(|| {
                    let fields = node.fields.iter().map(|field| field.name.clone());
                    let patterns = node.patterned.iter().map(|(pattern, _)| format!("/{pattern}/"));
                    format!("unknown field; the fields are: {}", fields.chain(patterns).collect::<Vec<_>>().join(", "))
                });
            });
        }
    }

    fn entry(&mut self, count: &mut usize, key: &str, child: NodeId, value: &Json<'_>) {
        self.out.extend([if *count == 0 { "" } else { "," }, &quote(key), ":"]);
        *count += 1;
        self.value(child, value);
    }

    fn repeated(&mut self, id: NodeId, step: Step, child: NodeId, values: [&Json<'_>; 2]) {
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
