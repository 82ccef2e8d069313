use typed_agent::agent;

#[agent(
    model = "antropic:claude", // here
)]
struct Support;

fn main() {
    let _ = Support::build();
}
