use std::sync::Arc;

use typed_agent::{Provides, RunContext, agent, tool};

trait Clock: Send + Sync {
    fn hour(&self) -> u8;
}

struct Db;

/// Tells the hour.
#[tool]
fn hour(ctx: RunContext<dyn Clock>) -> u8 {
    ctx.deps.hour()
}

/// Counts the rows.
#[tool]
fn rows(_ctx: RunContext<Db>) -> u8 {
    0
}

#[derive(Provides)]
struct Deps<C: Clock + 'static>(#[provides(dyn Clock)] C, #[provides(Db)] Arc<Db>);

#[derive(Provides)]
struct Shared(#[provides(dyn Clock)] Arc<dyn Clock>);

#[derive(Provides)]
struct Boxed(#[provides(dyn Clock)] Box<Noon>);

struct Noon;

impl Clock for Noon {
    fn hour(&self) -> u8 {
        12
    }
}

#[agent(deps = Deps<Noon>, tools = [hour, rows])]
struct Timekeeper;

#[test]
fn works() {
    Timekeeper::builder().model(crate::any_model()).build().unwrap();
}
