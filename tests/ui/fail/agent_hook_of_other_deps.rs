#![allow(unused)]
struct Db;
struct Audit;

impl typed_agent::Hook<Db> for Audit {}

#[typed_agent::agent(
    deps = u8,
    hooks = [Audit], // here
)]
struct Finder;

fn main() {}
