//! A crate that has the framework under another name.

// With these three names taken, generated code can only work through the `crate` key.
extern crate core as schemars;
extern crate core as serde;
extern crate core as typed_agent;

use typed_agent_tests::reexport::framework::{self, RunContext};

#[derive(framework::Provides)]
#[provides(crate = framework)]
struct Deps {
    #[provides]
    team: String,
}

/// Greets.
#[framework::tool(crate = framework)]
fn greet(ctx: RunContext<String>, #[serde(default)] times: usize, name: &str) -> String {
    format!("{name} of {}", *ctx.deps).repeat(times)
}

struct Clock;

#[framework::toolset(crate = framework)]
impl Clock {
    /// Tells the hour.
    #[tool]
    fn hour(&self) -> u8 {
        12
    }
}

#[framework::agent(crate = framework, deps = Deps, tools = [greet, Clock], instructions = "Serve {team}.")]
struct Greeter;

#[framework::step(crate = framework, state = ())]
fn rest() {}

#[framework::workflow(crate = framework, state = (), steps = [rest])]
struct Day;

#[test]
fn works() {
    Greeter::builder().model(framework::testing::AutoModel::new()).build().unwrap();
    Day::builder().model(framework::testing::AutoModel::new()).build().unwrap();
}
