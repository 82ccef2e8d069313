use typed_agent::{RunContext, agent, tool};

macro_rules! lookup {
    ($name:ident, $doc:expr, $context:ty, $key:ident: $ty:ty) => {
        #[doc = $doc]
        #[tool]
        fn $name(ctx: $context, $key: $ty) -> String {
            format!("{} {:?}", *ctx.deps, $key)
        }
    };
}

lookup!(by_name, "Finds by name.", RunContext<String>, name: &str);
lookup!(by_id, concat!("Finds by ", "id."), &RunContext<String>, id: Option<u32>);

macro_rules! finder {
    ($name:ident, $model:expr, $text:literal, $($tool:path),*) => {
        #[agent(model = $model, deps = String, instructions = $text, tools = [$($tool),*])]
        struct $name;
    };
}

finder!(Finder, "ollama:qwen2.5", "Find things.", by_name, by_id);

#[test]
fn works() {
    Finder::builder().model(crate::any_model()).build().unwrap();
}
