use typed_agent::Provides;

#[derive(Provides)]
struct Deps {
    #[provides]
    team: String,
    #[provides]
    user: String, // here
}

fn main() {}
