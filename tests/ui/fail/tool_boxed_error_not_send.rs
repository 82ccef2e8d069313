#![allow(unused)]
/// Reads the page.
#[typed_agent::tool]
async fn read() -> Result<String, Box<dyn std::error::Error>> { // here
    Ok(String::new())
}

fn main() {}
