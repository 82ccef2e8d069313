use reqwest::Method;
use typed_agent_serve::Console;

use crate::support::{Site, agent, store};

#[tokio::test]
async fn the_console_answers_only_its_own_page_with_its_token() {
    let (store, folder) = store().await;
    let console = Console::agent(agent(), ()).token("sesame").store(store);
    let site = Site::new(console.router().await.unwrap(), folder).await;
    let status = async |path, token, (name, value): (&str, &str)| {
        let request = site.request(Method::GET, path).bearer_auth(token).header(name, value);
        request.send().await.unwrap().status()
    };
    let own = ("origin", &*site.url);
    assert_eq!(status("/console/api/about", "sesame", own).await, 200);
    for path in ["/console/api/about", "/console/api/conversations", "/console/api/conversations/a"]
    {
        assert_eq!(status(path, "sesam", own).await, 401);
    }
    let foreign = [
        ("origin", "https://example.com"),
        ("origin", "http://127.0.0.1:1"),
        ("origin", "null"),
        ("host", "rebound.example.com"),
        ("host", "localhost.example.com"),
    ];
    for header in foreign {
        assert_eq!(status("/", "sesame", header).await, 403, "{header:?}");
        assert_eq!(status("/console/api/about", "sesame", header).await, 403, "{header:?}");
    }
}
