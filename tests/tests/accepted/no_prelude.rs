#![no_implicit_prelude]

struct Deps {
    team: &'static str,
}

/// Doubles a number.
#[::typed_agent::tool]
async fn double(
    ctx: ::typed_agent::RunContext<Deps>,
    number: u32,
    unit: ::std::option::Option<&str>,
) -> usize {
    ctx.deps.team.len() + unit.map_or(number as usize, str::len)
}

#[::typed_agent::agent(deps = Deps, tools = [double], instructions = "Serve {team}.")]
struct Doubler;

#[::core::prelude::v1::test]
fn works() {
    Doubler::builder().model(crate::any_model()).build().unwrap();
}
