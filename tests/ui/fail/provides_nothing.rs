use typed_agent::Provides;

#[derive(Provides)]
struct Deps { // here
    team: String,
}

fn main() {}
