use typed_agent::agent;

#[agent(
    retries = 1,
    retries = 2, // here
)]
struct Support;

fn main() {
    let _ = Support::build();
}
