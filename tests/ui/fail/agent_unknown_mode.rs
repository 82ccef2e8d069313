use typed_agent::agent;

#[agent(
    output_mode = nativ, // here
)]
struct Support;

fn main() {
    let _ = Support::build();
}
