use typed_agent::agent;

#[agent(
    retries = "3", // here
)]
struct Support;

fn main() {
    let _ = Support::build();
}
