//! Draws a workflow as a Mermaid flowchart.

use std::collections::{BTreeMap, BTreeSet};

use super::shape::{MapShape, Read, Shape, Write};

const START: usize = 0;

/// How control and data reach a point of the workflow.
#[derive(Clone, Default)]
struct Front {
    /// The nodes that ran last, each with the label of the edge that leaves it.
    tails: Vec<(usize, String)>,
    /// The nodes whose value each key may hold.
    writers: BTreeMap<&'static str, BTreeSet<usize>>,
}

impl Front {
    fn merge(&mut self, other: Self) {
        self.tails.extend(other.tails);
        for (key, writers) in other.writers {
            self.writers.entry(key).or_default().extend(writers);
        }
    }

    fn labelled(mut self, label: &str) -> Self {
        self.tails.iter_mut().for_each(|tail| label.clone_into(&mut tail.1));
        self
    }
}

#[derive(Default)]
struct Edge {
    /// `None` if only data flows here.
    control: Option<String>,
    keys: BTreeSet<&'static str>,
}

#[derive(Default)]
struct Diagram {
    nodes: Vec<String>,
    /// Goes back for a loop's second pass, which then meets the same nodes.
    next_node: usize,
    edges: BTreeMap<(usize, usize), Edge>,
    /// Where the loop being drawn may be left.
    exits: Front,
}

pub(super) fn draw(shape: &Shape) -> String {
    let mut diagram = Diagram::default();
    let start = diagram.node("([start])".to_owned(), &[], Front::default());
    let last = diagram.walk(shape, start);
    diagram.node("([done])".to_owned(), &[], last);

    let nodes = diagram.nodes.iter().enumerate().map(|(id, node)| format!("    n{id}{node}\n"));
    let edges = diagram.edges.iter().map(|((from, to), edge)| {
        let keys = Vec::from_iter(edge.keys.iter().copied()).join(", ");
        let parts = [edge.control.as_deref().unwrap_or_default(), &keys];
        let label = Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join(": ");
        let label = if label.is_empty() {
            label
        } else {
            format!("|\"{}\"|", label.replace('"', "#quot;"))
        };
        let arrow = if edge.control.is_some() { "-->" } else { "-.->" };
        format!("    n{from} {arrow}{label} n{to}\n")
    });
    std::iter::once("flowchart TD\n".to_owned()).chain(nodes).chain(edges).collect()
}

impl Diagram {
    fn walk(&mut self, shape: &Shape, front: Front) -> Front {
        match shape {
            Shape::Step(step) => {
                let front = self.node(format!("[\"{}\"]", step.name), step.reads, front);
                let front = step
                    .writes
                    .iter()
                    .fold(front, |front, Write { key, .. }| self.write(key, front));
                if step.may_exit {
                    self.exits.merge(front.clone());
                }
                front
            }
            Shape::Sequence(parts) => {
                parts.iter().fold(front, |front, part| self.walk(part, front))
            }
            Shape::Parallel([]) | Shape::Invalid => front,
            Shape::Parallel(branches) => {
                let mut merged = Front { tails: Vec::new(), writers: front.writers.clone() };
                for branch in *branches {
                    let Front { tails, mut writers } = self.walk(branch, front.clone());
                    writers.retain(|key, writers| front.writers.get(key) != Some(writers));
                    merged.tails.extend(tails);
                    merged.writers.extend(writers);
                }
                merged
            }
            Shape::Repeat { name, max, body } => {
                let (outer_exits, first_node) = (std::mem::take(&mut self.exits), self.next_node);
                let first_pass = self.walk(body, front);
                self.next_node = first_node;
                let limit = max.map(|max| format!(", at most {max} passes")).unwrap_or_default();
                let mut last = self.walk(body, first_pass.labelled(&format!("{name}{limit}")));
                last.merge(std::mem::replace(&mut self.exits, outer_exits));
                last
            }
            Shape::Branch { name, then, otherwise } => {
                let front = self.node(format!("{{\"{name}\"}}"), &[], front);
                let mut merged = self.walk(then, front.clone().labelled("yes"));
                merged.merge(self.walk(otherwise, front.labelled("no")));
                merged
            }
            Shape::Map(map) => self.map(map, front),
            Shape::Part { field, body } => self.part(field, body, front),
            Shape::Workflow { body, .. } | Shape::At(_, body) => self.walk(body, front),
        }
    }

    fn map(
        &mut self,
        MapShape { over, item, result, into, body }: &MapShape,
        front: Front,
    ) -> Front {
        let (writers, exits) = (front.writers.clone(), std::mem::take(&mut self.exits));
        let each = self.node(format!("[/\"each {item}\"\\]"), std::slice::from_ref(over), front);
        let last = self.walk(body, self.write(item, each));
        let Front { tails, .. } =
            self.node(format!("[\\\"collect {into}\"/]"), std::slice::from_ref(result), last);
        self.exits = exits;
        self.write(into, Front { tails, writers })
    }

    fn part(&mut self, field: &Read, body: &Shape, front: Front) -> Front {
        let exits = std::mem::take(&mut self.exits);
        let Front { tails, writers } =
            self.node(format!("[/\"on {}\"\\]", field.key), std::slice::from_ref(field), front);
        // The keys inside are another type's, whatever their names.
        let last = self.walk(body, Front { tails, ..Front::default() });
        let Front { tails, .. } = self.node(format!("[\\\"write {}\"/]", field.key), &[], last);
        self.exits = exits;
        self.write(field.key, Front { tails, writers })
    }

    fn node(&mut self, drawing: String, reads: &[Read], mut front: Front) -> Front {
        let id = self.next_node;
        self.next_node += 1;
        if id == self.nodes.len() {
            self.nodes.push(drawing);
        }
        for (tail, label) in std::mem::replace(&mut front.tails, vec![(id, String::new())]) {
            self.edges.entry((tail, id)).or_default().control.get_or_insert(label);
        }
        for Read { key, .. } in reads {
            for writer in front.writers.get(key).into_iter().flatten() {
                self.edges.entry((*writer, id)).or_default().keys.insert(key);
            }
            // Inputs label the edges from the start, but get none of their own: most steps read
            // some.
            if let Some(edge) =
                self.edges.get_mut(&(START, id)).filter(|_| !front.writers.contains_key(key))
            {
                edge.keys.insert(key);
            }
        }
        front
    }

    /// Notes that the latest node writes `key`.
    fn write(&self, key: &'static str, mut front: Front) -> Front {
        front.writers.insert(key, BTreeSet::from([self.next_node - 1]));
        front
    }
}
