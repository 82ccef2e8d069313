use typed_agent::agent;

#[agent(
    output_key = answer, // here
)]
struct Support;

fn main() {
    let _ = Support::build();
}
