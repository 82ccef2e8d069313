use typed_agent::agent;

struct Db;

struct Deps {
    team: String,
    nickname: Option<String>,
    db: Db,
}

#[agent(
    deps = Deps,
    instructions = "You serve the {team team.", // here
)]
struct Support;

fn main() {
    let _ = Support::build();
}
