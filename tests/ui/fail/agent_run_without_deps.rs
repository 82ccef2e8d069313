use typed_agent::agent;

struct Db;

#[agent(deps = Db)]
struct Support;

fn main() {
    let agent = Support::build().unwrap();
    let _ = agent.run("Hello"); // here
}
