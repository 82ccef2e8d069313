use typed_agent::agent;

struct Db;

struct Deps {
    team: String,
    nickname: Option<String>,
    db: Db,
}

#[agent(
    deps = Deps,
    instructions = "Call the user {nickname}.", // here
)]
struct Support;

fn main() {
    let _ = Support::build();
}
