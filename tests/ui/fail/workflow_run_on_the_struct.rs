#![allow(unused)]
#[typed_agent::workflow(state = (), steps = [])]
struct Day;

fn run() {
    Day.run("Go", ()).blocking(); // here
}

fn main() {}
