//! The page on this machine that a browser comes back to.

use std::net::Ipv4Addr;

use axum::Router;
use axum::http::{StatusCode, Uri, header};
use axum::routing::get;
use reqwest::Url;
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::BoxError;

const PATH: &str = "/callback";

pub(super) struct Loopback {
    socket: TcpListener,
    pub uri: String,
}

impl Loopback {
    pub async fn bind(port: u16) -> Result<Self, BoxError> {
        let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
            .await
            .map_err(|error| format!("the `port` {port} cannot be listened on: {error}"))?;
        let uri = format!("http://{}{PATH}", socket.local_addr()?);
        Ok(Self { socket, uri })
    }

    /// The URL at which the person came back from `page`.
    pub async fn wait(self, page: &str) -> Result<String, BoxError> {
        let (sender, mut returns) = mpsc::channel(1);
        let (state, uri) = (parameter(page, "state"), self.uri);
        let callback = move |request: Uri| async move {
            let url = format!("{uri}?{}", request.query().unwrap_or_default());
            // Any program or web page can reach this port, and must not end the sign-in.
            let reply = if parameter(&url, "state") == state {
                _ = sender.try_send(url);
                (StatusCode::OK, "You can close this page, and go back to the program.")
            } else {
                (StatusCode::BAD_REQUEST, "This is not the sign-in that the program waits for.")
            };
            (reply.0, [(header::CONNECTION, "close")], reply.1)
        };
        let stop = CancellationToken::new();
        let _stop_on_drop = stop.clone().drop_guard();
        let server = axum::serve(self.socket, Router::new().route(PATH, get(callback)));
        tokio::spawn(server.with_graceful_shutdown(stop.cancelled_owned()).into_future());
        Ok(returns.recv().await.ok_or("the page for the browser's return stopped")?)
    }
}

pub(super) fn parameter(url: &str, name: &str) -> Option<String> {
    let url = Url::parse(url).ok()?;
    url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
}
