//! A normal schema, compiled for checking values against it.

use std::collections::HashMap;

use serde_json::Value;

use super::constraint::{Constraint, Pattern};
use super::parse::Json;
use crate::schema::{EXACT, Origin, describe, is_nullable, is_required, list, properties, types};

pub(super) type NodeId = usize;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Null,
    Boolean,
    Integer,
    Number,
    String,
    Array,
    Object,
}

#[derive(Debug)]
pub(super) struct SchemaTree {
    nodes: Vec<Node>,
    pub root: NodeId,
    pub origin: Origin,
}

/// The node that admits anything.
pub(super) const ANY: NodeId = 0;

#[derive(Debug, Default)]
pub(super) struct Node {
    /// Empty if any kind will do.
    pub kinds: Vec<Kind>,
    pub values: Option<Vec<Value>>,
    pub variants: Vec<NodeId>,
    pub fields: Vec<Field>,
    pub patterned: Vec<(Pattern, NodeId)>,
    pub others: Others,
    pub key_names: Option<NodeId>,
    pub tuple: Vec<NodeId>,
    pub items: NodeId,
    pub contains: Option<NodeId>,
    pub constraints: Vec<Constraint>,
    pub example: Option<Value>,
    /// See [`EXACT`].
    pub is_exact: bool,
    /// The least and the greatest value of the Rust integer type that it is.
    pub integer_range: Option<[i128; 2]>,
    /// What fits, in words.
    pub expected: String,
}

#[derive(Debug)]
pub(super) struct Field {
    pub name: String,
    pub node: NodeId,
    pub required: bool,
    /// Optional with no default and no `null`, as the fields of a flattened `Option` are.
    pub may_be_flattened: bool,
    pub has_default: bool,
}

/// What becomes of keys that are no field.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Others {
    /// A struct, which would lose them without a word.
    Ignored,
    Denied,
    Kept(NodeId),
}

impl Default for Others {
    fn default() -> Self {
        Self::Kept(ANY)
    }
}

impl Node {
    pub fn admits(&self, kind: Kind) -> bool {
        self.kinds.is_empty() || self.kinds.contains(&kind)
    }

    /// A list of values with no `type` admits every kind, but takes only what it lists.
    pub fn takes_null(&self) -> bool {
        let is_listed = self.values.as_ref().is_none_or(|values| values.contains(&Value::Null));
        self.kinds.contains(&Kind::Null) || (self.admits(Kind::Null) && is_listed)
    }

    pub fn field(&self, name: &str) -> Option<usize> {
        self.fields.iter().position(|field| field.name == name)
    }

    /// Whether serde reads it as a struct, which also takes a list of its fields' values.
    pub fn is_struct(&self) -> bool {
        self.others == Others::Ignored || (self.others == Others::Denied && self.fields.len() > 1)
    }

    /// A value that it does not take, if there is one.
    pub fn misfit(&self, tree: &SchemaTree) -> Option<Value> {
        let takes = |kind| match &self.variants[..] {
            [] => self.admits(kind),
            variants => variants.iter().any(|id| tree[*id].admits(kind)),
        };
        let misfits =
            [(Kind::Boolean, Value::Bool(true)), (Kind::Array, Value::Array(vec![Value::Null]))];
        misfits.into_iter().find(|(kind, _)| !takes(*kind)).map(|(_, value)| value)
    }

    pub fn has_required_in(&self, object: &Json<'_>) -> bool {
        self.fields.iter().all(|field| !field.required || object.get(&field.name).is_some())
    }

    pub fn item(&self, index: usize) -> NodeId {
        self.tuple.get(index).copied().unwrap_or(self.items)
    }
}

impl std::ops::Index<NodeId> for SchemaTree {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id]
    }
}

impl SchemaTree {
    pub fn compile(root: &Value, origin: Origin) -> Result<Self, String> {
        let mut compiler =
            Compiler { root, origin, nodes: vec![Node::default()], definitions: HashMap::new() };
        let root = compiler.node(root)?;
        Ok(Self { nodes: compiler.nodes, root, origin })
    }

    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The node itself, or the variants of a union.
    pub fn choices(&self, id: NodeId) -> impl Iterator<Item = &Node> {
        let node = &self[id];
        node.variants.iter().map(|id| &self[*id]).chain(node.variants.is_empty().then_some(node))
    }
}

