#![allow(unused)]
use typed_agent::testing::AutoModel;
use typed_agent::{ModelRetry, agent, tool};
/// Converts a temperature with [`f64`] precision.
///
/// # Errors
///
/// Returns [`ModelRetry`] below absolute zero.
///
/// # Examples
///
/// ```
/// # use mylib::convert;
/// assert_eq!(convert(0.0).unwrap(), 32.0);
/// ```
#[tool]
pub fn convert(celsius: f64) -> Result<f64, ModelRetry> {
    Ok(celsius * 1.8 + 32.0)
}
#[agent(tools = [convert])]
struct A;
#[test]
fn works() {
    let m = AutoModel::new();
    A::builder().model(m.clone()).build().unwrap().run("x").blocking().unwrap();
    let description = m.requests()[0].tools[0].description().to_owned();
    assert!(!description.contains("assert_eq!"), "the model is sent the doctest: {description:?}");
}
