#![allow(unused)]
struct Author;

#[derive(typed_agent::Preview)]
struct Post<T> {
    body: T,
    author: Author, // here
}

fn main() {}
