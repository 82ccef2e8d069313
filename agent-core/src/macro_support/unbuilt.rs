//! What the struct of an agent or a workflow dereferences to, so that `Support.run(..)` names its
//! cure.
//!
//! A method on the struct itself would clash with a `run` of the user's own.

#[diagnostic::on_unimplemented(
    message = "this struct only declares what to run",
    label = "build it first, as in `Name::build()?.run(...)`"
)]
pub trait BuiltFirst {
    type Run;
}

pub struct UnbuiltAgent;

impl UnbuiltAgent {
    pub fn run<P: BuiltFirst>(&self, _prompt: P) -> P::Run {
        never()
    }

    pub fn run_with<P: BuiltFirst, D>(&self, _prompt: P, _deps: D) -> P::Run {
        never()
    }
}

pub struct UnbuiltWorkflow;

impl UnbuiltWorkflow {
    pub fn run<P: BuiltFirst, S>(&self, _prompt: P, _state: S) -> P::Run {
        never()
    }

    pub fn run_with<P: BuiltFirst, S, D>(&self, _prompt: P, _state: S, _deps: D) -> P::Run {
        never()
    }
}

fn never() -> ! {
    unreachable!("no type is `BuiltFirst`")
}
