use typed_agent::agent;

#[agent(
    model = "qwen2.5", // here
)]
struct Support;

fn main() {
    let _ = Support::build();
}
