#![expect(clippy::needless_lifetimes, reason = "users write it so")]
use typed_agent::{ModelRetry, ToolError, agent, tool};

type Fallible<T> = Result<T, std::io::Error>;

/// Returns nothing.
#[tool]
fn unit() {}

/// Returns an alias.
#[tool]
fn alias() -> Fallible<Vec<u8>> {
    Ok(Vec::new())
}

/// Returns anyhow's result.
#[tool]
async fn any() -> anyhow::Result<Option<f64>> {
    Ok(None)
}

/// Returns a boxed error.
#[tool]
fn boxed() -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    Ok(())
}

/// Returns a retry.
#[tool]
fn retry() -> Result<&'static str, ModelRetry> {
    Ok("")
}

/// Returns a part of its argument.
#[tool]
async fn borrowed<'a>(text: &'a str) -> Result<&'a str, ToolError> {
    Ok(text.trim())
}

/// Returns an opaque type.
#[tool]
fn opaque() -> impl serde::Serialize {
    [1, 2]
}

#[agent(tools = [unit, alias, any, boxed, retry, borrowed, opaque])]
struct Everything;

#[test]
fn works() {
    Everything::builder().model(crate::any_model()).build().unwrap();
}
