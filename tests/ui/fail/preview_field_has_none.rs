#![allow(unused)]
struct Author;

#[derive(typed_agent::Preview)]
struct Post {
    title: String,
    authors: Vec<Author>, // here
}

fn show(post: &PostPreview) {
    println!("{post:?} {}", post.authors.len());
}

fn main() {}
