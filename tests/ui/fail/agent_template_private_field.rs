use typed_agent::agent;

mod app {
    pub struct Deps {
        secret: String,
    }
}

#[agent(
    deps = app::Deps,
    instructions = "The key is {secret}.", // here
)]
struct Support;

fn main() {
    let _ = Support::build();
}
