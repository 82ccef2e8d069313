//! Checks the names of an agent's tools in a constant.

use std::sync::Arc;

use super::listing::Listing;
use super::message::{Message, hash, same_text};

/// The name of each function, and the name that the model knows it by.
pub type Names = &'static [(&'static str, &'static str)];

/// The names of a type's tools; none if they are known only at run time.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a `#[tool]` function or a toolset",
    label = "write a `#[tool]` function here, a toolset's method as `Files::read`, or a tool's name in quotes"
)]
pub trait ToolNames {
    const NAMES: Names;
}

#[diagnostic::do_not_recommend]
impl ToolNames for () {
    const NAMES: Names = &[];
}

#[diagnostic::do_not_recommend]
impl<T: ToolNames + ?Sized> ToolNames for Arc<T> {
    const NAMES: Names = T::NAMES;
}

pub const fn names_of<D, N: ToolNames>(_entry: Option<&impl Fn() -> Listing<D, N>>) -> Names {
    N::NAMES
}

/// The one tool that an entry of `required_tools` stands for.
#[expect(clippy::large_enum_variant, reason = "a constant cannot box")]
pub enum Required {
    Tool(&'static str),
    Mistake(Message),
}

impl Required {
    pub const fn only(owner: &str, names: Names) -> Self {
        match names {
            [(_, name)] => Self::Tool(name),
            [(method, _), ..] => Self::Mistake(Message::of(&[
                "`",
                owner,
                "` has several tools; name the one tool that is required, as in `",
                owner,
                "::",
                method,
                "`",
            ])),
            // The tool itself has an error.
            [] => Self::Tool(""),
        }
    }

    pub const fn method(owner: &str, mut names: Names, wanted: &str) -> Self {
        if names.is_empty() {
            return Self::Tool("");
        }
        while let [(method, name), rest @ ..] = names {
            if same_text(method, wanted) {
                return Self::Tool(name);
            }
            names = rest;
        }
        Self::Mistake(Message::of(&["`", owner, "` has no `#[tool]` method named `", wanted, "`"]))
    }

    pub const fn name(&self) -> &'static str {
        match self {
            Self::Tool(name) => name,
            Self::Mistake(_) => "",
        }
    }
}

const SLOTS: usize = 1024;

/// A hash set, which keeps the check linear in the number of tools.
pub struct NameCheck {
    slots: [Option<&'static str>; SLOTS],
    count: usize,
    /// Some names are missing from `slots`; `build()` checks those.
    incomplete: bool,
}

impl NameCheck {
    pub const fn empty() -> Self {
        Self { slots: [None; SLOTS], count: 0, incomplete: false }
    }

    pub const fn add(&mut self, mut names: Names) -> Option<Message> {
        if names.is_empty() || self.count + names.len() >= SLOTS {
            self.incomplete = true;
            return None;
        }
        while let [(_, name), rest @ ..] = names {
            if self.slots[self.slot_of(name)].replace(name).is_some() {
                let advice = "`; remove one, or rename it with `#[tool(name = \"...\")]`";
                return Some(Message::of(&["this agent already has a tool named `", name, advice]));
            }
            self.count += 1;
            names = rest;
        }
        None
    }

    pub const fn require(&self, required: &Required) -> Option<Message> {
        if let Required::Mistake(message) = required {
            return Some(*message);
        }
        let name = required.name();
        if self.incomplete || self.slots[self.slot_of(name)].is_some() {
            return None;
        }
        Some(Message::of(&[
            "the required tool `",
            name,
            "` is not one of this agent's; add it to `tools`",
        ]))
    }

    const fn slot_of(&self, name: &str) -> usize {
        let mut slot = hash(name) as usize % SLOTS;
        while let Some(taken) = self.slots[slot] {
            if same_text(taken, name) {
                break;
            }
            slot = (slot + 1) % SLOTS;
        }
        slot
    }
}
