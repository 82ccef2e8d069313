use reqwest::Method;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::support::{Site, text};

#[tokio::test]
async fn runs_past_a_limit_are_refused_until_a_client_goes() {
    let (site, _) = Site::of_server(|server| server.run_limit(2).caller_run_limit(1)).await;
    let first = site.say("ada", "a", "hang").await;
    let refused = site.say("ada", "b", "hello").await;
    assert_eq!(refused.status(), 429);
    assert!(text(refused).await.contains("`caller_run_limit` of 1"));
    let _second = site.say("bob", "a", "hang").await;
    assert!(text(site.say("eve", "a", "hello").await).await.contains("`run_limit` of 2"));

    drop(first);
    assert!(text(site.say("ada", "a", "hello").await).await.contains("Heard: hello"));
}

#[tokio::test]
async fn a_conversation_has_one_run_at_a_time() {
    let (site, server) = Site::of_server(|server| server).await;
    let _first = site.say("ada", "a", "hang").await;
    assert_eq!(site.say("ada", "a", "hello").await.status(), 409);
    assert_eq!(server.conversation("ada", "a").await.unwrap().messages().len(), 1);
}

#[tokio::test]
async fn a_client_that_stops_reading_holds_up_no_other() {
    let (site, _) = Site::of_server(|server| server).await;
    let mut slow = site.say("ada", "a", "flood").await;
    while slow.chunk().await.unwrap().unwrap().len() < 4096 {}
    assert!(text(site.say("ada", "b", "hello").await).await.contains("Heard: hello"));
}

#[tokio::test]
async fn a_long_body_is_refused_before_it_has_been_sent() {
    let (site, _) = Site::of_server(|server| server.body_limit(200)).await;
    let host = site.url.split('/').nth(2).unwrap();
    let chunked = format!("transfer-encoding: chunked\r\n\r\n12c\r\n{}\r\n", " ".repeat(300));
    for rest in ["content-length: 201\r\n\r\n", &chunked] {
        let mut socket = tokio::net::TcpStream::connect(host).await.unwrap();
        let head = "POST /sales/vercel HTTP/1.1\r\nhost: x\r\nx-user: ada\r\ncontent-type: application/json";
        socket.write_all(format!("{head}\r\n{rest}").as_bytes()).await.unwrap();
        let mut status = [0; 12];
        socket.read_exact(&mut status).await.unwrap();
        assert_eq!(&status, b"HTTP/1.1 413");
    }
}

#[tokio::test]
async fn bad_input_gets_a_clear_error_and_stores_nothing() {
    let (site, _) = Site::of_server(|server| server).await;
    let said = |text| json!([{"role": "user", "content": text, "parts": [{"type": "text", "text": text}]}]);
    let file =
        json!([{"role": "user", "parts": [{"type": "file", "url": "data:image/png;base64,*"}]}]);
    let cases = [
        ("/vercel", json!("text"), "cannot be read"),
        ("/vercel", json!({"messages": said("Hi")}), "missing field `id`"),
        ("/vercel", json!({"id": "a", "messages": []}), "no user's message"),
        ("/vercel", json!({"id": "a", "messages": said(" ")}), "is empty"),
        ("/vercel", json!({"id": "a", "messages": file}), "base64"),
        ("/vercel", json!({"id": "a".repeat(257), "messages": said("Hi")}), "1 to 256 bytes"),
        ("/ag-ui", json!({"threadId": "a\0", "messages": said("Hi")}), "no NUL"),
        ("/ag-ui", json!({"threadId": "a", "messages": [7, null]}), "no run to go on with"),
        ("/v1/chat/completions", json!({"messages": []}), "must be the user's"),
        ("/v1/chat/completions", json!({"messages": said("Hi"), "n": 2}), "`n` must be 1"),
    ];
    for (path, body, expected) in cases {
        let response = site.post("ada", path, &body).await;
        assert!(response.status().is_client_error(), "{body}");
        let error = text(response).await;
        assert!(error.contains(expected), "{body}: {error}");
    }
    // This is what a form on another site can send.
    let form = site
        .request(Method::POST, "/vercel")
        .header("x-user", "ada")
        .header("content-type", "text/plain");
    let body = json!({"id": "a", "messages": said("Hi")}).to_string();
    assert_eq!(form.body(body).send().await.unwrap().status(), 415);
    assert_eq!(text(site.get("ada", "/conversations").await).await, "[]");
}

#[tokio::test]
async fn a_panic_ends_its_stream_with_an_error() {
    let (site, _) = Site::of_server(|server| server.run_limit(1)).await;
    let stream = text(site.say("ada", "a", "panic").await).await;
    assert!(stream.contains("The agent failed.") && !stream.contains("secret"), "{stream}");
    assert!(text(site.say("ada", "a", "hello").await).await.contains("Heard: hello"));
}

#[tokio::test]
async fn a_completion_never_passes_off_withdrawn_text_as_the_answer() {
    let (site, _) = Site::of_server(|server| server).await;
    let request =
        |stream| json!({"messages": [{"role": "user", "content": "restart"}], "stream": stream});
    let whole =
        crate::support::json(site.post("ada", "/v1/chat/completions", request(false)).await).await;
    assert_eq!(whole["choices"][0]["message"]["content"], "Heard: restart");
    let stream = text(site.post("ada", "/v1/chat/completions", request(true)).await).await;
    assert!(stream.contains(r#"{"error":"#) && !stream.contains(r#""stop""#), "{stream}");
}
