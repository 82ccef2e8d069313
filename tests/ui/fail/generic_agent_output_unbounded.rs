#![allow(unused)]
#[typed_agent::agent(
    output = T, // here
)]
struct Extractor<T>(std::marker::PhantomData<T>);

fn main() {}
