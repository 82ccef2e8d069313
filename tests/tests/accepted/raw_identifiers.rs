use typed_agent::{agent, tool};

struct Deps {
    r#type: String,
}

/// Matches a type.
#[tool]
fn r#match(r#type: &str, #[serde(default)] r#in: bool) -> bool {
    r#type.is_empty() && r#in
}

#[agent(deps = Deps, tools = [r#match], required_tools = ["match"], instructions = "Match {type}.")]
struct Matcher;

#[test]
fn works() {
    Matcher::builder().model(crate::any_model()).build().unwrap();
}
