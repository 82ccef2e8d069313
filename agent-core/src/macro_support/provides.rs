//! Lets a tool ask for a part of the deps.

use crate::RunContext;

/// Deps that hold a `T`, and so suit every tool that takes `RunContext<T>`.
///
/// Every type provides itself. Derive the trait to provide fields:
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
pub trait Provides<T: ?Sized + 'static>: Sized + Send + Sync + 'static {
    /// Borrows the part.
    fn provide(&self) -> &T;

    #[doc(hidden)]
    fn narrow(context: RunContext<Self>) -> RunContext<T> {
        context.project(Self::provide)
    }
}

#[diagnostic::do_not_recommend]
impl<T: Send + Sync + 'static> Provides<T> for T {
    fn provide(&self) -> &T {
        self
    }

    fn narrow(context: RunContext<Self>) -> RunContext<T> {
        context
    }
}

pub fn without_deps<D: Send + Sync + 'static>(context: RunContext<D>) -> RunContext<()> {
    context.project(|_| &())
}

/// Keeps a `dyn Trait` behind a reference `'static`, as it is in `Provides<dyn Trait>`.
pub type Same<T> = T;
