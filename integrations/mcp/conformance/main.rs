//! What the official conformance suite runs: `conformance server`, or `conformance client URL`.
//! `.ci/mcp-conformance` starts it.

mod client;
mod server;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match &arguments[..] {
        [role] if role == "server" => server::serve().await,
        [role, url] if role == "client" => client::run(url).await,
        _ => anyhow::bail!("usage: conformance server | conformance client URL"),
    }
}
