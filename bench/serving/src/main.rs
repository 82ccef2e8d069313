//! typed-agent's server over the mock: `serving BASE_URL SCENARIO`. It prints its port.

use axum::serve::ListenerExt;
use typed_agent::Agent;
use typed_agent::providers::HttpModel;
use typed_agent_serve::Server;

#[tokio::main(flavor = "current_thread")]
async fn main() -> common::Result<()> {
    let [_, base_url, scenario] = &Vec::from_iter(std::env::args())[..] else {
        return Err("usage: serving BASE_URL SCENARIO".into());
    };
    let model = HttpModel::builder(format!("openai-chat:{scenario}")).base_url(base_url);
    let agent: Agent = Agent::builder()
        .model(model.api_key("mock").build()?)
        .instructions("You are a helpful assistant.")
        .build()?;
    let server = Server::with_token(agent, "bench").build().await?;
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    println!("{}", listener.local_addr()?.port());
    // As uvicorn does.
    let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
    Ok(axum::serve(listener, server.router::<()>()).await?)
}
