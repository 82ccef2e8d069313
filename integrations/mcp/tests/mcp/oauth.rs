//! Signing in. The conformance suite covers the variants of discovery and registration.

use std::io::{Read, Seek};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use typed_agent::{Error, ErrorKind, RunContext, ToolError, tool};
use typed_agent_mcp::{McpClient, McpServer, OAuth};

use crate::authority::Authority;
use crate::support::{call, serve, soon, tool};

/// Fails with these words, unless there are none.
#[tool]
fn say(words: Option<String>) -> Result<&'static str, ToolError> {
    words.map_or(Ok("in"), |words| Err(ToolError::failed(words)))
}

struct World {
    authority: Authority,
    url: String,
    visits: Arc<AtomicUsize>,
}

async fn protected_by(authority: &Authority) -> String {
    serve(McpServer::new("wiki", "1").tool(say {}), authority.options()).await
}

impl World {
    async fn new() -> Self {
        let authority = Authority::start().await;
        Self { url: protected_by(&authority).await, authority, visits: Arc::default() }
    }

    fn browser(&self) -> OAuth {
        let visits = self.visits.clone();
        OAuth::browser(move |page| {
            visits.fetch_add(1, Ordering::SeqCst);
            tokio::spawn(reqwest::get(page.to_owned()));
        })
    }

    async fn connect(&self, oauth: OAuth) -> Result<McpClient, Error> {
        soon(McpClient::http(&self.url).oauth(oauth).connect()).await
    }

    /// Checks that a call gets through, and says how often the person has signed in.
    async fn visits_after_call(&self, client: &McpClient) -> usize {
        assert_eq!(soon(call(client, "say", "{}")).await.unwrap(), "in");
        self.visits.load(Ordering::SeqCst)
    }
}

#[tokio::test]
async fn a_person_signs_in_once_and_tokens_are_refreshed_across_starts() {
    let (world, folder) = (World::new().await, tempfile::tempdir().unwrap());
    let oauth = world.browser().client(&world.authority.url, "app", Some("secret-hush"));
    let oauth = oauth.token_folder(folder.path().join("a/b"));
    for _ in 0..3 {
        let client = world.connect(oauth.clone()).await.unwrap();
        assert_eq!(world.visits_after_call(&client).await, 1);
        world.authority.expire_tokens();
    }
    let grants = world.authority.books.lock().unwrap().grants.clone();
    let expected = ["authorization_code", "refresh_token", "refresh_token"];
    assert_eq!(grants, expected.map(|grant| (grant.to_owned(), true)));
}

#[tokio::test]
async fn calls_that_are_refused_together_cause_one_sign_in() {
    let world = World::new().await;
    let client = world.connect(world.browser()).await.unwrap();
    let say = tool(&client, "say").await;
    world.authority.expire_tokens();
    world.authority.books.lock().unwrap().refresh_token = None;
    let calls = (0..8).map(|_| say.call(RunContext::new(()), "{}"));
    soon(futures_util::future::try_join_all(calls)).await.unwrap();
    assert_eq!(world.visits_after_call(&client).await, 2);

    world.authority.expire_tokens();
    world.authority.books.lock().unwrap().has_forgotten_clients = true;
    assert_eq!(world.visits_after_call(&client).await, 3);
}

#[tokio::test]
async fn a_stored_token_goes_only_to_its_own_server() {
    let (world, folder) = (World::new().await, tempfile::tempdir().unwrap());
    let oauth = world.browser().token_folder(folder.path());
    for url in [world.url.clone(), protected_by(&world.authority).await] {
        McpClient::http(url).oauth(oauth.clone()).connect().await.unwrap();
    }
    let books = world.authority.books.lock().unwrap();
    assert_eq!(books.tokens.len(), 2);
    assert!(books.shown.iter().all(|(token, server)| books.tokens[token] == *server));
}

