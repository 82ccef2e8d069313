#![allow(unused)]
#[typed_agent::agent(deps = &'static str)]
struct Reader<'a>(std::marker::PhantomData<&'a str>); // here

fn main() {}
