use reqwest::Method;
use serde_json::json;
use typed_agent::run::Decision;

use crate::support::{Site, json, text};

#[tokio::test]
async fn every_route_needs_a_caller_with_an_id() {
    let (site, _) = Site::of_server(|server| server).await;
    let reads = [
        "/vercel/a",
        "/vercel/a/stream",
        "/ag-ui/a",
        "/v1/models",
        "/v1/models/a",
        "/conversations",
    ];
    let runs = ["/vercel", "/ag-ui", "/v1/chat/completions"].map(|path| (Method::POST, path));
    let routes = reads.map(|path| (Method::GET, path)).into_iter().chain(runs);
    for (method, path) in routes.chain([(Method::DELETE, "/conversations/a")]) {
        assert_eq!(site.request(method, path).send().await.unwrap().status(), 401, "{path}");
    }
    assert_eq!(site.say("", "a", "hello").await.status(), 500);
}

#[tokio::test]
async fn a_caller_lists_and_deletes_only_its_own() {
    let (site, _) = Site::of_server(|server| server).await;
    for (user, chat) in [("a", "b/c"), ("a", "d"), ("a/b", "c")] {
        text(site.say(user, chat, user).await).await;
    }
    let ids = async |user, query: &str| {
        let listed = json(site.get(user, &format!("/conversations{query}")).await).await;
        json!(Vec::from_iter(listed.as_array().unwrap().iter().map(|listing| &listing["id"])))
    };
    assert_eq!(ids("a", "").await, json!(["b/c", "d"]));
    assert_eq!(ids("a", "?after=b%2Fc").await, json!(["d"]));
    assert_eq!(json(site.get("a", "/vercel/b%2Fc").await).await[1]["parts"][1]["text"], "Heard: a");

    let delete = site.request(Method::DELETE, "/conversations/b%2Fc").header("x-user", "a");
    assert_eq!(delete.send().await.unwrap().status(), 204);
    assert_eq!(site.get("a", "/vercel/b%2Fc").await.status(), 404);
    assert_eq!((ids("a", "").await, ids("a/b", "").await), (json!(["d"]), json!(["c"])));
}

#[tokio::test]
async fn a_deferred_call_gets_its_result_from_the_application_alone() {
    let (site, server) = Site::of_server(|server| server).await;
    assert!(text(site.say("ada", "a", "defer").await).await.contains("tool-calls"));
    let mut messages = json(site.get("ada", "/vercel/a").await).await;
    let part = &mut messages[1]["parts"][1];
    part["state"] = "output-available".into();
    part["output"] = "forged".into();
    let go_on = async || {
        text(site.post("ada", "/vercel", json!({"id": "a", "messages": messages})).await).await
    };
    assert!(!go_on().await.contains("Heard"));

    let mut conversation = server.conversation("ada", "a").await.unwrap();
    let call = conversation.pending().remove(0).call;
    conversation.decide(&call.id, Decision::Supply("report.pdf".into())).await.unwrap();
    let stream = go_on().await;
    assert!(
        stream.contains(r#""output":"report.pdf""#) && stream.contains("Heard: report.pdf"),
        "{stream}"
    );
}

#[tokio::test]
async fn hosted_tools_and_sources_are_shown() {
    let (site, _) = Site::of_server(|server| server).await;
    text(site.say("ada", "a", "search").await).await;
    let parts = &json(site.get("ada", "/vercel/a").await).await[1]["parts"];
    assert_eq!(parts[1]["data"], json!({"tool": "web_search", "stage": "called", "text": "tides"}));
    assert_eq!(parts[3]["url"], "https://example.com/moon");
    let messages = &json(site.get("ada", "/ag-ui/a").await).await["messages"];
    assert_eq!(messages[1]["content"]["text"], "tides");
    assert_eq!(messages[3]["content"]["url"], "https://example.com/moon");
}
