use typed_agent::agent;

#[agent(
    instructions = "You serve the {team} team.", // here
)]
struct Support;

fn main() {
    let _ = Support::build();
}
