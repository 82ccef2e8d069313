use typed_agent::agent;

#[agent(
    model = "nowhere:model", // here
)]
struct Support;

fn main() {
    let _ = Support::build();
}
