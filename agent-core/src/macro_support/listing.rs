//! Turns an entry of `tools = [...]` into tools for the agent's deps.
//!
//! Generated code calls `entry.__tools::<Deps>().named().listed()`. A `#[tool]` or a `#[toolset]`
//! has its own `__tools`, whose bounds give the best errors. Any other value becomes a `Candidate`.

use std::marker::PhantomData;
use std::sync::Arc;

use super::names::ToolNames;
use super::provides::{HasPart, Supplies};
use crate::error::BoxError;
use crate::{IntoToolset, Tool, Toolset};

/// Tools whose names are those of `N`.
pub struct Listed<D, N> {
    pub tools: Toolset<D>,
    names: PhantomData<N>,
}

/// An entry may use `?`.
pub type Listing<D, N> = Result<Listed<D, N>, BoxError>;

impl<D, N> Listed<D, N> {
    pub fn of(tools: impl IntoToolset<D>) -> Self {
        Self { tools: tools.into_toolset(), names: PhantomData }
    }

    pub fn named(self) -> Self {
        self
    }

    pub fn listed(self) -> Listing<D, N> {
        Ok(self)
    }
}

pub fn toolset_of<D: ?Sized + 'static, const COUNT: usize>(tools: [Tool<D>; COUNT]) -> Toolset<D> {
    Toolset::of(tools)
}

/// `Send + Sync` as one bound, so that a type that is neither has one error.
pub trait SharedByTools: Send + Sync + 'static {}

#[diagnostic::do_not_recommend]
impl<T: Send + Sync + ?Sized + 'static> SharedByTools for T {}

/// A `#[toolset]` whose value others may hold too.
#[diagnostic::on_unimplemented(
    message = "the toolset `{Self}` cannot be shared between threads",
    label = "its tools run concurrently, so it must be `Send + Sync`",
    note = "use `Mutex` for `RefCell` or `Cell`, and `Arc` for `Rc`"
)]
pub trait SharedToolset<D: ?Sized> {
    fn shared_toolset(self: Arc<Self>) -> Toolset<D>;
}

#[diagnostic::do_not_recommend]
impl<D: ?Sized, T: SharedToolset<D> + ?Sized> IntoToolset<D> for Arc<T> {
    fn into_toolset(self) -> Toolset<D> {
        self.shared_toolset()
    }
}

/// What a builder takes: tools for its deps, or one `Tool` for a part of them. `Fit` keeps the two
/// apart.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tool for an agent whose deps are `{D}`",
    note = "for a `#[tool]` function `name`, write `name {{}}`"
)]
pub trait ToolsFor<D, Fit> {
    fn toolset(self) -> Toolset<D>;
}

pub enum Whole {}

impl<D, T: IntoToolset<D>> ToolsFor<D, Whole> for T {
    fn toolset(self) -> Toolset<D> {
        self.into_toolset()
    }
}

#[diagnostic::do_not_recommend]
impl<D: HasPart<Part>, Part: ?Sized + 'static> ToolsFor<D, Box<Part>> for Tool<Part> {
    fn toolset(self) -> Toolset<D> {
        self.project(D::provide).into_toolset()
    }
}

/// Tools that are made for exactly the deps `Own`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tool or a toolset for this agent's deps",
    label = "expected a `#[tool]` function, a `#[toolset]` value, a `Tool` or a `Toolset`",
    note = "an agent becomes a tool with `Name::build()?.as_tool(name, description)`"
)]
pub trait OwnDeps<Own: ?Sized> {
    fn own_toolset(self) -> Toolset<Own>;
}

#[diagnostic::do_not_recommend]
impl<Own: ?Sized + 'static> OwnDeps<Own> for Tool<Own> {
    fn own_toolset(self) -> Toolset<Own> {
        Toolset::of([self])
    }
}

#[diagnostic::do_not_recommend]
impl<Own: ?Sized> OwnDeps<Own> for Toolset<Own> {
    fn own_toolset(self) -> Self {
        self
    }
}

/// A value that may hold tools for the deps `D`, with the names of `N`.
pub struct Candidate<D, T, N = ()>(T, PhantomData<(D, N)>);

pub trait AnyTools: Sized {
    fn __tools<D>(self) -> Candidate<D, Self> {
        Candidate(self, PhantomData)
    }
}

impl<T> AnyTools for T {}

impl<D, T: ToolNames> Candidate<D, T> {
    pub fn named(self) -> Candidate<D, T, T> {
        Candidate(self.0, PhantomData)
    }
}

pub trait Nameless: Sized {
    fn named(self) -> Self {
        self
    }
}

impl<D, T> Nameless for Candidate<D, T> {}

impl<D, T: IntoToolset<D>, N> Candidate<D, T, N> {
    pub fn listed(self) -> Listing<D, N> {
        Ok(Listed::of(self.0))
    }
}

pub trait ToolsOnPart<D, T, N> {
    fn listed<Own: ?Sized + 'static, Way>(self) -> Listing<D, N>
    where
        T: OwnDeps<Own>,
        D: Supplies<Own, Way>;
}

impl<D, T, N> ToolsOnPart<D, T, N> for Candidate<D, T, N> {
    fn listed<Own: ?Sized + 'static, Way>(self) -> Listing<D, N>
    where
        T: OwnDeps<Own>,
        D: Supplies<Own, Way>,
    {
        Ok(Listed::of(self.0.own_toolset().project(D::supply)))
    }
}
