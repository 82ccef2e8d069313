#![expect(clippy::non_minimal_cfg, reason = "users write it so")]
use typed_agent::{RunContext, agent, tool, toolset};

/// Is absent.
#[tool]
#[cfg(any())]
fn absent(value: Missing) {}

/// Has a parameter that is absent.
#[tool]
fn partly(#[cfg(any())] gone: Missing, #[cfg_attr(all(), serde(default))] kept: u32) -> u32 {
    kept
}

struct Files;

#[toolset]
impl Files {
    /// Is absent, with deps that do not exist.
    #[tool]
    #[cfg(any())]
    fn list(&self, ctx: RunContext<Missing>) {}

    /// Takes its place.
    #[tool]
    #[cfg(all())]
    fn list(&self, ctx: RunContext<String>) -> usize {
        ctx.deps.len()
    }
}

#[agent(deps = String, tools = [#[cfg(any())] absent, partly, Files])]
struct Conditional;

#[test]
fn works() {
    Conditional::builder().model(crate::any_model()).build().unwrap();
}
