use typed_agent::agent;

#[agent(
    instruction = "Be brief.", // here
)]
struct Support;

fn main() {
    let _ = Support::build();
}
