//! A server that quotes our credentials gets them into no error.

use axum::extract::Request;
use axum::http::StatusCode;
use rmcp::model::ProtocolVersion;
use serde_json::json;
use typed_agent::ErrorKind;
use typed_agent_mcp::McpClient;

use crate::mock::Mock;
use crate::support::call;

/// Answers every request with its address and credentials, plain and as JSON with escaped slashes.
async fn echoing(status: StatusCode, content_type: &'static str) -> std::net::SocketAddr {
    let echo = move |request: Request| async move {
        let headers = request
            .headers()
            .iter()
            .filter(|(name, _)| ["authorization", "x-key"].contains(&name.as_str()));
        let values: Vec<_> =
            headers.filter_map(|(_, value)| value.to_str().ok()?.rsplit(' ').next()).collect();
        let seen = format!("refused {values:?} at {}", request.uri());
        (status, [("content-type", content_type)], format!("{seen} {}", seen.replace('/', r"\/")))
    };
    let socket = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = socket.local_addr().unwrap();
    tokio::spawn(axum::serve(socket, axum::Router::new().fallback(echo)).into_future());
    address
}

#[tokio::test]
async fn credentials_that_a_refusal_quotes_are_hidden() {
    let replies = [
        (StatusCode::UNAUTHORIZED, "text/plain"),
        (StatusCode::BAD_REQUEST, "application/json"),
        (StatusCode::OK, "application/json"),
    ];
    for (status, content_type) in replies {
        let address = echoing(status, content_type).await;
        let plain = || McpClient::http(format!("http://{address}/mcp"));
        let connectors = [
            plain().bearer_token("sesame"),
            plain().bearer_token("open-sesame/open-sesame"),
            plain().header("x-key", "sesame"),
            McpClient::http(format!("http://{address}/mcp?key=sesame%21&v=2")),
            McpClient::http(format!("http://{address}/sesame-sesame-sesame/mcp")),
            McpClient::http(format!("http://ada:sesame%21@{address}/mcp")),
        ];
        for connector in connectors {
            let error = connector.connect().await.unwrap_err().to_string();
            // The second is `ada:sesame!` in base64.
            assert!(!error.contains("sesame") && !error.contains("YWRhOnNlc2FtZSE"), "{error}");
            assert!(status == StatusCode::OK || error.contains("refused"), "{error}");
        }
    }
}

#[tokio::test]
async fn credentials_that_a_failed_call_quotes_are_hidden() {
    // The mock's URL has the key `sesame`.
    let mock = Mock::start(ProtocolVersion::LATEST, &["fail", "reject", "crash"]).await;
    for name in ["fail", "reject", "crash"] {
        let error = call(&mock.client, name, json!({"say": "The key sesame has expired."}))
            .await
            .unwrap_err();
        assert!(error.to_string().contains("The key [redacted] has expired."), "{error}");
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_variable_that_a_child_process_quotes_is_hidden() {
    let script = r#"id=0; while read -r line; do
        echo '{"jsonrpc":"2.0","id":'$id',"error":{"code":-32603,"message":"refused '$KEY'"}}'; id=$((id + 1))
    done"#;
    let error = McpClient::stdio("sh", ["-c", script])
        .env("KEY", "open-sesame")
        .connect()
        .await
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Connection);
    assert!(error.to_string().contains("refused [redacted]"), "{error}");
}
