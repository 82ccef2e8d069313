//! A workflow's wiring as constant data, which is checked at compile time and drawn at run time.

#![allow(missing_docs, reason = "only generated code names these")]

#[derive(Debug)]
pub enum Shape {
    Step(StepShape),
    Sequence(&'static [Shape]),
    Parallel(&'static [Shape]),
    Repeat {
        name: &'static str,
        /// `None` if it depends on a generic parameter.
        max: Option<u32>,
        body: &'static Shape,
    },
    Branch {
        name: &'static str,
        then: &'static Shape,
        otherwise: &'static Shape,
    },
    Map(MapShape),
    /// The body's keys are those of the field's own type.
    Part {
        field: Read,
        body: &'static Shape,
    },
    Workflow {
        name: &'static str,
        given: &'static [Read],
        body: &'static Shape,
    },
    /// Marks the tokens of `steps = [...]` that a mistake inside is reported at.
    At(usize, &'static Shape),
    /// Stands in for an entry that already has a compile error.
    Invalid,
}

#[derive(Debug)]
pub struct StepShape {
    pub name: &'static str,
    pub reads: &'static [Read],
    pub writes: &'static [Write],
    pub may_exit: bool,
}

#[derive(Debug)]
pub struct MapShape {
    pub over: Read,
    pub item: &'static str,
    pub result: Read,
    pub into: &'static str,
    pub body: &'static Shape,
}

#[derive(Debug)]
pub struct Read {
    pub key: &'static str,
    /// The field is an `Option`, and the reader cannot do without its value.
    pub needs_writer: bool,
}

#[derive(Debug)]
pub struct Write {
    pub key: &'static str,
    /// False if the step may leave the key unset.
    pub certain: bool,
}

impl Shape {
    pub(super) fn name(&self) -> &'static str {
        match self {
            Self::Step(StepShape { name, .. }) | Self::Workflow { name, .. } => name,
            _ => "",
        }
    }

    /// The steps and their nesting, as text.
    pub(super) fn outline(&self) -> String {
        let list = |parts: &[Self]| Vec::from_iter(parts.iter().map(Self::outline)).join(", ");
        match self {
            Self::Step(_) | Self::Invalid => self.name().to_owned(),
            Self::Sequence(parts) => format!("[{}]", list(parts)),
            Self::Parallel(branches) => format!("parallel({})", list(branches)),
            Self::Repeat { body, .. } => format!("repeat({})", body.outline()),
            Self::Branch { name, then, otherwise } => {
                format!("branch({name}, {}, {})", then.outline(), otherwise.outline())
            }
            Self::Map(map) => format!("map({}, {})", map.over.key, map.body.outline()),
            Self::Part { field, body } => format!("on({}, {})", field.key, body.outline()),
            Self::Workflow { body, .. } | Self::At(_, body) => body.outline(),
        }
    }
}