#[cfg(unix)]
#[tokio::test]
async fn the_token_file_is_private_and_a_damaged_one_is_replaced() {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;
    let (world, folder) = (World::new().await, tempfile::tempdir().unwrap());
    let folder = folder.path().join("tokens");
    let oauth = world.browser().token_folder(&folder);
    world.connect(oauth.clone()).await.unwrap();
    let file = fs::read_dir(&folder).unwrap().next().unwrap().unwrap().path();
    let modes = [&folder, &file].map(|path| path.metadata().unwrap().permissions().mode() & 0o777);
    assert_eq!(modes, [0o700, 0o600]);

    fs::write(&file, "{\"client").unwrap();
    assert_eq!(world.visits_after_call(&world.connect(oauth.clone()).await.unwrap()).await, 2);
    fs::set_permissions(&file, fs::Permissions::from_mode(0o644)).unwrap();
    let error = world.connect(oauth).await.unwrap_err();
    assert!(error.to_string().contains("chmod 600"), "{error}");
}

#[tokio::test]
async fn a_program_signs_in_as_itself_and_only_at_its_issuer() {
    let (world, other) = (World::new().await, Authority::start().await);
    let error =
        world.connect(OAuth::client_credentials(&other.url, "app", "hush")).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Config, "{error}");
    assert!(world.authority.books.lock().unwrap().grants.is_empty());

    let oauth = OAuth::client_credentials(&world.authority.url, "app", "hush");
    let client = world.connect(oauth).await.unwrap();
    world.authority.expire_tokens();
    assert_eq!(world.visits_after_call(&client).await, 0);
}

#[tokio::test]
async fn an_application_can_take_the_redirect_itself_and_outlast_the_clients_timeout() {
    let world = World::new().await;
    let oauth = OAuth::redirect("https://app.test/back", |page| async move {
        tokio::time::sleep(Duration::from_secs(4)).await;
        let browser =
            reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()).build()?;
        anyhow::Ok(browser.get(page).send().await?.headers()["location"].to_str()?.to_owned())
    });
    let client = McpClient::http(&world.url).oauth(oauth).timeout(Duration::from_secs(3));
    world.visits_after_call(&client.connect().await.unwrap()).await;
}

#[tokio::test]
async fn a_request_that_is_not_the_browsers_return_does_not_end_the_sign_in() {
    let world = World::new().await;
    let oauth = OAuth::browser(|page| {
        let page = reqwest::Url::parse(page).unwrap();
        tokio::spawn(async move {
            let back = page.query_pairs().find(|(key, _)| key == "redirect_uri").unwrap().1;
            let stray = reqwest::get(format!("{back}?code=other&state=other")).await.unwrap();
            assert_eq!(stray.status(), 400);
            reqwest::get(page.clone()).await
        });
    });
    world.visits_after_call(&world.connect(oauth).await.unwrap()).await;
}

#[tokio::test]
async fn a_sign_in_that_cannot_succeed_says_why() {
    let world = World::new().await;
    world.authority.books.lock().unwrap().denies = true;
    let client = || McpClient::http(&world.url);
    let cases = [
        (client(), "or `oauth`"),
        (client().oauth(world.browser()), "access_denied"),
        (
            client().oauth(OAuth::browser(|_| {}).timeout(Duration::from_millis(200))),
            "OAuth `timeout`",
        ),
        (client().oauth(world.browser()).bearer_token("token"), "not both"),
        (McpClient::http("http://wiki.invalid/mcp").oauth(world.browser()), "https"),
    ];
    for (client, reason) in cases {
        let error = soon(client.connect()).await.unwrap_err();
        assert!(error.kind() == ErrorKind::Config && error.to_string().contains(reason), "{error}");
    }
}

#[tokio::test]
async fn tokens_reach_no_log_error_or_debug_text() {
    let mut log = tempfile::tempfile().unwrap();
    let logger = tracing_subscriber::fmt().with_max_level(tracing::Level::TRACE);
    let _logging =
        tracing::subscriber::set_default(logger.with_writer(log.try_clone().unwrap()).finish());
    let world = World::new().await;
    let oauth = world.browser().client(&world.authority.url, "app", Some("secret-hush"));
    let client = world.connect(oauth.clone()).await.unwrap();
    world.authority.expire_tokens();
    world.visits_after_call(&client).await;
    let mut logged = format!("{oauth:?} {client:?}");
    log.rewind().unwrap();
    log.read_to_string(&mut logged).unwrap();
    assert!(logged.contains("rmcp::transport::auth"));
    assert_eq!(logged.lines().find(|line| line.contains("hush")), None);

    let error = call(&client, "say", r#"{"words": "Bad: access-hush-2"}"#).await.unwrap_err();
    assert_eq!(error.failure_message(), Some("Bad: [redacted]"));
}
