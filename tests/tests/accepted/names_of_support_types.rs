use serde::{Deserialize, Serialize};
use typed_agent::{RunContext, agent, step, tool, workflow};

#[derive(Clone, Serialize, Deserialize)]
struct Field {
    kind: Option<Kind>,
}

#[derive(Clone, Serialize, Deserialize, schemars::JsonSchema)]
struct Kind(u8);

struct Failure;

/// Takes types that are named like the framework's own.
#[tool]
fn check(_ctx: RunContext<Failure>, kind: Kind) -> Kind {
    kind
}

#[agent(state = Field, deps = Failure, output = Kind, output_key = kind, tools = [check], instructions = "{kind?}")]
struct Shape;

#[step(state = Field, writes = [kind])]
fn copy_of(kind: Option<&Kind>) -> Kind {
    kind.cloned().unwrap_or(Kind(0))
}

#[workflow(state = Field, deps = Failure, steps = [Shape, copy_of])]
struct Node;

#[test]
fn works() {
    Node::builder().model(crate::any_model()).build().unwrap();
}
