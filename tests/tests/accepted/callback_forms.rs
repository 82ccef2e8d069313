use typed_agent::{ModelRetry, RunContext, ToolError, agent};

fn borrowed(_: &RunContext<u8>, output: String) -> Result<String, ModelRetry> {
    Ok(output)
}

fn owned(_: RunContext<u8>, output: String) -> anyhow::Result<String> {
    Ok(output)
}

async fn async_borrowed(_: &RunContext<u8>, output: String) -> Result<String, ToolError> {
    Ok(output)
}

async fn async_owned(_: RunContext<u8>, output: String) -> Result<String, ToolError> {
    Ok(output)
}

const TEXT: &str = "Be {brief}.";

fn plain(_: &RunContext<u8>) -> &'static str {
    TEXT
}

async fn fallible(ctx: &RunContext<u8>) -> std::io::Result<String> {
    Ok(ctx.deps.to_string())
}

#[agent(deps = u8, instructions = TEXT, validators = [borrowed, owned, async_borrowed, async_owned])]
struct Constant;

#[agent(deps = u8, instructions = plain)]
struct Plain;

#[agent(deps = u8, instructions = fallible)]
struct Fallible;

#[test]
fn works() {
    Constant::builder().model(crate::any_model()).build().unwrap();
    Plain::builder().model(crate::any_model()).build().unwrap();
    Fallible::builder().model(crate::any_model()).build().unwrap();
}
