//! Lets a tool ask for a part of the deps.

use std::sync::Arc;

use crate::RunContext;

/// Deps that hold a `T`, and so suit every tool, validator, instruction function or step that takes
/// `RunContext<T>`.
///
/// Every type provides itself, and an `Arc` or a `Box` its content. Derive the trait to provide
/// fields:
///
/// ```
/// use typed_agent::{Provides, RunContext, agent, tool};
///
/// struct Stock(u32);
///
/// /// Counts the items in stock.
/// #[tool]
/// fn count(ctx: &RunContext<Stock>) -> u32 {
///     ctx.deps.0
/// }
///
/// #[derive(Provides)]
/// struct Deps {
///     #[provides]
///     stock: Stock,
///     customer: String,
/// }
///
/// #[agent(deps = Deps, tools = [count], instructions = "You serve {customer}.")]
/// struct Shop;
/// ```
#[diagnostic::on_unimplemented(
    message = "this needs the deps `{T}`, which `{Self}` does not provide",
    label = "takes `RunContext<{T}>`",
    note = "set `deps = {T}`, or derive `Provides` for the deps and put `#[provides]` on a field of that type"
)]
pub trait Provides<T: ?Sized + 'static>: Sized + 'static {
    /// Borrows the part.
    fn provide(&self) -> &T;

    #[doc(hidden)]
    fn narrow(context: RunContext<Self>) -> RunContext<T> {
        context.project(Self::provide)
    }
}

#[diagnostic::do_not_recommend]
impl<T: 'static> Provides<T> for T {
    fn provide(&self) -> &T {
        self
    }

    fn narrow(context: RunContext<Self>) -> RunContext<T> {
        context
    }
}

#[diagnostic::do_not_recommend]
impl<T: ?Sized + 'static> Provides<T> for Arc<T> {
    fn provide(&self) -> &T {
        self
    }
}

#[diagnostic::do_not_recommend]
impl<T: ?Sized + 'static> Provides<T> for Box<T> {
    fn provide(&self) -> &T {
        self
    }
}

/// [`Provides`] without the impl by which every type provides itself.
pub trait HasPart<T: ?Sized + 'static>: Provides<T> {}

impl<T: ?Sized + 'static> HasPart<T> for Arc<T> {}

impl<T: ?Sized + 'static> HasPart<T> for Box<T> {}

/// [`Provides`], and also `()`, which any deps supply. `Way` keeps the two impls apart.
///
/// Both fit when the deps are `()` themselves, so callers first try the deps as they are.
#[diagnostic::on_unimplemented(
    message = "this needs the deps `{Part}`, which `{Self}` does not provide",
    label = "takes `RunContext<{Part}>`",
    note = "set `deps = {Part}`, or derive `Provides` for the deps and put `#[provides]` on a field of that type"
)]
pub trait Supplies<Part: ?Sized, Way>: 'static {
    fn supply(&self) -> &Part;
}

pub enum Provided {}
pub enum Nothing {}

#[diagnostic::do_not_recommend]
impl<D: Provides<Part>, Part: ?Sized + 'static> Supplies<Part, Provided> for D {
    fn supply(&self) -> &Part {
        self.provide()
    }
}

#[diagnostic::do_not_recommend]
impl<D: 'static> Supplies<(), Nothing> for D {
    fn supply(&self) -> &() {
        &()
    }
}

/// The one check that deps are `Send + Sync`. Other generated code does without, so that it is one
/// error.
#[diagnostic::on_unimplemented(
    message = "the deps `{Self}` cannot be shared between threads",
    label = "tools run concurrently, so this must be `Send + Sync`",
    note = "use `Mutex` for `RefCell` or `Cell`, `Arc` for `Rc`, and declare the trait of a `dyn Db` as `trait Db: Send + Sync`"
)]
pub trait Shareable: Send + Sync + 'static {}

#[diagnostic::do_not_recommend]
impl<D: Send + Sync + 'static> Shareable for D {}

pub fn without_deps<D: ?Sized + 'static>(context: RunContext<D>) -> RunContext<()> {
    context.project(|_| &())
}

/// Keeps a `dyn Trait` behind a reference `'static`, as it is in `Provides<dyn Trait>`.
pub type Same<T> = T;