struct Compiler<'a> {
    root: &'a Value,
    origin: Origin,
    nodes: Vec<Node>,
    definitions: HashMap<&'a str, NodeId>,
}

impl<'a> Compiler<'a> {
    fn node(&mut self, mut schema: &'a Value) -> Result<NodeId, String> {
        let id = self.nodes.len();
        while let Some(target) = schema["$ref"].as_str() {
            match self.definitions.insert(target, id) {
                Some(known) if known == id => {
                    return Err(format!("`{target}` is defined as itself"));
                }
                Some(known) => {
                    self.definitions.insert(target, known);
                    return Ok(known);
                }
                None => schema = &self.root["$defs"][target.trim_start_matches("#/$defs/")],
            }
        }
        self.nodes.push(Node::default());
        let is_derived = self.origin == Origin::Derived;
        let mut fields = Vec::new();
        for (name, field) in properties(schema) {
            let required = is_required(schema, name);
            let has_default = field.get("default").is_some();
            let may_be_flattened = is_derived && !required && !is_nullable(field) && !has_default;
            fields.push(Field {
                name: name.clone(),
                node: self.node(field)?,
                required,
                may_be_flattened,
                has_default,
            });
        }
        let mut patterned = Vec::new();
        for (pattern, values) in schema["patternProperties"].as_object().into_iter().flatten() {
            patterned.push((Pattern::new(pattern)?, self.node(values)?));
        }
        // A tagged variant that holds a `Value` has the schema of a unit variant. serde tells them
        // apart.
        let is_tag_alone = fields.len() == 1
            && properties(schema).all(|(_, field)| list(field, "enum").len() == 1);
        let is_empty_struct = schema["type"] == "object"
            && schema.get("properties").is_none()
            && patterned.is_empty();
        let others = match &schema["additionalProperties"] {
            Value::Bool(false) => Others::Denied,
            Value::Null
                if is_derived && (!fields.is_empty() || is_empty_struct) && !is_tag_alone =>
            {
                Others::Ignored
            }
            others => Others::Kept(self.optional(others)?.unwrap_or(ANY)),
        };
        for name in list(schema, "required").iter().filter_map(Value::as_str) {
            if schema["properties"].get(name).is_none() {
                let node = if let Others::Kept(node) = others { node } else { ANY };
                fields.push(Field {
                    name: name.to_owned(),
                    node,
                    required: true,
                    may_be_flattened: false,
                    has_default: false,
                });
            }
        }
        self.nodes[id] = Node {
            kinds: types(schema).filter_map(kind_named).collect(),
            values: schema["enum"].as_array().cloned(),
            variants: self.all(list(schema, "anyOf"))?,
            fields,
            patterned,
            others,
            key_names: self.optional(&schema["propertyNames"])?,
            tuple: self.all(list(schema, "prefixItems"))?,
            items: self.optional(&schema["items"])?.unwrap_or(ANY),
            contains: self.optional(&schema["contains"])?,
            constraints: Constraint::all(schema)?,
            example: list(schema, "examples").first().cloned(),
            integer_range: schema["format"].as_str().and_then(integer_range),
            is_exact: schema[EXACT] == true,
            expected: describe::kind(schema),
        };
        Ok(id)
    }

    fn optional(&mut self, schema: &'a Value) -> Result<Option<NodeId>, String> {
        schema.is_object().then(|| self.node(schema)).transpose()
    }

    fn all(&mut self, schemas: &'a [Value]) -> Result<Vec<NodeId>, String> {
        schemas.iter().map(|schema| self.node(schema)).collect()
    }
}

fn integer_range(format: &str) -> Option<[i128; 2]> {
    let (sign, bits) = format.split_once("int")?;
    let unused = 128 - bits.parse().unwrap_or(64).clamp(1, 126);
    Some(if sign == "u" {
        [0, i128::MAX >> (unused - 1)]
    } else {
        [i128::MIN >> unused, i128::MAX >> unused]
    })
}

fn kind_named(name: &str) -> Option<Kind> {
    Some(match name {
        "null" => Kind::Null,
        "boolean" => Kind::Boolean,
        "integer" => Kind::Integer,
        "number" => Kind::Number,
        "string" => Kind::String,
        "array" => Kind::Array,
        "object" => Kind::Object,
        _ => return None,
    })
}
