//! The entries of `tools = [...]`, and the check of their names.

use std::marker::PhantomData;

use super::message::{Message, hash, same_text};
use crate::{IntoToolset, Tool, Toolset};

/// The names of a type's tools; none if they are known only at run time.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a `#[tool]` function",
    label = "write a `#[tool]` function here, or a tool's name in quotes"
)]
pub trait ToolNames {
    const NAMES: &'static [&'static str];
}

#[diagnostic::do_not_recommend]
impl ToolNames for () {
    const NAMES: &'static [&'static str] = &[];
}

/// Tools whose names are those of `N`.
pub struct Listed<D, N> {
    pub tools: Toolset<D>,
    names: PhantomData<N>,
}

impl<D: Send + Sync + 'static, N> Listed<D, N> {
    pub fn empty() -> Self {
        Self { tools: Toolset::new(), names: PhantomData }
    }

    pub fn with(self, tool: Tool<D>) -> Self {
        Self { tools: self.tools.with(tool), names: PhantomData }
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tool or a toolset for the deps `{D}`",
    label = "expected a `#[tool]` function, a `#[toolset]` value, a `Tool` or a `Toolset`"
)]
pub trait ToolsFor<D>: IntoToolset<D> {}

#[diagnostic::do_not_recommend]
impl<D, T: IntoToolset<D>> ToolsFor<D> for T {}

/// Serves the entries that lack the macros' inherent method of the same name.
pub trait AnyTools: Sized {
    fn __tools<D>(self) -> Listed<D, ()>
    where
        Self: ToolsFor<D>,
    {
        Listed { tools: self.into_toolset(), names: PhantomData }
    }
}

impl<T> AnyTools for T {}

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

    pub const fn add<D, N: ToolNames>(&mut self, _entry: fn() -> Listed<D, N>) -> Option<Message> {
        let mut names = N::NAMES;
        if names.is_empty() || self.count + names.len() >= SLOTS {
            self.incomplete = true;
            return None;
        }
        while let [name, rest @ ..] = names {
            if self.slots[self.slot_of(name)].replace(name).is_some() {
                let advice = "`; remove one, or rename it with `#[tool(name = \"...\")]`";
                return Some(Message::of(&["this agent already has a tool named `", name, advice]));
            }
            self.count += 1;
            names = rest;
        }
        None
    }

    pub const fn require(&self, name: &str) -> Option<Message> {
        if self.incomplete || self.slots[self.slot_of(name)].is_some() {
            return None;
        }
        Some(Message::of(&["the required tool `", name, "` is not one of this agent's; add it to `tools`"]))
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
