#![allow(unused)]
struct Db;

#[typed_agent::agent(
    deps = &Db, // here
)]
struct Analyst;

fn main() {}
